"""Conversations with one id: a chat that is sent again is an update, and any other is kept with a note."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from secondear.records.conversation import Conversation
from secondear.records.settings import Settings
from secondear.store import conversations
from secondear.store.database import Connection, in_pages
from secondear.text.masking import Masker

SHARED_ID = (
    "Another conversation has the same id, and this is no update of it, so both are kept. "
    'To rate one, name it by its key, which "secondear export" lists.'
)
# An id that more conversations share identifies none, and comparing them all would take quadratic time.
_MOST_COMPARED = 50


def with_namesakes(
    db: Connection,
    page: Sequence[Conversation],
    settings: Settings,
    masker: Masker | None,
    unstored: Iterable[Conversation] = (),
) -> list[Conversation]:
    """Returns the page in order, with each chat that was sent before under the key that it had then.

    `unstored` are the conversations that were read earlier and are still being measured.
    """
    ids = {conversation.id for conversation in page}
    counts = conversations.count_by_id(db, ids)
    crowded = {id for id, count in counts.items() if count > _MOST_COMPARED}
    stored_keys = conversations.keys_where(db, "id", counts.keys() - crowded)
    on_their_way = [conversation for conversation in unstored if conversation.id in ids]
    if not (crowded or on_their_way) and set(stored_keys) == {conversation.key for conversation in page}:
        return list(page)  # all were read before, so none need be loaded
    stored = (known for keys in in_pages(stored_keys) for known in conversations.with_keys(db, keys).values())
    by_id: dict[str, dict[str, Conversation]] = defaultdict(dict)
    for known in (*stored, *on_their_way):
        if not known.is_awaited:
            by_id[known.id][known.key] = known
    matched = []
    for conversation in page:
        others = by_id[conversation.id]
        if conversation.key not in others and (others or conversation.id in crowded):
            compared = others.values() if len(others) <= _MOST_COMPARED else ()
            conversation = _matched(conversation, compared, settings, masker)
        if conversation.key not in others or len(conversation.turns) > len(others[conversation.key].turns):
            others[conversation.key] = conversation
        matched.append(conversation)
    return matched


def versioned(conversation: Conversation, settings: Settings) -> Conversation:
    """Gives a conversation that names no agent version the one that was deployed when it started."""
    if conversation.agent or not (settings.versions.deployed and conversation.started_at):
        return conversation
    return replace(conversation, agent=settings.versions.at(conversation.started_at, settings.zone))


def _matched(
    new: Conversation, others: Iterable[Conversation], settings: Settings, masker: Masker | None
) -> Conversation:
    if new.is_logged_chat:
        chats = [other for other in others if other.is_logged_chat]
        same = [chat for chat in chats if chat.latest_key == new.key] or [
            chat
            for chat in chats
            if _is_same_chat(versioned(new, settings), versioned(chat, settings), masker)
        ]
        if same:
            longest = max(same, key=lambda chat: len(chat.turns))
            return replace(new, key=longest.key, latest_key=new.key)
    if new.origin == "planted":  # a clip that is planted again keeps its name
        return new
    return replace(new, warnings=(*new.warnings, SHARED_ID))


def _is_same_chat(new: Conversation, known: Conversation, masker: Masker | None) -> bool:
    """Whether one of the two is the beginning of the other."""
    if new.agent != known.agent or len(new.turns) == len(known.turns):
        return False
    for ours, theirs in (
        (new.user, known.user),
        (new.attributes.get("trial"), known.attributes.get("trial")),
    ):
        if ours is not None and theirs is not None and ours != theirs:
            return False
    if masker:  # it may have been stored before masking was turned on
        known = masker.conversation(known)
    return all(
        (turn.role, turn.text, turn.tool_calls) == (other.role, other.text, other.tool_calls)
        for turn, other in zip(new.turns, known.turns, strict=False)
    )

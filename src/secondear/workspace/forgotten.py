"""Knowing a forgotten conversation when it is read again. Only hashes are kept of it."""

from collections.abc import Collection, Iterator, Sequence

from secondear.records.conversation import Conversation, hash_of_turns
from secondear.records.event import Event
from secondear.records.fingerprint import fingerprint
from secondear.store import forgotten
from secondear.store.database import Connection
from secondear.workspace.workspace import Workspace

FORGOTTEN = "forgotten earlier"  # why a row is left out


def hashes_of(conversation: Conversation) -> dict[str, str]:
    """Returns the hashes to keep, each with the hash that stands for the whole conversation."""
    hashes = [*_exact_hashes(conversation), _id_hash(conversation)]
    if conversation.turns:
        hashes += _word_hashes(conversation, conversation.turns_hash, conversation.agent)
    return dict.fromkeys(hashes, owner_hash(conversation))


def owner_hash(conversation: Conversation) -> str:
    return fingerprint("forgotten", conversation.key)


def event_hash(event: Event) -> str:
    return fingerprint("event", event.key)


def forgotten_among(db: Connection, page: Sequence[Conversation]) -> dict[str, str]:
    """Returns, by key, the owner's hash of each of these that was forgotten."""
    if forgotten.is_empty(db):
        return {}
    known_ids = forgotten.owners_of(db, {_id_hash(conversation) for conversation in page})
    candidates = {}
    for conversation in page:
        if conversation.origin == "demo":
            continue
        hashes = list(_exact_hashes(conversation))
        if _id_hash(conversation) in known_ids:  # it may have gained turns or a version since
            for count in range(1, len(conversation.turns) + 1):
                beginning = hash_of_turns(conversation.turns[:count])
                for agent in {conversation.agent, None}:
                    hashes += _word_hashes(conversation, beginning, agent)
        candidates[conversation.key] = hashes
    owners = forgotten.owners_of(db, {hash for hashes in candidates.values() for hash in hashes})
    return {key: owners[hash] for key, hashes in candidates.items() for hash in hashes if hash in owners}


def forgotten_names(db: Connection, names: Collection[str]) -> dict[str, str]:
    """Returns the owner's hash for each name that is a forgotten conversation's id or key."""
    by_hash = {fingerprint(kind, name): name for name in names for kind in ("id", "key")}
    return {by_hash[hash]: owner for hash, owner in forgotten.owners_of(db, by_hash).items()}


def without_forgotten_events(db: Connection, events: Sequence[Event]) -> list[Event]:
    if forgotten.is_empty(db):
        return list(events)
    known = forgotten.owners_of(db, [event_hash(event) for event in events])
    return [event for event in events if event_hash(event) not in known]


def count_forgotten(space: Workspace) -> int:
    with space.database.reading() as db:
        return forgotten.count(db)


def readmit_all(space: Workspace) -> None:
    with space.database.writing() as db:
        forgotten.clear(db)


def _exact_hashes(conversation: Conversation) -> Iterator[str]:
    for key in filter(None, (conversation.key, conversation.latest_key)):
        yield fingerprint("key", key)
    if conversation.audio_hash:
        yield fingerprint("audio", conversation.audio_hash)


def _id_hash(conversation: Conversation) -> str:
    """An id alone proves nothing, as ids repeat. It only says whose words are worth comparing."""
    return fingerprint("id", conversation.id)


def _word_hashes(conversation: Conversation, turns_hash: str | None, agent: str | None) -> Iterator[str]:
    yield fingerprint("agent's words", conversation.id, agent, turns_hash)
    if conversation.user:
        yield fingerprint("user's words", conversation.id, conversation.user, turns_hash)

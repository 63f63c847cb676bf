"""Finding the conversation that each item in a sheet of ratings stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.store import conversations, forgotten
from secondear.store.database import Connection
from secondear.workspace.forgotten import forgotten_names

_AUDIO_SUFFIX = re.compile(r"\.(wav|flac|mp3|opus|ogg|m4a|mp4|aac|webm)$", re.IGNORECASE)
_LONGEST_PADDED_ID = 12  # digits


@dataclass(kw_only=True)
class RatedItems:
    keys: list[str] = field(default_factory=list)  # the conversation key of each item
    unknown: list[int] = field(default_factory=list)  # the items that no conversation has matched yet
    forgotten: dict[int, str] = field(default_factory=dict)  # by item, the hash of its forgotten conversation
    has_conversations: bool  # whether the workspace held any to match


def match_items(db: Connection, ids: Sequence[str], place: str) -> RatedItems:
    """Matches each id with a stored conversation, or else with a forgotten one. `place` is for errors."""
    stored = conversations.ids_and_keys(db)
    exact: dict[str, list[str]] = defaultdict(list)
    loose: list[dict[str, list[str]]] = [defaultdict(list) for _ in _LOOSE_SPELLINGS]
    for id, key in stored:
        exact[key].append(key)
        exact[id].append(key)
        for lookup, spelling in zip(loose, _LOOSE_SPELLINGS, strict=True):
            lookup[spelling(id)].append(key)
    # Exact matches are reserved first, so that "7" does not get the call "007".
    taken = {key for id in ids for key in exact.get(id, ())}
    owners = _forgotten_owners(db, [id for id in ids if id not in exact])

    def loose_matches(id: str) -> list[str]:
        for lookup, spelling in zip(loose, _LOOSE_SPELLINGS, strict=True):
            if keys := [key for key in lookup.get(spelling(id), ()) if key not in taken]:
                return keys
        return []

    items = RatedItems(has_conversations=bool(stored))
    for item, id in enumerate(ids):
        matches = exact.get(id, [])
        if not matches and id not in owners:  # the ratings of a forgotten "7" must not go to "007"
            matches = loose_matches(id)
        if len(matches) > 1:
            raise InputError(
                f'{place}: "{id}" could be any of {len(matches)} conversations. In its place '
                f'write one of their keys, which "secondear export" lists: {", ".join(matches[:5])}.'
            )
        if matches:
            items.keys.append(matches[0])
            continue
        items.keys.append(Conversation.awaited(id).key)
        if owners and (owner := next((owners[name] for name in _earlier_ids(id) if name in owners), None)):
            items.forgotten[item] = owner
        else:
            items.unknown.append(item)
    return items


def _file_stem(name: str) -> str:
    file_name = unicodedata.normalize("NFC", name).replace("\\", "/").rpartition("/")[2]
    return _AUDIO_SUFFIX.sub("", file_name)


def _as_file(name: str) -> str:
    return _file_stem(name).casefold()


def _without_zeros(name: str) -> str:
    """A spreadsheet drops the zeros of an id like 007."""
    return _as_file(name).lstrip("0")


_LOOSE_SPELLINGS: tuple[Callable[[str], str], ...] = (_as_file, _without_zeros)  # the strictest first


def _forgotten_owners(db: Connection, ids: Sequence[str]) -> dict[str, str]:
    if forgotten.is_empty(db):
        return {}
    return forgotten_names(db, {name for id in ids for name in _earlier_ids(id)})


def _earlier_ids(id: str) -> list[str]:
    """Returns the ids that this item's conversation may have had. A hash cannot be matched loosely."""
    names = [id, _file_stem(id), _as_file(id)]
    digits = _without_zeros(id)
    if digits.isdecimal():
        names += [digits.zfill(width) for width in range(len(digits), _LONGEST_PADDED_ID + 1)]
    return names

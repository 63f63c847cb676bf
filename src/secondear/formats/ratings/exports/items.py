"""Which of a task's fields names the call, and the call's id from its recording's address."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import unquote

from secondear.formats.ratings.columns import SURE_ITEM_NAMES, SheetHints
from secondear.formats.tables import normal_name
from secondear.records.errors import InputError

from .answers import stated

AUDIO_SUFFIX = r"\.(?:wav|flac|mp3|opus|ogg|m4a|mp4|aac|webm)"
_RECORDING = re.compile(
    rf"(?:.*?/local-files/\?d=|\w+://[^/]*/)?([^?\n]+?){AUDIO_SUFFIX}(?:[?#].*)?", re.IGNORECASE
)
_UPLOAD = re.compile(r"(?:^|/)upload/\d+/[0-9a-f]{8}-([^/]+)$")  # Label Studio renames what is uploaded
_LONGEST_ADDRESS = 4000
_LONGEST_ID = 100

Fields = Mapping[str, Sequence[str | None]]


def item_field(fields: Fields, hints: SheetHints, source: str) -> str:
    """Prefers a call's own id to its recording, and that to a bare "id", which may only count the tasks."""
    for name in fields:
        if stated(hints, "item", name):
            return name
    with_ids = {normal_name(name): name for name, cells in fields.items() if _holds_ids(cells)}
    named = [with_ids[name] for name in SURE_ITEM_NAMES if name in with_ids]
    recordings = [name for name, cells in fields.items() if holds_recordings(cells)]
    if named:
        return named[0]
    if len(recordings) == 1:
        return recordings[0]
    if not recordings and "id" in with_ids:
        return with_ids["id"]
    raise InputError(
        f"{source}: it is not clear which field says what was rated. Pass --column item=NAME with one of "
        f"{', '.join(list(fields)[:30])}."
    )


def holds_recordings(cells: Sequence[str | None]) -> bool:
    return any(cells) and all(_path(cell) for cell in cells if cell)


def call_ids(items: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Maps exports' items to ids, spelt as in `known` where another sheet names the same call.

    A recording goes by its file's name, with as many folders as tell it from the others.
    """
    spellings = {item: _spellings(path) for item in items if (path := _path(item))}
    uses = Counter(name for names in set(spellings.values()) for name in set(names))
    ids = {
        item: next((name for name in names if uses[name] == 1), names[-1])
        for item, names in spellings.items()
    }
    stems = {name: _spellings(_path(name) or name)[0] for name in known}
    stem_uses = Counter(stems.values())
    by_stem = {stem: name for name, stem in stems.items() if stem_uses[stem] == 1}
    unknown = {item: ids.get(item, item) for item in items if item not in stems}
    return {item: by_stem.get(id, id) for item, id in unknown.items()}


def _holds_ids(cells: Sequence[str | None]) -> bool:
    """A field called "text" or "dialogue" mostly holds the words themselves."""
    is_short = all(len(cell) <= _LONGEST_ID and cell.count(" ") < 2 for cell in cells if cell)
    is_nested = any(cell.startswith(("[", "{")) for cell in cells if cell)
    return holds_recordings(cells) or (any(cells) and is_short and not is_nested)


def _path(item: str) -> str | None:
    match = _RECORDING.fullmatch(item) if len(item) <= _LONGEST_ADDRESS else None
    return unquote(match[1]).replace("\\", "/") if match else None


def _spellings(path: str) -> tuple[str, ...]:
    parts = path.strip("/").split("/")
    endings = tuple("/".join(parts[-depth:]) for depth in range(1, len(parts) + 1))
    upload = _UPLOAD.search(path)
    return (upload[1], *endings) if upload else endings

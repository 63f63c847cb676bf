"""A sheet with a row for each call."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo
from itertools import takewhile
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from secondear.formats import tables
from secondear.formats.call_details import CHANNEL_NAMES, NAMES, CallDetails, read_details
from secondear.formats.call_files import CallFiles
from secondear.formats.files import File
from secondear.formats.tables import TableOptions
from secondear.formats.tables.names import normalized
from secondear.records.errors import InputError

if TYPE_CHECKING:
    from secondear.formats.tables import Table

_CALL_COLUMNS = (
    *("file", "filename", "file_name", "path", "file_path", "recording", "audio", "audio_file"),
    *("call_id", "call", "id", "conversation_id", "item", "name"),
)

log = logging.getLogger(__name__)


class NotACallSheet(InputError):
    """A table about something else, which may well lie in the same folder."""


def read_call_sheet(
    file: File, calls: Sequence[CallFiles], zone: tzinfo, options: TableOptions
) -> dict[str, CallDetails]:
    """Returns what the sheet says about each call, by the call's id."""
    table = tables.read_table(file.uri, expected=_CALL_COLUMNS, options=options)
    folder = file.path.parent
    ids_by_name = _names(calls, folder)
    columns = [column for name in _CALL_COLUMNS if (column := table.find(name))] + table.frame.columns[:1]
    matches = {
        column: [_ids(cell, ids_by_name) for cell in table.frame.get_column(column).to_list()]
        for column in columns
    }
    call_column = max(matches, key=lambda column: sum(map(bool, matches[column])))
    if not any(matches[call_column]):
        raise NotACallSheet(
            f'{table.source}: no row names a recording; add a column "file" with the file names'
        )
    first_rows = _first_rows(table, call_column, matches[call_column])
    values = {
        column: typed_column(table, column, zone) for column in table.frame.columns if column != call_column
    }
    for note in table.notes:
        log.warning(note)
    expected = [call for call in calls if call.base.is_relative_to(folder)] or calls
    if unlisted := [call.id for call in expected if call.id not in first_rows]:
        log.warning(
            "%s has no row for %d of the calls, such as %s.", table.source, len(unlisted), unlisted[0]
        )
    return {
        id: read_details({column: cells[row] for column, cells in values.items()}, zone, table.place(row))
        for id, row in first_rows.items()
    }


def _first_rows(table: "Table", call_column: str, matches: Sequence[Sequence[str]]) -> dict[str, int]:
    first_rows: dict[str, int] = {}
    repeats = []
    for row, ids in enumerate(matches):
        for id in ids:
            earlier = first_rows.setdefault(id, row)
            if earlier != row and table.frame.row(earlier) != table.frame.row(row):
                repeats.append((row, earlier, id))
    if repeats:
        row, earlier, id = repeats[0]
        kind = NotACallSheet if len(repeats) >= len(first_rows) else InputError
        raise kind(
            f"{table.place(row, call_column)}: {id} already has a different row "
            f"({table.line_word} {table.lines[earlier]}); keep one row for each call"
        )
    return first_rows


def typed_column(table: "Table", column: str, zone: tzinfo) -> list[Any]:
    if column == table.find(*NAMES["started_at"]):
        return table.times(column, zone)
    if any(column == table.find(*NAMES[name]) for name in ("reported_duration_s", "duration_ms", "reward")):
        return table.numbers(column).to_list()
    if any(column == table.find(name) for name in (*NAMES["agent"], *NAMES["user"], *CHANNEL_NAMES)):
        return table.texts(column).to_list()
    return table.values(column)


def shared_depth(first: PurePosixPath, second: PurePosixPath) -> int:
    """How many folders two paths share, from the top."""
    pairs = zip(first.parts, second.parts, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _names(calls: Sequence[CallFiles], folder: PurePosixPath) -> dict[str, list[str]]:
    """Maps each way to name a call to its id: its files' paths, with or without folders and extension.

    A name that several calls share means those nearest to the sheet's `folder`.
    """
    ids_by_name: dict[str, list[str]] = defaultdict(list)
    nearest: dict[str, tuple[int, bool]] = {}
    for call in calls:
        nearness = (shared_depth(folder, call.base.parent), call.base.parent == folder)
        paths = [call.base, *(file.path for file in call.files.values())]
        for name in {_plain("/".join(path.parts[-depth:])) for path in paths for depth in (1, 2, 3)}:
            if nearness > nearest.setdefault(name, nearness):
                nearest[name] = nearness
                ids_by_name[name].clear()
            if nearness == nearest[name]:
                ids_by_name[name].append(call.id)
    return ids_by_name


def _ids(cell: str | None, ids_by_name: dict[str, list[str]]) -> list[str]:
    parts = _plain(cell or "").replace("\\", "/").split("/")
    for depth in (3, 2, 1):
        if ids := ids_by_name.get("/".join(parts[-depth:])):
            return ids
    return []


def _plain(name: str) -> str:
    return normalized("NFC", name).casefold()

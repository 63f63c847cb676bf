"""Opening a source as a sheet, and telling what it holds. Only runs that have one import this, and polars."""

from itertools import chain
from typing import Literal

from secondear.formats import events, runs
from secondear.formats.conversations import turn_sheet
from secondear.formats.files import File
from secondear.formats.tables import Table, TableOptions, read_table
from secondear.records.errors import InputError

_COLUMNS = list(chain(runs.EXPECTED, *turn_sheet.COLUMNS.values(), *events.COLUMNS.values()))


def sheet_in(file: File, options: TableOptions) -> Table | None:
    try:
        return read_table(file.uri, expected=_COLUMNS, options=options)
    except InputError:
        if file.named and file.kind == "table":
            raise
        return None


def content_of(table: Table, is_beside_recordings: bool) -> Literal["turns", "events", "other"]:
    """A sheet that was found beside recordings may describe them, so it holds events only if it has times."""
    if turn_sheet.is_turn_sheet(table):
        return "turns"
    if events.is_event_sheet(table) and (not is_beside_recordings or table.find(*events.COLUMNS["at"])):
        return "events"
    return "other"

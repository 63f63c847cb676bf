"""A sheet with one turn a row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from secondear.formats.call_sheet import typed_column
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.record_times import turn_times
from secondear.formats.tables import Table
from secondear.records.conversation import ROLES, ToolCall, Turn
from secondear.records.errors import InputError

COLUMNS = {
    "id": (
        "conversation_id",
        "conversation",
        "call_id",
        "call",
        "session_id",
        "chat_id",
        "dialogue_id",
        "dialog_id",
        "thread_id",
        "file",
        "id",
    ),
    "role": ("role", "speaker", "author", "sender", "from"),
    "text": ("text", "message", "content", "utterance", "transcript", "body"),
    "order": ("turn", "turn_index", "turn_number", "turn_id", "index", "sequence"),
    "start_s": ("start_s", "start", "start_seconds"),
    "end_s": ("end_s", "end", "end_seconds"),
    "time": ("timestamp", "time", "sent_at", "created_at"),
    "tool": ("tool", "tool_name"),
}


def is_turn_sheet(table: Table) -> bool:
    return all(table.find(*COLUMNS[name]) for name in ("id", "role", "text"))


def read_turn_sheet(table: Table, context: Context) -> Iterator[Read | InputError]:
    """Any other column that has one value for a conversation is read as in a sheet of calls."""
    named = {name: column for name, spellings in COLUMNS.items() if (column := table.find(*spellings))}
    cells: dict[str, list[Any]] = {
        name: table.frame.get_column(column).to_list() for name, column in named.items()
    }
    cells |= {
        name: table.numbers(named[name]).to_list() for name in ("order", "start_s", "end_s") if name in named
    }
    if "time" in named:
        cells["time"] = table.times(named["time"], context.zone)
    others = {
        column: typed_column(table, column, context.zone)
        for column in table.frame.columns
        if column not in named.values()
    }
    ids = table.frame.get_column(named["id"]).fill_null(strategy="forward")  # merged cells leave blanks
    rows_by_id: dict[str | None, list[int]] = {}
    for row, id in enumerate(ids):
        rows_by_id.setdefault(id, []).append(row)
    for id, rows in rows_by_id.items():
        for name in ("time", "start_s", "order"):
            if name in cells and all(cells[name][row] is not None for row in rows):
                rows.sort(key=cells[name].__getitem__)
        details = {"timestamp": cells["time"][rows[0]]} if "time" in cells else {}
        for column, column_cells in others.items():
            values = {column_cells[row] for row in rows} - {None}
            if len(values) == 1:
                details[column] = values.pop()
        warnings: list[str] = []
        try:
            if id is None:
                raise InputError(
                    f"{table.place(rows[0], named['id'])}: it is blank; give the conversation's id"
                )
            turns = [
                _turn({name: column[row] for name, column in cells.items()}, table.place(row), warnings)
                for row in rows
            ]
            read = replace(context, place=table.place(rows[0])).read(id, turns, details)
            yield replace(read, conversation=replace(read.conversation, warnings=tuple(warnings)))
        except InputError as error:
            yield error


def _turn(cells: dict[str, Any], place: str, warnings: list[str]) -> Turn:
    if (role := ROLES.get(str(cells["role"]).casefold())) is None:
        raise InputError(
            f'{place}: the role "{cells["role"] or ""}" is not known; use caller, agent, tool or system'
        )
    name = f"The turn on {place.rpartition(', ')[2]}"
    start_s, end_s = turn_times(cells.get("start_s"), cells.get("end_s"), name, warnings)
    calls = (ToolCall(name=cells["tool"]),) if cells.get("tool") and role != "tool" else ()
    return Turn(role=role, text=cells["text"] or "", start_s=start_s, end_s=end_s, tool_calls=calls)

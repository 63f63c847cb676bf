"""A sheet with one turn a row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from secondear.formats.call_details import NAMES
from secondear.formats.call_sheet import typed_column
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.ratings.columns import names_raters
from secondear.formats.record_times import turn_times
from secondear.formats.tables import Table, normal_name
from secondear.records.conversation import ROLES, Role, ToolCall, Turn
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
        "ticket_id",
        "interaction_id",
        "contact_id",
    ),
    "role": ("role", "speaker", "author", "sender", "from"),
    "text": ("text", "message", "content", "utterance", "transcript", "body"),
    "order": ("turn", "turn_index", "turn_number", "turn_id", "index", "sequence"),
    "start_s": ("start_s", "start", "start_seconds"),
    "end_s": ("end_s", "end", "end_seconds"),
    "time": ("timestamp", "time", "sent_at", "created_at", "message_time", "sent_time"),
    "tool": ("tool", "tool_name"),
}
_TEXT_WORDS = {*COLUMNS["text"], "msg", "said", "speech", "words", "transcription", "sentence"}
_ROLE_WORDS = {*COLUMNS["role"], "participant", "party", "who", "actor", "side", "type"}
# Columns that can tell two runs of one conversation apart, beside the agent's version.
_RUN_COLUMNS = ("model", "variant", "prompt_version", "trial", "run", "run_id")
_SAMPLED_ROWS = 2000


def is_turn_sheet(table: Table) -> bool:
    return _named_columns(table).keys() >= {"id", "role", "text"}


def _named_columns(table: Table) -> dict[str, str]:
    """Returns the column for each part of a turn. An unusual heading counts if the cells bear it out."""
    named = {name: column for name, spellings in COLUMNS.items() if (column := table.find(*spellings))}
    if "id" not in named or names_raters(table) or table.find("score", "rating"):
        return named
    headed_as_roles = [column for column in table.frame.columns if _words(column) & _ROLE_WORDS]
    roles = (column for column in (named.get("role"), *headed_as_roles) if column)
    if role := next((column for column in roles if _holds_both_sides(table, column)), None):
        named["role"] = role
    if "text" not in named and table.frame[named["id"]].drop_nulls().n_unique() < table.frame.height:
        prose = [
            column
            for column in table.frame.columns
            if column not in named.values() and _is_prose(table, column)
        ]
        headed = [column for column in prose if _words(column) & _TEXT_WORDS]
        plainly_headed = [column for column in headed if _words(column) <= _TEXT_WORDS]
        for candidates in (plainly_headed, headed, prose if role else []):
            if len(candidates) == 1:
                return named | {"text": candidates[0]}
    return named


def _words(column: str) -> set[str]:
    return set(normal_name(column).split("_"))


def _holds_both_sides(table: Table, column: str) -> bool:
    names = table.frame[column][:_SAMPLED_ROWS].drop_nulls().unique()
    return {ROLES.get(name.casefold()) for name in names} >= {"caller", "agent"}


def _is_prose(table: Table, column: str) -> bool:
    """Whether the cells are words that change from row to row, unlike a name or a topic."""
    cells = table.frame[column][:_SAMPLED_ROWS].drop_nulls()
    is_headed = _words(column) <= _TEXT_WORDS
    has_words = cells.str.contains(r"\pL\W* \pL").any()
    return is_headed or (has_words and 2 * cells.n_unique() > min(table.frame.height, _SAMPLED_ROWS))


def read_turn_sheet(table: Table, context: Context) -> Iterator[Read | InputError]:
    """Any other column that has one value for a conversation is read as in a sheet of calls."""
    named = _named_columns(table)
    cells = _turn_cells(table, named, context.zone)
    others = {
        column: typed_column(table, column, context.zone)
        for column in table.frame.columns
        if column not in named.values()
    }
    ids = table.frame.get_column(named["id"]).fill_null(strategy="forward")  # merged cells leave blanks
    rows_by_id: dict[str | None, list[int]] = {}
    for row, id in enumerate(ids):
        rows_by_id.setdefault(id, []).append(row)
    version = table.find(*NAMES["agent"])
    started = table.find(*NAMES["started_at"])
    run_columns = {
        column: others[column]
        for column in (version, *map(table.find, _RUN_COLUMNS))
        if column and column in others
    }
    conversations = []
    for id, rows in rows_by_id.items():
        try:
            conversations += [(id, run) for run in _runs(table, rows, run_columns, cells)]
        except InputError as error:
            yield error
    for id, rows in conversations:
        for name in ("time", "start_s", "order"):
            if name in cells and all(cells[name][row] is not None for row in rows):
                rows.sort(key=cells[name].__getitem__)
        details = {"timestamp": cells["time"][rows[0]]} if "time" in cells else {}
        details |= _shared_values(others, rows, started)
        warnings: list[str] = []
        try:
            if id is None:
                raise InputError(
                    f"{table.place(rows[0], named['id'])}: it is blank; give the conversation's id"
                )
            roles = context.roles.of_speakers(str(cells["role"][row] or "") for row in rows)
            turns = [
                _turn(
                    {name: column[row] for name, column in cells.items()}, table.place(row), roles, warnings
                )
                for row in rows
            ]
            read = replace(context, place=table.place(rows[0])).read(id, turns, details)
            yield replace(read, conversation=replace(read.conversation, warnings=tuple(warnings)))
        except InputError as error:
            yield error


def _turn_cells(table: Table, named: Mapping[str, str], zone: tzinfo) -> dict[str, list[Any]]:
    """Returns the cells of each part of a turn, as texts, numbers or times."""
    cells: dict[str, list[Any]] = {}
    for name, column in named.items():
        if name in ("order", "start_s", "end_s"):
            cells[name] = table.numbers(column).to_list()
        elif name == "time":
            cells[name] = table.times(column, zone)
        else:
            cells[name] = table.frame.get_column(column).to_list()
    return cells


def _shared_values(
    columns: Mapping[str, Sequence[Any]], rows: list[int], started: str | None
) -> dict[str, Any]:
    """Returns the value of each column on which the rows agree, and the earliest of the column `started`."""
    shared = {}
    for column, cells in columns.items():
        values = {cells[row] for row in rows} - {None}
        if values and column == started:
            shared[column] = min(values)
        elif len(values) == 1:
            shared[column] = values.pop()
    return shared


def _runs(
    table: Table,
    rows: list[int],
    run_columns: Mapping[str, Sequence[Any]],
    cells: Mapping[str, Sequence[Any]],
) -> list[list[int]]:
    """Splits the rows of one id into a conversation for each version or trial that had it."""
    runs = [rows]
    for column, values in run_columns.items():
        parts = []
        for run in runs:
            if _divides(column, run, values, cells):
                parts += _split(table, column, run, values)
            else:
                parts.append(run)
        runs = parts
    return runs


def _divides(column: str, rows: list[int], values: Sequence[Any], cells: Mapping[str, Sequence[Any]]) -> bool:
    """An agent or a model can also change within one conversation, whose turns are then numbered on."""
    if len({values[row] for row in rows} - {None}) < 2:
        return False
    name = normal_name(column)
    if name not in ("agent", "model"):
        return True
    if "order" in cells:
        return len({(cells["order"][row], cells["role"][row]) for row in rows}) < len(rows)
    return name == "agent" and all(values[row] is not None for row in rows)


def _split(table: Table, column: str, rows: list[int], values: Sequence[Any]) -> list[list[int]]:
    stated = [values[row] for row in rows if values[row] is not None]
    is_merged = values[rows[0]] is not None and len(set(stated)) == len(stated)
    parts: dict[Any, list[int]] = {}
    value = None
    for row in rows:
        if values[row] is not None:
            value = values[row]
        elif not is_merged:
            raise InputError(
                f"{table.place(row, column)}: it is blank, and this conversation's id stands under "
                "several; fill it in on every row"
            )
        parts.setdefault(value, []).append(row)
    return list(parts.values())


def _turn(cells: dict[str, Any], place: str, roles: dict[str, Role | None], warnings: list[str]) -> Turn:
    if (role := roles[str(cells["role"] or "")]) is None:
        raise InputError(
            f'{place}: the role "{cells["role"] or ""}" is not known; use caller, agent, tool or system'
        )
    name = f"The turn on {place.rpartition(', ')[2]}"
    start_s, end_s = turn_times(cells.get("start_s"), cells.get("end_s"), name, warnings)
    calls = (ToolCall(name=cells["tool"]),) if cells.get("tool") and role != "tool" else ()
    return Turn(role=role, text=cells["text"] or "", start_s=start_s, end_s=end_s, tool_calls=calls)

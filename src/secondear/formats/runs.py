"""A table with a row for each conversation, or for each agent."""

from datetime import UTC, tzinfo

import polars as pl

from secondear.formats.call_details import NAMES
from secondear.formats.tables import Table, normal_name
from secondear.formats.tables.names import literal_name
from secondear.formats.tables.numbers import TRUTHS
from secondear.records.errors import InputError
from secondear.records.observations import STATED_ID, Observations

_LABELS = {
    "agent": (*NAMES["agent"], "model", "system", "config", "configuration"),
    "task": ("task", "task_id", "scenario"),
    "id": ("id", "conversation_id", "call_id", "item"),
    "user": NAMES["user"],
    "family": ("family", "model_family"),
    "domain": ("domain",),
    "key": ("key",),
}
EXPECTED = ("agent", "task", "reward", "id", "started_at")
_SAMPLE = 200
_SAMPLED_ROWS = 10_000
_WITH_UNIT = r"^\d+([.,]\d+)? ?(m?s|sec|min|%)$"


def read_runs(table: Table, zone: tzinfo) -> Observations:
    """Normalises the column names and types the columns. Labels stay text, even if they look like numbers."""
    labels = {column: name for name, spellings in _LABELS.items() if (column := table.find(*spellings))}
    started = table.find(*NAMES["started_at"])
    reward = table.find("reward", "success", "verified_reward")
    columns = {}
    truths = set()
    notes = list(table.notes)
    for column in table.frame.columns:
        name = (
            labels.get(column)
            or {started: "started_at", reward: "reward"}.get(column)
            or literal_name(".".join(map(normal_name, column.split("."))))
        )
        cells = table.texts(column)
        if column == started:
            cells = _times(table, column, zone)
        elif column not in labels and cells.count():
            distinct = cells[:_SAMPLED_ROWS].drop_nulls().unique()[:_SAMPLE]
            if _are_truths(distinct) and _are_truths(cells):
                cells = cells.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Float64)
                truths.add(name)
            elif column == reward:
                cells = table.numbers(column)
            elif _looks_numeric(table, column, distinct):
                try:
                    cells = table.numbers(column)
                except InputError as error:
                    notes.append(f"Read as text: {error}")
            elif distinct.str.contains(_WITH_UNIT).all():
                notes.append(
                    f'"{column}" is read as text, since its cells have a unit; put that in the heading.'
                )
        columns[name] = cells
    frame = pl.DataFrame(columns)
    guesses = []
    for name in ("agent", "task"):
        if name in columns and _looks_merged(frame[name]):
            note = (
                f'"{name}" is blank in {frame[name].null_count():,} rows of {table.source}, as under merged '
                "cells. Each of them takes the name above it."
            )
            notes.append(note)
            if name == "agent":  # had the sheet been sorted since, the sides would be mixed up
                guesses.append(f"{note} Fill in those cells to confirm that.")
            frame = frame.with_columns(frame[name].forward_fill())
    if "id" in columns:
        frame = frame.with_columns(frame["id"].alias(STATED_ID))
    else:
        frame = frame.with_columns(id=f"{table.line_word} " + table.lines.cast(pl.String))
    return Observations(frame=frame, truths=frozenset(truths), notes=tuple(notes), guesses=tuple(guesses))


def _are_truths(cells: pl.Series) -> bool:
    return cells.str.to_lowercase().is_in(list(TRUTHS)).all()


def _looks_numeric(table: Table, column: str, distinct: pl.Series) -> bool:
    """A leading zero or plus marks a code or a telephone number."""
    if distinct.str.contains(r"^0\d|^\+").any():
        return False
    sample = table.readable_numbers(column, _SAMPLE)
    return sample.null_count() < len(sample) / 10


def _looks_merged(cells: pl.Series) -> bool:
    """Tells whether each name stands once at the top of a block of blanks, as merged cells are saved."""
    names = cells.drop_nulls()
    if len(names) < 2 or cells[0] is None or cells[-1] is not None:
        return False
    is_followed_by_a_name = cells.is_not_null() & cells.shift(-1).is_not_null()
    return not (is_followed_by_a_name.any() or (names == names.shift()).any())


def _times(table: Table, column: str, zone: tzinfo) -> pl.Series:
    cells = table.texts(column)
    is_split = bool(table.date_and_time(column))
    # The forms that machines write are parsed a whole column at a time, which is far faster.
    for form, stated_zone in (
        ("%Y-%m-%dT%H:%M:%S%.f%#z", "UTC"),
        ("%Y-%m-%dT%H:%M:%S%.f", None),
        ("%Y-%m-%d %H:%M:%S%.f", None),
    ):
        if cells.drop_nulls()[:1].str.to_datetime(form, strict=False).count() and not is_split:
            times = cells.str.to_datetime(form, strict=False, time_unit="us")
            # At the ends of the calendar, polars has times that Python has not.
            if times.dt.year().is_between(2, 9998).sum() == cells.count():
                if not stated_zone:
                    times = times.dt.replace_time_zone(str(zone), ambiguous="earliest", non_existent="null")
                return times.dt.convert_time_zone("UTC")
    in_utc = [time.astimezone(UTC) if time else None for time in table.times(column, zone)]
    return pl.Series(in_utc, dtype=pl.Datetime("us", "UTC"))

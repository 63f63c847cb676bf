"""Finds the table in a grid of cells: its header, its columns and its rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from secondear.records.errors import InputError

from .cells import quoted, tidy, unguarded
from .margins import footer_length, starts_with_units
from .names import count_expected, literal_name, normal_name
from .options import TableOptions
from .table import Table

HEADER_SEARCH_ROWS = 100
_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")

Row = Sequence[str | None]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Cells as they stand in a text file or a sheet, blank rows included."""

    source: str
    cells: pl.DataFrame
    lines: pl.Series
    delimiter: str | None = None
    stored_as_numbers: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()

    @property
    def line_word(self) -> str:
        return "line" if self.delimiter else "row"

    def place(self, line: int) -> str:
        return f"{self.source}, {self.line_word} {line}"


def find_table(grid: Grid, expected: Collection[str], options: TableOptions) -> Table:
    for place in range(grid.cells.width):  # polars would join all their blocks at once, in a second copy
        grid.cells.replace_column(place, grid.cells.to_series(place).rechunk())
    cells = pl.DataFrame([unguarded(tidy(column)) for column in grid.cells])
    blank = pl.all_horizontal(pl.exclude("line").is_null())
    rows = cells.with_columns(line=grid.lines).with_columns(
        after_gap=blank.shift(fill_value=False), blank=blank
    )
    filled = rows.height - int(rows["blank"].sum())
    # Most files have blank rows only at the end, and cutting those off copies nothing.
    rows = rows.filter(~pl.col("blank")) if rows["blank"][:filled].any() else rows.head(filled)
    if rows.is_empty():
        raise InputError(f"{grid.source}: the file is empty. A table needs a header row.")

    top = rows.head(HEADER_SEARCH_ROWS)
    at = _header_index(top.select(cells.columns).rows(), top["after_gap"].to_list(), expected)
    header: dict[str, str | None] = top.select(cells.columns).row(at, named=True)
    body = _without_header_repeats(rows.slice(at + 1), header, grid)

    first = 1 if starts_with_units(body.select(cells.columns)) else 0
    end = body.height - footer_length(body.select(cells.columns), body["after_gap"], body["line"], grid.place)
    notes = (
        *grid.notes,
        *(f"{grid.place(line)}: left out as a row of units." for line in body["line"][:first]),
        *(f"{grid.place(line)}: left out as a footer." for line in body["line"][end:]),
    )
    body = body[first:end]

    names = _column_names(header, body, grid, top["line"][at])
    check_distinct(names.values(), grid.place(top["line"][at]))
    return Table(
        source=grid.source,
        frame=pl.DataFrame([body[key].alias(name) for key, name in names.items()]),
        lines=body["line"],
        notes=notes,
        options=options,
        line_word=grid.line_word,
        delimiter=grid.delimiter,
        stored_as_numbers=frozenset(name for key, name in names.items() if key in grid.stored_as_numbers),
    )


def check_distinct(names: Iterable[str], place: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (normal := normal_name(name)) in seen:
            raise InputError(
                f"{place}: two columns have the same name, {quoted(seen[normal])} and {quoted(name)}. "
                "Rename or delete one."
            )
        seen[normal] = name


def _without_header_repeats(body: pl.DataFrame, header: dict[str, str | None], grid: Grid) -> pl.DataFrame:
    """Drop the headers of files that were joined, and the rule under a Markdown table's header."""
    names = {key: name.lower() for key, name in header.items() if name}
    lead = pl.col(next(iter(names)))
    is_suspect = lead.str.to_lowercase().is_in(list(names.values())) | lead.str.contains("^:?---")
    if not body.select(is_suspect.any()).item():  # filtering would copy a large table
        return body
    suspects = body.filter(is_suspect)
    repeats = []
    for line, *row in suspects.select("line", *names).iter_rows():
        cells = [(cell or "").lower() for cell in row]
        if cells == list(names.values()) or all(re.fullmatch(":?---+:?", cell) for cell in cells):
            repeats.append(line)
        elif sorted(cells) == sorted(names.values()) and not _has_numbers(row):
            raise InputError(
                f"{grid.place(line)}: the header is repeated with its columns in another order. "
                "Give every part of the table the same order."
            )
    return body.filter(~pl.col("line").is_in(repeats)) if repeats else body


def _header_index(rows: Sequence[Row], after_gap: Sequence[bool], expected: Collection[str]) -> int:
    filled = [sum(cell is not None for cell in row) for row in rows]
    extents = [max(at for at, cell in enumerate(row, 1) if cell) for row in rows]
    named = [count_expected(row, expected) for row in rows]
    # Rows of one cell are titles, unless the table has one column or there is little else.
    several = [at for at, row in enumerate(rows) if filled[at] > 1 and not (row[0] or "").startswith("# ")]
    if not several:
        return next((at for at, count in enumerate(named) if count), _first_under_title(rows, after_gap))

    def continues_table(at: int) -> bool:
        """Whether the row is data that happens to hold an expected name, such as "human"."""
        above = [row for row in several if row < at and not any(after_gap[row + 1 : at + 1])]
        return any(filled[row] >= filled[at] and (named[row] or named[at] < 2) for row in above)

    if candidates := [at for at in several if named[at] and not continues_table(at)]:
        best = max(candidates, key=lambda at: (named[at], filled[at]))
        # Blank rows can stand anywhere, so a gap alone does not demote a full row of expected names.
        return next(at for at in candidates if filled[at] >= filled[best] and 2 * named[at] >= named[best])
    if named[0] and filled[0] == 1 and _has_numbers(rows[several[0]]):
        return 0

    usual = Counter(extents[at] for at in reversed(several)).most_common(1)[0][0]
    full = next(at for at in several if extents[at] >= usual)
    if full == several[0]:
        return full
    # A shorter row above is a title, or else a header whose rows have too many cells.
    above = several[several.index(full) - 1]
    if _has_numbers(rows[full]):
        return above
    starts_table = after_gap[full] or any(map(_has_numbers, rows[full + 1 : full + 2]))
    return full if starts_table or _has_numbers(rows[above]) or 2 * filled[above] <= filled[full] else above


def _first_under_title(rows: Sequence[Row], after_gap: Sequence[bool]) -> int:
    """In a table of one column, only prose with a blank row under it is known to be a title."""
    has_title = len(rows) > 2 and after_gap[1] and not after_gap[2] and " " in (rows[0][0] or "")
    return 1 if has_title else 0


def _has_numbers(row: Row) -> bool:
    return any(cell and _NUMERIC.fullmatch(cell) for cell in row)


def _column_names(header: dict[str, str | None], body: pl.DataFrame, grid: Grid, line: int) -> dict[str, str]:
    width = max(at for at, name in enumerate(header.values(), 1) if name)
    if grid.delimiter and (beyond := list(header)[width:]):
        extra = body.select("line", cell=pl.coalesce(beyond)).drop_nulls()
        if extra.height:
            number, cell = extra.row(0)
            raise InputError(
                f"{grid.place(number)}: more cells than the {width} that the header on line {line} names, "
                f"from {quoted(cell)} on. Put quotes around a cell that holds {grid.delimiter!r}, "
                "name the extra column, or pass the right --delimiter."
            )
    return {
        key: literal_name(name or f"column {at}")
        for at, (key, name) in enumerate(header.items(), 1)
        if name or (body[key].count() and not (at == 1 and _counts_rows(body[key])))
    }


def _counts_rows(cells: pl.Series) -> bool:
    """Whether this is the index that pandas and R write before the first column."""
    numbers = cells.cast(pl.Int64, strict=False)
    return cells[0] in ("0", "1") and not numbers.has_nulls() and (numbers.diff() == 1).all()

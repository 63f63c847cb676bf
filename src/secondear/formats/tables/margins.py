"""Tells the rows of a table from the units above them, and the totals and notes below."""

import math
import re
from collections.abc import Callable

import polars as pl

from secondear.records.errors import InputError

from .cells import quoted

_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|average|avg|mean|median|count|summe|gesamt|totale|totaal)(?::| \(.*\))?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"# |\(?\d+ (?:rows?|records?)\b"
    r"|(?:generated|exported|printed|created|end of|page|total)[ :]|(?:source|notes?):",
    re.IGNORECASE,
)
_LONGEST_FOOTER = 10
_UNIT = re.compile(
    r"\(\D.*\)|\[.+\]|[-%$\u20ac\u00a3]|m?s|secs?|seconds|min|minutes|h|db|k?hz|usd|eur|points|units?",
    re.IGNORECASE,
)


def starts_with_units(body: pl.DataFrame) -> bool:
    """Whether the first row holds only units, such as "(ms)", and one of them stands over numbers."""
    if body.height < 2:
        return False
    units = {key: cell for key, cell in body.row(0, named=True).items() if cell}
    return all(map(_UNIT.fullmatch, units.values())) and any(
        body[key].slice(1, 100).str.contains(r"^\W?\d").any() for key in units
    )


def footer_length(
    body: pl.DataFrame, after_gap: pl.Series, lines: pl.Series, place: Callable[[int], str]
) -> int:
    """How many of the last rows are no data. Raises where a summary cannot be told from data."""
    if sum(cells.count() > 0 for cells in body) < 2:
        return 0
    end = body.height
    while end > max(1, body.height - _LONGEST_FOOTER) and _could_be_footer(body.row(end - 1)):
        end -= 1
    data = body.head(end)
    for at in range(end, body.height):
        (column, label), *figures = [(key, cell) for key, cell in body.row(at, named=True).items() if cell]
        if label in data[column]:
            continue
        if _SUMMARY.fullmatch(label):
            leaves_holes = any(body[key][at] is None and not data[key].has_nulls() for key in body.columns)
            if not (after_gap[at] or leaves_holes or any(_sums_up(cell, data[key]) for key, cell in figures)):
                raise InputError(
                    f"{place(lines[at])}: the row {quoted(label)} looks like a summary of the rows above. "
                    "Delete it, or if it is data, rename it or move it up."
                )
            return body.height - at
        # Where labels are prose too, such as "Agent B", a lone one is a row with its cells left blank.
        if _NOTE.match(label) or (after_gap[at] and not data[column].str.contains(" ").any()):
            return body.height - at
    return 0


def _could_be_footer(row: tuple[str | None, ...]) -> bool:
    label, *figures = filter(None, row)
    if _SUMMARY.fullmatch(label):
        return not any(re.match(r"[^\W\d]", figure) for figure in figures)
    return not figures and " " in label


def _sums_up(cell: str, column: pl.Series) -> bool:
    numbers = pl.concat([column, pl.Series([cell])]).str.replace(",", ".").cast(pl.Float64, strict=False)
    figure = numbers[-1]
    above = numbers[:-1].drop_nulls()
    if not figure or len(above) < 2:
        return False
    total = float(above.sum())
    return math.isclose(figure, total) or math.isclose(figure, total / len(above), abs_tol=0.005)

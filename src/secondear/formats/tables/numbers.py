"""Parses text as numbers, a column at a time."""

from collections.abc import Callable

import polars as pl

from .cell_error import CellError

TRUTHS = {"true": 1, "yes": 1, "pass": 1, "passed": 1, "false": 0, "no": 0, "fail": 0, "failed": 0}
_TRUTHS = TRUTHS | {"y": 1, "n": 0}  # where the column is known to hold numbers
_TRUTH = pl.col("cell").str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64)
_CURRENCY = "[$\u20ac\u00a3\u00a5\u20b9]"
_LOOK_ALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u2009": " ", "\u202f": " "}
_LOOK_ALIKES |= {chr(ord(char) + 0xFEE0): char for char in "0123456789+-.,"}  # Full-width forms.
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _written_with(decimal: str, thousands: str) -> str:
    # Groups of two are the Indian way: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{2}})*(?:[{thousands} '][0-9]{{3}})+"
    return rf"^[+-]?(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_POINT = _written_with(".", ",")
_COMMA = _written_with(",", ".")


def parse_numbers(cells: pl.Series, decimal: str | None, infer: Callable[[str], str | None]) -> pl.Series:
    """Read cells whose missing markers are null already.

    Without `decimal`, a cell such as 1,234 follows the rest of its column. Where that is silent,
    `infer` is given the cell's separator, and answers with the file's decimal mark or None.
    """
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and plain.is_finite().all():
        settled = decimal == "." or (decimal is None and not cells.str.contains(_AMBIGUOUS).any())
        if settled:
            return plain

    distinct = cells.drop_nulls().unique(maintain_order=True)
    readings = _readings(distinct)
    if decimal is None:
        number = pl.coalesce(("comma", "point") if _settle(readings, infer) == "," else ("point", "comma"))
    else:
        number = pl.col("point" if decimal == "." else "comma")
    readings = readings.with_columns(number=pl.coalesce(number, _TRUTH))

    unread = readings.filter(~pl.col("number").is_finite().fill_null(False))
    if unread.height:
        cell = unread["cell"][0]
        given = f' with --decimal "{decimal}"' if decimal and ("," in cell or "." in cell) else ""
        raise CellError(cell, f"is not a number{given}. Correct it, or leave the cell blank.")
    _check_one_unit(readings)
    return cells.replace_strict(distinct, readings["number"], default=None, return_dtype=pl.Float64)


def any_reading(cells: pl.Series) -> pl.Series:
    """The smaller of each cell's readings, or null."""
    return _readings(cells).select(pl.coalesce(pl.min_horizontal("point", "comma"), _TRUTH)).to_series()


def decimal_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that a column proves. A column with text in it proves none."""
    readings = _readings(cells.drop_nulls().unique())
    return set() if (readings["point"].is_null() & readings["comma"].is_null()).any() else _proven(readings)


def _readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's unit, and its value with a decimal point and with a decimal comma, where it has one."""
    cell = pl.col("cell")
    bare = pl.col("bare")
    stripped = (
        cell.str.replace_many(_LOOK_ALIKES)
        .str.replace(r"^\((.+)\)$", "-$1")
        .str.replace(rf"^([+-]?){_CURRENCY} ?| ?(?:%|{_CURRENCY})$", "$1")
    )

    def reading(pattern: str, thousands: str) -> pl.Expr:
        digits = bare.str.replace_all(f"[{thousands} ']", "").str.replace(",", ".", literal=True)
        # Moving the exponent keeps 57.7% exactly 0.577, which dividing would not.
        scaled = pl.when(cell.str.ends_with("%")).then(digits + "e-2").otherwise(digits)
        return pl.when(bare.str.contains(pattern)).then(scaled.cast(pl.Float64, strict=False))

    return (
        cells.to_frame("cell")
        .with_columns(bare=stripped, unit=cell.str.extract(f"(%|{_CURRENCY})"))
        .with_columns(point=reading(_POINT, ","), comma=reading(_COMMA, "."))
    )


def _proven(readings: pl.DataFrame) -> set[str]:
    point = readings["point"].is_not_null()
    comma = readings["comma"].is_not_null()
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _settle(readings: pl.DataFrame, infer: Callable[[str], str | None]) -> str | None:
    """The decimal mark for the cells that can be read both ways."""
    ambiguous = readings.filter(pl.col("point") != pl.col("comma"))
    if ambiguous.is_empty():
        return None
    marks: set[str | None] = {*_proven(readings)}
    if not marks:
        marks = {infer(mark) for mark in ".," if ambiguous["bare"].str.contains(mark, literal=True).any()}
    if len(marks) == 1 and None not in marks:
        return marks.pop()
    cell, point, comma = ambiguous.select("cell", "point", "comma").row(0)
    raise CellError(
        cell, f'is ambiguous. Pass --decimal "." to read it as {point:g}, or --decimal "," for {comma:g}.'
    )


def _check_one_unit(readings: pl.DataFrame) -> None:
    amounts = readings.filter(pl.col("number") != 0)
    units = amounts["unit"].drop_nulls().unique()
    if len(units) > 1 or ("%" in units and amounts["unit"].has_nulls()):
        first, second = amounts.unique("unit", keep="first", maintain_order=True)["cell"].head(2)
        raise CellError(second, f'is not in the unit of "{first}" above it. Write the column in one unit.')

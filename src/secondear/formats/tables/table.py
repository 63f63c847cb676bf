"""A table as read: text cells, and the ways to read a column as something else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property

import polars as pl

from secondear.records.errors import InputError

from .cell_error import CellError
from .cells import quoted, without_missing
from .clock_columns import date_and_time_pairs, says_utc
from .names import literal_name, normal_name
from .numbers import any_reading, decimal_marks, parse_numbers
from .options import TableOptions
from .times import at_time_of_day, is_time_of_day, parse_times

# A leading zero or plus, ten digits or more, digits in groups, or a hash such as 12e45.
_LOOKS_LIKE_ID = r"^(?:\+|-?0[0-9]|[0-9]{10,}$|[0-9 ]{11,}$|[0-9]+[eE][0-9]+$|(?:[0-9]+\.){3})"
_LABEL_WORDS = {"version", "release", "build", "id"}
_EVIDENCE_ROWS = 10_000
_SAMPLED_CLOCKS = 100
_CLOCK_PAST_MIDNIGHT = r"[ T](?:0?[1-9]|[12]\d):\d\d|[ T]00?:(?:0[1-9]|[1-5]\d)"


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    source: str
    frame: pl.DataFrame
    """Every column is String and named by its header. Cells are trimmed, and null where blank."""
    lines: pl.Series
    """Each row's line in the file, or its row in the sheet, from 1."""
    notes: tuple[str, ...] = ()
    """What was left out, such as a "Total" row, in sentences to show to the user."""
    options: TableOptions = field(default_factory=TableOptions)
    line_word: str = "line"
    delimiter: str | None = None
    stored_as_numbers: frozenset[str] = frozenset()
    """Columns whose points the file's format vouches for as decimal points."""

    def find(self, *names: str) -> str | None:
        """The column whose normal name is the earliest of `names` present."""
        columns = self._by_normal_name
        return next((columns[name] for name in map(normal_name, names) if name in columns), None)

    def place(self, row: int, column: str | None = None) -> str:
        place = f"{self.source}, {self.line_word} {self.lines[row]}"
        return place if column is None else f'{place}, column "{column}"'

    def texts(self, column: str) -> pl.Series:
        """The column with missing markers, such as N/A, as null."""
        return without_missing(self._cells(column)).alias(column)

    def numbers(self, column: str) -> pl.Series:
        with self._placing_errors(column):
            return self._parse_numbers(column, self._present(column)).alias(column)

    def readable_numbers(self, column: str, most: int) -> pl.Series:
        """The first cells that are not missing, as numbers or null. It tells what kind of column this is."""
        return any_reading(self._present(column).drop_nulls()[:most])

    def times(self, column: str, zone: tzinfo) -> list[datetime | None]:
        """Aware times. Those written without an offset are in `zone`.

        Where dates and times of day have a column each, either column gives the two joined.
        """
        if not (pair := self.date_and_time(column)):
            return self._moments(column, zone)
        dates, clocks = pair
        if says_utc(clocks):
            zone = UTC
        days = self._moments(dates, zone)
        with self._placing_errors(clocks):
            return [
                at_time_of_day(day, clock, zone) if day and clock else day
                for day, clock in zip(days, self._present(clocks).to_list(), strict=True)
            ]

    def date_and_time(self, column: str) -> tuple[str, str] | None:
        """The column of dates and the column of times of day, if `column` is one of such a pair."""
        for dates, clocks in date_and_time_pairs(column, self.frame.columns):
            sample = self._present(clocks).drop_nulls()[:_SAMPLED_CLOCKS]
            has_own_clock = self._present(dates).str.contains(_CLOCK_PAST_MIDNIGHT).any()
            if 2 * sum(map(is_time_of_day, sample)) > len(sample) and not has_own_clock:
                return dates, clocks
        return None

    def _moments(self, column: str, zone: tzinfo) -> list[datetime | None]:
        cells = self._present(column)
        with self._placing_errors(column):
            distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
            moments = parse_times(distinct, zone, self.options.date_order)
        return [moments.get(cell) for cell in cells.to_list()]

    def values(self, column: str) -> list[str | int | float | bool | None]:
        """Booleans or numbers if the whole column is, and nothing is lost by it. Otherwise text."""
        cells = self._present(column)
        if cells.count():
            lower = cells.str.to_lowercase()
            if lower.is_in(["true", "false"]).all():
                return (lower == "true").to_list()
            with suppress(CellError):
                if (numbers := self._quantities(column, cells)) is not None:
                    whole = ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()
                    return (numbers.cast(pl.Int64) if whole else numbers).to_list()
        return self.texts(column).to_list()

    @cached_property
    def _by_normal_name(self) -> dict[str, str]:
        return {normal_name(column): column for column in self.frame.columns}

    def _cells(self, column: str) -> pl.Series:
        return self.frame.get_column(literal_name(column)).alias("cell")

    def _present(self, column: str) -> pl.Series:
        return without_missing(self._cells(column), numeric=True)

    def _quantities(self, column: str, cells: pl.Series) -> pl.Series | None:
        """The cells as numbers, unless they are labels that only look like numbers."""
        if cells.str.contains(_LOOKS_LIKE_ID).any() or not cells.str.contains("[0-9]").all():
            return None
        if _names_labels(column) and cells.str.contains(r"\.[0-9]*0$|,").any():
            return None
        numbers = self._parse_numbers(column, cells)
        # 1.10 beside 1.1 is two versions, but 4.0 beside 4 is one number.
        fractional = numbers != numbers.floor()
        return (
            numbers if cells.filter(fractional).n_unique() == numbers.filter(fractional).n_unique() else None
        )

    def _parse_numbers(self, column: str, cells: pl.Series) -> pl.Series:
        decimal = self.options.decimal
        if column not in self.stored_as_numbers:
            return parse_numbers(cells, decimal, self._infer_decimal)
        # Text can stand among stored numbers, and the decimal mark is in question only for that text.
        stored = cells.cast(pl.Float64, strict=False)
        typed = cells.set(stored.is_finite().fill_null(False), None)
        return parse_numbers(typed, decimal, self._infer_decimal).fill_null(stored)

    def _infer_decimal(self, separator: str) -> str | None:
        """The decimal mark, for a column in which `separator` could also divide thousands."""
        marks = self._decimal_marks
        if separator == "." and self.delimiter in (",", None) and "," not in marks:
            return "."
        if separator == "," and self.delimiter == ";" and "." in marks:
            return None  # Semicolons point to decimal commas, so the evidence is split.
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return {
            mark
            for column in self.frame.columns
            if column not in self.stored_as_numbers and not _names_labels(column)
            for mark in decimal_marks(without_missing(self._cells(column)[:_EVIDENCE_ROWS], numeric=True))
        }

    @contextmanager
    def _placing_errors(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            row = self._cells(column).index_of(error.value) or 0
            raise InputError(f"{self.place(row, column)}: {quoted(error.value)} {error}") from None


def _names_labels(column: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(normal_name(column).split("_"))

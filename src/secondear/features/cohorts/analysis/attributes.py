"""Columns as a few numbered levels each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from itertools import count
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from secondear.records.cohort import Cohort
from secondear.stats.arrays import Mask

LEAST_SIZE = 10
MOST_LEVELS = 250
_MOST_PLAIN_NUMBERS = 12
_CUTS = (1, 5, *range(10, 100, 10), 95, 99)  # percentiles; faults tend to lie at the extremes
_SAMPLE = 100_000
_SLOTS = 1 << 16
_MOST_PERIODS = 92
_LONGEST_LABEL = 100
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

Span: TypeAlias = tuple[int, int]  # the first and last level


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    # The level from 1; 0 where it is missing, and one past the last where it is rare.
    codes: NDArray[np.uint8]
    labels: Sequence[str]  # of each level; for ranges, the edges around them
    kind: Literal["plain", "numbers", "dates", "hours"] = "plain"
    is_derived: bool = False

    @property
    def levels(self) -> int:
        return len(self.labels) if self.kind == "plain" else len(self.labels) - 1

    def mask(self, span: Span) -> Mask:
        first, last = span
        return np.asarray(
            self.codes == first if first == last else (self.codes >= first) & (self.codes <= last)
        )

    def label(self, span: Span) -> str:
        low = self.labels[span[0] - 1]
        if self.kind == "plain":
            return low
        high = self.labels[span[1]]
        if self.kind == "dates":
            return " to ".join(dict.fromkeys([low, _day_before(high)]))
        if self.kind == "hours":
            return f"{low} to {high}"
        if low and high:
            return f"{low} to under {high}"
        return f"{low} or more" if low else f"under {high}"

    def selection(self, span: Span) -> Cohort:
        low = self.labels[span[0] - 1]
        if self.kind == "plain":
            return Cohort(where=(f"{self.name}={low}",))
        high = self.labels[span[1]]
        if self.kind == "dates":
            return Cohort(since=low, until=_day_before(high))
        return Cohort(
            where=tuple(f"{self.name}{sign}{edge}" for sign, edge in ((">=", low), ("<", high)) if edge)
        )


def of_text(column: pl.Series, is_derived: bool = False) -> Attribute | None:
    """Makes an attribute of a text column. Returns None for ids or free text, whose values rarely repeat."""
    column = column.cast(pl.String)
    # A spread-out sample shows the common values, and an id is given up without counting it all.
    sample = column if len(column) <= _SAMPLE else column.sample(_SAMPLE, with_replacement=True, seed=0)
    counts = (
        sample.drop_nulls().rename("value").value_counts().sort("count", "value", descending=[True, False])
    )
    common = counts.filter(
        pl.col("count") * len(column) >= LEAST_SIZE * len(sample),
        pl.col("value").str.len_chars() <= _LONGEST_LABEL,
    )[:MOST_LEVELS]
    if common.is_empty() or int(common["count"].sum()) < sample.count() / 2:
        return None
    labels = common["value"].sort()
    return Attribute(column.name, _levels(column, labels), labels.to_list(), is_derived=is_derived)


def _levels(column: pl.Series, labels: pl.Series) -> NDArray[np.uint8]:
    """Returns each row's level. A table of hashes is three times as fast as matching the texts."""
    rare = len(labels) + 1
    slots = np.uint64(_SLOTS - 1)
    seed = next(seed for seed in count() if len(set(labels.hash(seed).to_numpy() & slots)) == len(labels))
    hashes = column.hash(seed).to_numpy()
    known = labels.hash(seed).to_numpy()
    table = np.zeros(_SLOTS, np.uint8)
    table[known & slots] = np.arange(len(labels))
    codes = np.empty(len(column), np.uint8)
    for block in (slice(start, start + _SLOTS) for start in range(0, len(column), _SLOTS)):
        places = table.take((hashes[block] & slots).view(np.intp))
        codes[block] = np.where(known.take(places) == hashes[block], places + 1, rare)
    if column.null_count():
        codes *= column.is_not_null().to_numpy()  # a missing value gets level 0
    return codes


def of_numbers(column: pl.Series, is_truth: bool) -> Attribute:
    values = column.to_numpy()
    sample = values[np.isfinite(values)]
    sample = sample if len(sample) <= _SAMPLE else np.random.default_rng(0).choice(sample, _SAMPLE)
    distinct = np.unique(sample)
    if len(distinct) <= _MOST_PLAIN_NUMBERS:
        codes = np.zeros(len(values), np.uint8)
        for level, value in enumerate(distinct, 1):
            codes += (values == value) * np.uint8(level)
        return Attribute(
            column.name, codes, [str(bool(v)).lower() if is_truth else f"{v:.15g}" for v in distinct]
        )
    cuts = np.percentile(sample, _CUTS, method="higher")
    digits = 2 - int(np.floor(np.log10(np.ptp(cuts[2:-2]) or np.ptp(distinct))))
    edges = [edge for edge in np.unique(cuts.round(digits)) if edge > distinct[0]] or [distinct[1]]
    codes = np.isfinite(values).astype(np.uint8)
    for edge in edges:
        codes += values >= edge
    return Attribute(column.name, codes, ["", *(f"{edge:.15g}" for edge in edges), ""], "numbers")


def of_times(column: pl.Series, zone: tzinfo) -> list[Attribute]:
    """Makes attributes of the date, in periods of whole days, and of the hour.

    The weekday is added once there are two weeks of data.
    """
    local = column.dt.convert_time_zone(str(zone)).dt.replace_time_zone(None)
    days = local.dt.date().cast(pl.Int32)
    # A stray date from 1970 must not stretch the periods.
    first, last = (int(days.quantile(share, "nearest") or 0) for share in (0.001, 0.999))
    length = (last - first) // _MOST_PERIODS + 1
    edges = [str(date(1970, 1, 1) + timedelta(day)) for day in range(first, last + length + 1, length)]

    def codes(levels: pl.Series) -> NDArray[np.uint8]:
        return levels.fill_null(0).cast(pl.UInt8).to_numpy()

    in_range = days.is_between(first, first + (len(edges) - 1) * length - 1)
    periods = pl.select(pl.when(in_range).then((days - first) // length + 1)).to_series()
    hours = [f"{hour:02}:00" for hour in range(25)]
    attributes = [
        Attribute("date", codes(periods), edges, "dates"),
        Attribute("hour", codes(local.dt.hour() + 1), hours, "hours", is_derived=True),
    ]
    if last - first >= 13:
        attributes.append(Attribute("weekday", codes(local.dt.weekday()), _WEEKDAYS, is_derived=True))
    return attributes


def _day_before(day: str) -> str:
    return str(date.fromisoformat(day) - timedelta(1))

"""People's and judges' scores side by side, from files or from a workspace."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from secondear.records.errors import InputError
from secondear.records.row_counts import RowCounts
from secondear.records.selection import field_name

PROBABILITY = "inclusion_probability"  # the attribute that says how likely an item was to be rated
ROW_TYPES = pl.Schema(
    {
        "item": pl.Int64,  # a place in Ratings.ids
        "rater": pl.String,
        "is_judge": pl.Boolean,
        "dimension": pl.String,
        "wording": pl.String,  # the hash of the rubric's text, where that is known
        "score": pl.Float64,
        "reason": pl.String,
        "category": pl.String,  # in place of a score
    }
)
# Reasons to leave a row out, which sheets and the workspace share.
NO_SCORE = "no score was given"
NOT_SELECTED = "outside the selection"
OFF_SCALE = "off the scale"
OTHER_FORM = "by another form of the judge"
REPEATED = "a repeated answer"
FREE_TEXT = "free text, which cannot be compared"
_MOST_POINTS_FOR_ONE = 7


def category_name(written: str) -> str:
    """Returns one spelling for "Rightly refused" and "rightly_refused"."""
    return re.sub(r"[\s_-]+", "_", written.strip().casefold())


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    pass_fail: bool = False

    @classmethod
    def parse(cls, text: str, option: str) -> Self:
        if re.fullmatch(r"pass.?fail|binary", text.strip().lower()):
            return cls(0, 1, pass_fail=True)
        number = r"\s*(-?\d{1,9}(?:\.\d+)?)\s*"
        match = re.fullmatch(rf"{number}(?:-|\u2013|\.\.|to){number}", text)
        if not match or float(match[1]) >= float(match[2]):
            raise InputError(f'{option} "{text}" is not a scale; write one like 1-5, 0-100 or pass-fail')
        return cls(float(match[1]), float(match[2]))

    def __str__(self) -> str:
        return "pass/fail" if self.pass_fail else f"{self.low:g} to {self.high:g}"

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def range(self) -> float:
        return self.high - self.low

    @property
    def has_few_points(self) -> bool:
        return self.pass_fail or (1 < self.range < _MOST_POINTS_FOR_ONE and math.floor(self.low) == self.low)

    @property
    def point(self) -> float:
        """What "within one point" allows. On pass/fail that is agreeing with the majority."""
        if self.pass_fail:
            return 0.5
        return 1.0 if self.has_few_points else self.range / 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """How rating rounds chose the items of one dimension. Each array has a place for every item."""

    in_rounds: NDArray[np.bool_]
    chances: NDArray[np.float64]  # 0 where no random draw could have taken it
    unbegun: int = 0  # drawn items whose raters have all yet to start


@dataclass(frozen=True, kw_only=True, eq=False)
class Ratings:
    rows: pl.DataFrame  # of ROW_TYPES; an item has one score at most from a rater on a dimension
    ids: pl.Series  # in order
    keys: pl.Series  # the same as the ids, outside a workspace
    attributes: Mapping[str, pl.Series] = field(default_factory=dict)  # text, a value for each item
    # Stated scales and fingerprints, by judge and dimension. The people's scale stands under None.
    scales: Mapping[tuple[str | None, str], Scale] = field(default_factory=dict)
    fingerprints: Mapping[tuple[str, str], str] = field(default_factory=dict)
    designs: Mapping[str, Design] = field(default_factory=dict)  # by dimension
    # The items that were put to a judge, by judge and dimension. Only the workspace's own judges have this.
    asked: Mapping[tuple[str, str], NDArray[np.bool_]] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)  # read, but not among `rows`; by reason
    notes: tuple[str, ...] = ()

    @property
    def row_counts(self) -> RowCounts:
        left_out = {reason: count for reason, count in self.left_out.items() if count}
        used = self.rows.height
        return RowCounts(read=used + sum(left_out.values()), used=used, left_out=left_out)

    def without(self, unwanted: pl.Expr, reason: str) -> Self:
        """Leaves out the rows for which `unwanted` holds, and counts them."""
        rows = self.rows.filter(~unwanted)
        counts = self.row_counts.without(self.rows.height - rows.height, reason)
        return replace(self, rows=rows, left_out=counts.left_out)

    def attribute(self, name: str, option: str) -> pl.Series:
        known = field_name(name, self.attributes)
        if known not in self.attributes:
            choices = f"use one of {', '.join(sorted(self.attributes))}" if self.attributes else "add it"
            raise InputError(f'{option}: the items have no attribute "{name}" with one value each; {choices}')
        return self.attributes[known].alias(known)

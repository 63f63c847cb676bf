"""A judged difference, corrected by people's ratings of a random sample of each side."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from secondear.features.gate.analysis.arms import MOST_UNEXPLAINED, Arms, Compared
from secondear.pipeline.rows import numbered
from secondear.records.estimate import Estimate
from secondear.records.gate import Correction
from secondear.records.score import Metric
from secondear.stats.arrays import Floats, Indexes, Mask
from secondear.stats.ppi_difference import CorrectedDifference, RatedSide

SIDES = ("baseline", "candidate")
LEAST_RATED = 10  # independent ratings on each side
_FIRST_SAMPLE = 50


@dataclass(frozen=True, kw_only=True)
class PeopleRatings:
    """What people said on one rule's question. Each array has an entry for each of the gate's rows."""

    source: str  # as given to --corrected-by
    values: Floats  # NaN where there is no rating that may be used
    chances: Floats  # of being rated; 0 where no draw could reach the row
    counts: Indexes  # of the raters behind each value
    ends: tuple[float, float]
    left_out: dict[str, int] = field(default_factory=dict)  # rated conversations, by reason
    tuned_rows: tuple[int, ...] = ()  # the rated rows that the judge was tuned or trained on
    # Given a side's place in SIDES and a size, it returns the command that draws so many.
    command: Callable[[int, int], str | None] = lambda side, size: None


@dataclass(frozen=True)
class CorrectedComparison:
    arms: Arms
    metric: Metric
    people: PeopleRatings

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Returns the rows as `Arms.rows_for` does, but keeps those on which the judge gave no answer.

        They may be the worst ones. They get their side's mean score, and people's ratings correct that too.
        """
        value = pl.col("value")
        usual = value.filter("is_known").mean().over("side")
        filled = self._judged.select(pl.when("is_gap").then(usual).otherwise(value).alias(self.metric.name))
        data = replace(self.arms.data, frame=self.arms.data.frame.with_columns(filled))
        return replace(self.arms, data=data).rows_for(self.metric)

    def compare(self, alpha: float) -> Compared:
        if lack := self.lack():
            return Compared(difference=Estimate(reason=lack, n=sum(side.rated for side in self._sides)))
        by_row = [
            replace(side, weights=self._weights(place, by_row=True)) for place, side in enumerate(self._sides)
        ]
        return Compared(
            difference=self._difference.estimate(alpha),
            baseline=self._sides[0].mean,
            candidate=self._sides[1].mean,
            conversations=self.rows.height,
            by_row=by_row[1].mean - by_row[0].mean,
        )

    def lack(self) -> str | None:
        """Says why the ratings cannot correct both sides, if they cannot."""
        if not all(mask.any() for mask in self._masks):
            return "the judge scored nothing that can be compared on both sides"
        lacks = (_lack(side, name) for side, name in zip(self._sides, SIDES, strict=True))
        return " and ".join(filter(None, lacks)) or None

    def more_ratings(self, alpha: float, settles: Callable[[Estimate], bool]) -> tuple[int, int] | None:
        """Returns how many more on each side would settle the rule; None if rating all rows would not."""
        if self.lack():
            old, new = (_first_sample(side) if _lack(side, "") else 0 for side in self._sides)
            return (old, new) if old or new else None
        most = max(len(side.ratings) for side in self._sides)
        for size in np.unique(np.geomspace(LEAST_RATED, most, 200).round().astype(int)).tolist():
            old, new = (max(0, min(size, len(side.ratings)) - side.rated) for side in self._sides)
            if (old or new) and settles(self._difference.estimate(alpha, (old, new))):
                return old, new
        return None

    def record(self, more: tuple[int, int] | None) -> Correction:
        is_compared = self._masks[0] | self._masks[1]
        outside = int((~is_compared & ~np.isnan(self.people.values)).sum())
        left_out = self.people.left_out | {"of a row that is not compared": outside}
        commands = (self.people.command(place, size) for place, size in enumerate(more or ()) if size)
        return Correction(
            by=self.people.source,
            ratings=(self._sides[0].rated, self._sides[1].rated),
            ratings_left_out={reason: count for reason, count in left_out.items() if count},
            unscored=int((is_compared & self._judged["is_gap"].to_numpy()).sum()),
            judge_only=self.arms.compare(self.metric).difference,
            more_ratings=more,
            commands=tuple(filter(None, commands)),
        )

    def tuning_note(self) -> str | None:
        """Names the sides on which the judge is set aside, if there are any."""
        sides = [f"{n:,} of the {side}'s" for side, n in zip(SIDES, self._tuned, strict=True) if n]
        if not sides:
            return None
        which = "those sides rest" if len(sides) > 1 else "that side rests"
        return (
            f"The judge was tuned on {' and '.join(sides)} rated conversations, so {which} on people's "
            "ratings alone."
        )

    @cached_property
    def _tuned(self) -> list[int]:
        """Counts each side's ratings that the judge learned from, which would understate its error.

        Dropping them could leave a sample that is no longer random, so it is the judge that is set aside.
        """
        return [int(mask[list(self.people.tuned_rows)].sum()) for mask in self._masks]

    @cached_property
    def _judged(self) -> pl.DataFrame:
        return self.arms.rows_for(self.metric)

    @cached_property
    def _masks(self) -> list[Mask]:
        is_compared = self.rows["left_out"].is_null()
        return [(is_compared & (self.rows["side"] == side)).to_numpy() for side in (False, True)]

    @cached_property
    def _sides(self) -> list[RatedSide]:
        units = numbered(self.rows["unit"])
        return [
            RatedSide(
                predictions=self.rows["value"].to_numpy()[mask],
                ratings=self.people.values[mask],
                chances=self.people.chances[mask],
                weights=self._weights(place),
                units=units[mask],
                ends=self.people.ends,
                uses_predictions=not self._tuned[place],
            )
            for place, mask in enumerate(self._masks)
        ]

    @cached_property
    def _difference(self) -> CorrectedDifference:
        old, new = self._sides
        is_rate = self.people.ends == (0, 1)
        return CorrectedDifference(old=old, new=new, is_rate=is_rate, is_paired=self.arms.is_paired)

    def _weights(self, place: int, by_row: bool = False) -> Floats:
        """Each task or caller counts once unless `by_row`, and both sides get their common mix."""
        rows = self.rows.filter(pl.col("left_out").is_null())
        share = pl.col("share")
        rows = rows.with_columns(
            share=pl.lit(1.0) if by_row else 1 / pl.len().over("side", "stratum", "unit")
        )
        weight = share / share.sum().over("side", "stratum") * share.sum().over("stratum") / share.sum()
        return rows.with_columns(weight=weight).filter(side=bool(place))["weight"].to_numpy()


def advice(more: tuple[int, int] | None, is_first_sample: bool) -> str:
    if not more:
        return (
            "Rating every conversation would not settle it as things stand, so it needs more conversations."
        )
    amounts = f"{more[0]:,} more random ratings of the baseline and {more[1]:,} of the candidate"
    if is_first_sample:
        return f"Start with {amounts}."
    return f"About {amounts} would settle it, if the difference stays as it is."


def _lack(side: RatedSide, name: str) -> str | None:
    if side.rated < LEAST_RATED:
        return f"the {name} has {side.rated} of the {LEAST_RATED} random ratings that it needs at the least"
    if (beyond := (side.chances == 0).mean()) > MOST_UNEXPLAINED:
        return f"no random draw could reach {beyond:.0%} of the {name}"
    if side.effective_n < LEAST_RATED - 1e-9:
        return f"the {name}'s ratings rest on too few tasks or callers, or weigh too unevenly"
    return None


def _first_sample(side: RatedSide) -> int:
    """Returns how many to draw where the ratings are too few to tell what would settle it."""
    if len(np.unique(side.units)) < LEAST_RATED:
        return 0
    wanted = _FIRST_SAMPLE - side.rated if side.rated < LEAST_RATED else _FIRST_SAMPLE
    return min(wanted, len(side.ratings) - side.rated)

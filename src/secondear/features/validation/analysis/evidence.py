"""The figures that a verdict rests on, for one judge on one set of items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondear.records.estimate import Estimate
from secondear.records.ratings import Scale
from secondear.stats import intervals
from secondear.stats.arrays import TIE, Floats, Mask
from secondear.stats.bootstrap import Bootstrap, Draws, Means
from secondear.stats.panel import LEAST_SHARED, LikeForLike, RatingPanel
from secondear.stats.ranks import Spearman

CORRELATION = (-1.0, 1.0)
SHARE = (0.0, 1.0)
OTHER_SCALE = "the judge and the people use different scales; calibrate first"
NO_ITEMS = "no item has both a judge's score and a person's"
NO_PANEL = "no item has the judge's score and ratings by two people"
NO_SPREAD = "the scores do not vary"


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    panel: RatingPanel
    scale: Scale
    scores: Floats  # the judge's, for each of the panel's items
    held_out: Floats
    asked: Mask
    same_scale: bool
    bootstrap: Bootstrap

    @cached_property
    def judged(self) -> Mask:
        return ~np.isnan(self.scores)

    @cached_property
    def with_panel(self) -> Mask:
        """The judged items that two or more people rated."""
        return self.judged & (self.panel.sizes > 1)

    @property
    def n_items(self) -> int:
        return int(self.judged.sum())

    @property
    def n_panel_items(self) -> int:
        return int(self.with_panel.sum())

    @property
    def n_panel_clusters(self) -> int:
        return len(np.unique(self.bootstrap.cluster_of_item[self.with_panel]))

    @cached_property
    def coverage(self) -> Estimate:
        """The share of the rated items that the judge scored, of those that were put to it."""
        if not self.asked.any():
            return Estimate(reason="no rated item was put to a judge")
        clusters = self.bootstrap.cluster_of_item[self.asked]
        return intervals.clustered_share(self.judged[self.asked], clusters, unit=self.bootstrap.unit)

    @cached_property
    def majority(self) -> Floats:
        """On pass/fail, 1 where most people passed an item, -1 where most failed it, and 0 for a tie."""
        return np.sign(self.panel.means - (self.scale.low + self.scale.high) / 2)

    @cached_property
    def rank(self) -> Draws:
        item = np.flatnonzero(self.judged)
        return self.bootstrap(Spearman(item, self.scores[item], self.panel.means[item], self.panel.items))[0]

    @cached_property
    def against_others(self) -> list[Draws]:
        """The judge's correlation with the other people's mean, and a person's."""
        return self.bootstrap(LikeForLike(self.panel, self.scores))

    @cached_property
    def gap(self) -> Draws:
        judge, person = self.against_others
        return judge - person

    @property
    def comparison(self) -> str:
        judge, person = (draws.value for draws in self.against_others)
        return (
            f"Its rank correlation with the other raters is {judge:z.2f}, where a person's is {person:z.2f}."
        )

    @cached_property
    def errors(self) -> Floats:
        return self.held_out - self.panel.means

    @cached_property
    def bias(self) -> Draws:
        return self.mean_of(self.errors, self.judged)

    @cached_property
    def within_one(self) -> Draws:
        return self.mean_of(self.is_near(self.errors), self.judged)

    def is_near(self, errors: Floats) -> Mask:
        return np.abs(errors) <= self.scale.point + 10 * TIE

    def mean_of(self, values: Floats | Mask, items: Mask) -> Draws:
        return self.bootstrap(Means(np.flatnonzero(items), values[items].astype(float), self.panel.items))[0]

    def rank_estimate(self) -> Estimate:
        if self.n_items < LEAST_SHARED:
            return Estimate(reason=f"a correlation needs {LEAST_SHARED} items" if self.n_items else NO_ITEMS)
        return self.rank.estimate(self.n_items, CORRELATION, NO_SPREAD)

    def panel_estimate(self, draws: Draws, ends: tuple[float, float] = CORRELATION) -> Estimate:
        why_not = f"no person gave differing ratings to {LEAST_SHARED} items on which the others differ too"
        return draws.estimate(self.n_panel_items, ends, why_not if self.n_panel_items else NO_PANEL)

    def level_estimate(self, draws: Draws, ends: tuple[float, float]) -> Estimate:
        """Estimates a figure that compares the scores themselves, and so needs both on one scale."""
        return (
            draws.estimate(self.n_items, ends, NO_ITEMS) if self.same_scale else Estimate(reason=OTHER_SCALE)
        )

    def recall(self, side: int) -> Estimate:
        """Of the items that most people passed (1) or failed (-1), the share where the judge did too."""
        if not self.scale.pass_fail:
            return Estimate(reason="the scale is not pass/fail")
        items = self.judged & (self.majority == side)
        draws = self.mean_of(self.held_out == (self.scale.high if side > 0 else self.scale.low), items)
        return draws.estimate(int(items.sum()), SHARE, f"people {'passed' if side > 0 else 'failed'} no item")

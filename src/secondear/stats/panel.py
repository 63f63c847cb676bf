"""People's ratings of items on one dimension, and how far the people agree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondear.stats.arrays import TIE_DECIMALS, Floats, Indexes, Mask, codes, ratio, summing
from secondear.stats.ranks import Spearman

LEAST_SHARED = 3  # a correlation on two items is always 1 or -1
_MOST_PAIRED_RATINGS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class RatingPanel:
    """One rating at most for each item and person, in that order. Every item has a rating."""

    item: Indexes
    person: Indexes
    value: Floats
    people: int

    @cached_property
    def sizes(self) -> Indexes:
        return np.bincount(self.item)

    @property
    def items(self) -> int:
        return len(self.sizes)

    @cached_property
    def means(self) -> Floats:
        return (self._sums / self.sizes).round(TIE_DECIMALS)

    @cached_property
    def others(self) -> Floats:
        """For each rating, the mean of the other people's; NaN where there are none."""
        return ratio(self._sums[self.item] - self.value, (self.sizes[self.item] - 1).astype(float)).round(
            TIE_DECIMALS
        )

    def of(self, items: Mask) -> "RatingPanel":
        kept = items[self.item]
        return RatingPanel(
            item=codes(self.item[kept]), person=self.person[kept], value=self.value[kept], people=self.people
        )

    def comparable(self, items: Mask) -> Mask:
        """The ratings of these items that have others beside them, by people with enough of those."""
        rows = (items & (self.sizes > 1))[self.item]
        return rows & (np.bincount(self.person[rows], minlength=self.people) >= LEAST_SHARED)[self.person]

    def against_others(self, rows: Mask, values: Floats) -> Spearman:
        """For each person, the correlation of `values` with the other people's mean."""
        return Spearman(
            self.item[rows], values[rows], self.others[rows], self.items, self.person[rows], self.people
        )

    @cached_property
    def _sums(self) -> Floats:
        return np.bincount(self.item, self.value).astype(float)


class LikeForLike:
    """The judge's correlation with the other people's mean, and the held-out person's, on the same items.

    Both are averaged over people, weighted by items. People are never pooled: where they differ in
    severity, that would lower the bar.
    """

    def __init__(self, panel: RatingPanel, judge: Floats) -> None:
        rows = panel.comparable(~np.isnan(judge))
        self._judge = panel.against_others(rows, judge[panel.item])
        self._person = panel.against_others(rows, panel.value)
        self._sizes = summing(panel.person[rows], panel.item[rows], (panel.people, panel.items))
        self.cells = self._judge.cells

    def __call__(self, weights: Floats) -> Floats:
        person = self._person(weights)
        sizes = (self._sizes @ weights) * ~np.isnan(person)
        # A judge that gives all of a person's items one score has ranked nothing: it counts as 0.
        sums = [np.nansum(rho * sizes, axis=0) for rho in (self._judge(weights), person)]
        return ratio(np.array(sums), sizes.sum(axis=0))


class Pairwise:
    """The mean over pairs of people of their correlation on the items that they share."""

    def __init__(self, panel: RatingPanel, seed: int) -> None:
        rows = np.arange(len(panel.item))
        share = np.sqrt(_MOST_PAIRED_RATINGS / max(1, (panel.sizes * (panel.sizes - 1) / 2).sum()))
        self.people = min(panel.people, max(LEAST_SHARED, int(share * panel.people)))
        if self.people < panel.people:  # pairs grow with the square of the panel
            rows = rows[np.random.default_rng(seed).permutation(panel.people)[panel.person] < self.people]
        first, second = (rows[side] for side in _pairs_within(panel.item[rows]))
        pair = codes(panel.person[first] * panel.people + panel.person[second])
        enough = np.bincount(pair)[pair] >= LEAST_SHARED
        first = first[enough]
        second = second[enough]
        pair = codes(pair[enough])
        item = panel.item[first]
        pairs = int(pair.max(initial=0)) + 1
        self._pairs = Spearman(item, panel.value[first], panel.value[second], panel.items, pair, pairs)
        self.n = len(np.unique(item))
        self.cells = self._pairs.cells

    def __call__(self, weights: Floats) -> Floats:
        rho = self._pairs(weights)
        return ratio(np.nansum(rho, axis=0, keepdims=True), (~np.isnan(rho)).sum(axis=0))


def _pairs_within(item: Indexes) -> tuple[Indexes, Indexes]:
    """Every two places in an ordered array that hold the same item."""
    places = np.arange(len(item))
    later = np.searchsorted(item, item, side="right") - places - 1
    first = np.repeat(places, later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)

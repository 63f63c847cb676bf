"""Agreement between pairs of whole points, corrected for chance."""

import numpy as np

from secondear.stats.arrays import TIE, Floats, Indexes, ratio, summing


class Kappas:
    """Cohen's kappa (1960), its quadratically weighted form (1968), and Gwet's AC2 (2008) with those weights.

    `first` and `second` count from 0 on a scale of `points` points.
    """

    def __init__(self, item: Indexes, first: Indexes, second: Indexes, items: int, points: int) -> None:
        scale = np.arange(points)
        self._credit = 1 - (np.subtract.outer(scale, scale) / (points - 1)) ** 2
        self._first, self._second = (summing(given, item, (points, items)) for given in (first, second))
        self._same = np.bincount(item, first == second, items)
        self._near = np.bincount(item, self._credit[first, second], items)
        self.cells = points

    def __call__(self, weights: Floats) -> Floats:
        first, second = self._first @ weights, self._second @ weights
        pairs = first.sum(axis=0)
        points = len(first)
        first = ratio(first, pairs)
        second = ratio(second, pairs)
        same = ratio(self._same @ weights, pairs)
        near = ratio(self._near @ weights, pairs)
        shares = (first + second) / 2
        variety = (shares * (1 - shares)).sum(axis=0)
        chances = (
            (first * second).sum(axis=0),
            (first * (self._credit @ second)).sum(axis=0),
            variety * self._credit.sum() / (points * (points - 1)),
        )
        seen = (same, near, near)
        figures = [ratio(got - chance, 1 - chance) for got, chance in zip(seen, chances, strict=True)]
        return np.where(variety > TIE, figures, np.nan)  # one answer from everybody proves no agreement

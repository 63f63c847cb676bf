"""Rank statistics of weighted items. Equal scores are counted rather than sorted, which makes them fast."""

import numpy as np

from secondear.stats.arrays import Floats, Indexes, codes, grouping, ratio, summing


def midranks(values: Floats) -> Floats:
    """Ranks from 1, where equal values share their mean rank. scipy.stats takes half a second to import."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[level]
    return ranks


class Spearman:
    """Spearman's correlation of x and y within each group, with midranks for ties."""

    def __init__(
        self, item: Indexes, x: Floats, y: Floats, items: int, group: Indexes | None = None, groups: int = 1
    ) -> None:
        group = np.zeros_like(item) if group is None else group
        self._x = _Levels(x, group, groups)
        self._y = _Levels(y, group, groups)
        patterns, pattern = np.unique(self._x.level * self._y.count + self._y.level, return_inverse=True)
        x_level, self._y_level = np.divmod(patterns, max(1, self._y.count))
        self.cells = len(patterns)
        self._patterns = summing(pattern, item, (self.cells, items))
        self._by_x = grouping(x_level, self._x.count)
        self._by_y = grouping(self._y_level, self._y.count)

    def __call__(self, weights: Floats) -> Floats:
        counts = self._patterns @ weights
        x_ranks, x_spread = self._x.ranks(self._by_x @ counts)
        y_ranks, y_spread = self._y.ranks(self._by_y @ counts)
        counts *= y_ranks[self._y_level]
        x_ranks *= self._by_x @ counts
        return ratio(self._x.by_group @ x_ranks, np.sqrt(x_spread * y_spread)).clip(-1, 1)


class OrdinalAlpha:
    """Krippendorff's alpha (2011, "Computing Krippendorff's alpha-reliability").

    His ordinal distance is the distance between midranks, so this is the interval alpha of those.
    """

    def __init__(self, item: Indexes, values: Floats, items: int) -> None:
        ratings = np.bincount(item, minlength=items)
        pairable = ratings[item] > 1
        item = item[pairable]
        values = values[pairable]
        self._levels = levels = _Levels(values, np.zeros_like(item), 1)
        shape = (levels.count, items)
        self._per_pair = 1 / np.maximum(ratings - 1, 1)
        self._counts = summing(levels.level, item, shape)
        self._pair_counts = summing(levels.level, item, shape, (ratings * self._per_pair)[item])
        self._by_item = self._counts.T.tocsr()
        self.n = int((ratings > 1).sum())
        self.cells = levels.count

    def __call__(self, weights: Floats) -> Floats:
        counts = self._counts @ weights
        ranks, spread = self._levels.ranks(counts)
        squares = ((self._pair_counts @ weights) * ranks**2).sum(axis=0)
        within = squares - self._per_pair @ (weights * (self._by_item @ ranks) ** 2)
        total = counts.sum(axis=0)
        return np.minimum(1, 1 - ratio(within * (total - 1), spread * total))


class _Levels:
    """The distinct values within each group, in order."""

    def __init__(self, values: Floats, group: Indexes, groups: int) -> None:
        stride = max(1, len(values))
        levels, self.level = np.unique(group * stride + codes(values), return_inverse=True)
        self.count = len(levels)
        self._group = levels // stride
        self.by_group = grouping(self._group, groups)

    def ranks(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each level's midrank less its group's mean rank, and each group's sum of squares of those."""
        sizes = self.by_group @ counts
        ranks = counts.cumsum(axis=0)
        ranks -= counts / 2
        ranks -= (sizes.cumsum(axis=0) - sizes / 2)[self._group]
        return ranks, self.by_group @ (counts * ranks * ranks)

"""One set of resamples for many figures.

A resample is a column of weights: how often each item was drawn. So no data is copied or sorted again,
and figures from the same Bootstrap can be subtracted draw by draw.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from secondear.records.estimate import Estimate
from secondear.stats.arrays import TIE, Floats, Indexes, ratio, summing
from secondear.stats.intervals import LEAST_CLUSTERS

_LEAST_FOR_PERCENTILES = 1000
_MOST_UNDEFINED = 0.1
_CELLS_IN_CACHE = 1 << 16
_NARROWEST = 8


class Statistic(Protocol):
    cells: int  # about how many numbers it works on for one resample

    def __call__(self, weights: Floats) -> Floats:
        """Items by resamples in, figures by resamples out. NaN where a figure is not defined."""


@dataclass(frozen=True)
class Draws:
    """A figure on the data as they are, and then on each resample."""

    values: Floats
    clusters: int
    unit: str = "item"

    @property
    def value(self) -> float:
        return float(self.values[0])

    def __sub__(self, other: Self) -> "Draws":
        return Draws(self.values - other.values, self.clusters, self.unit)

    def bounds(self, tail: float) -> tuple[float, float] | None:
        """The limits with this share beyond each."""
        draws = self.values[1:][~np.isnan(self.values[1:])]
        if self.clusters < LEAST_CLUSTERS or len(draws) < (1 - _MOST_UNDEFINED) * (len(self.values) - 1):
            return None
        spread = float(draws.std())
        bias = float(draws.mean()) - self.value
        if not self._by_percentiles:
            reach = float(-ndtri(tail)) * spread
            return self.value - reach, self.value + reach
        # An average of many correlations, each on a few items, shrinks in every resample. Such a
        # bias is taken out, unless it is negligible beside the spread.
        correction = bias if abs(bias) > spread / 4 else 0.0
        low, high = (np.quantile(draws, (tail, 1 - tail)) - correction).tolist()
        return min(low, self.value), max(high, self.value)

    def estimate(self, n: int, ends: tuple[float, float], undefined: str) -> Estimate:
        """`ends` are the least and the most that the figure can be; `undefined` says why it might be NaN."""
        value = self.value
        if np.isnan(value):
            return Estimate(reason=undefined)
        if not (bounds := self.bounds(0.025)):
            return Estimate(value=value, n=n, reason="too few differing items for an interval")
        method = f"{'percentile' if self._by_percentiles else 'normal'} bootstrap by {self.unit}"
        if bounds[1] - bounds[0] < TIE:
            # No item differed, yet this share of the unseen ones could, by any amount.
            unseen = 1 - 0.025 ** (1 / min(n, self.clusters))
            bounds = value + unseen * (ends[0] - value), value + unseen * (ends[1] - value)
            method = "exact bound on the share of items that could differ"
        low, high = min(value, max(bounds[0], ends[0])), max(value, min(bounds[1], ends[1]))
        return Estimate(value=value, low=low, high=high, n=n, method=method)

    @property
    def _by_percentiles(self) -> bool:
        return len(self.values) > _LEAST_FOR_PERCENTILES


@dataclass(frozen=True)
class Bootstrap:
    cluster_of_item: Indexes  # numbered from 0, with no gaps
    resamples: int
    seed: int
    unit: str = "item"

    @property
    def clusters(self) -> int:
        return int(self.cluster_of_item.max(initial=-1)) + 1

    def __call__(self, statistic: Statistic) -> list[Draws]:
        clusters = self.clusters
        counts = _counts(clusters, self.resamples, self.seed)
        width = max(_NARROWEST, _CELLS_IN_CACHE // max(1, statistic.cells, len(self.cluster_of_item)))
        figures = [
            statistic(counts[self.cluster_of_item, start : start + width].astype(float))
            for start in range(0, self.resamples + 1, width)
        ]
        return [Draws(values, clusters, self.unit) for values in np.concatenate(figures, axis=1)]


class Means:
    """The mean of `values` in each group. Each value belongs to an item."""

    def __init__(
        self, item: Indexes, values: Floats, items: int, group: Indexes | None = None, groups: int = 1
    ) -> None:
        group = np.zeros_like(item) if group is None else group
        self._sums = summing(group, item, (groups, items), values.astype(float))
        self._counts = summing(group, item, (groups, items))
        self.cells = groups

    def __call__(self, weights: Floats) -> Floats:
        return ratio(self._sums @ weights, self._counts @ weights)


@lru_cache(maxsize=4)
def _counts(clusters: int, resamples: int, seed: int) -> NDArray[np.uint8]:
    """How often each cluster is drawn in each resample, after a first column of ones."""
    random = np.random.default_rng(seed)
    counts = np.ones((resamples + 1, clusters), np.uint8)
    step = max(1, _CELLS_IN_CACHE // max(1, clusters))
    for start in range(1, resamples + 1 if clusters else 0, step):
        block = counts[start : start + step]
        picks = random.integers(clusters, size=block.shape) + clusters * np.arange(len(block))[:, None]
        block[:] = np.bincount(picks.ravel(), minlength=block.size).reshape(block.shape)
    return np.ascontiguousarray(counts.T)

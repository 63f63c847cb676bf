"""A running mean in which each value stands for 1 over its chance of having been drawn (Hájek, 1971)."""

from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats
from secondear.stats.intervals import t_quantile, wilson


@dataclass
class Tally:
    n: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0] * 5)  # of w, wv, w², w²v and w²v²

    def add(self, values: Floats, chances: Floats) -> None:
        w = 1 / chances
        v = values
        self.n += len(values)
        self.sums = (self.sums + np.array([w, w * v, w**2, w**2 * v, (w * v) ** 2]).sum(axis=1)).tolist()

    def estimate(self, is_rate: bool) -> Estimate:
        w, wv, w2, w2v, w2v2 = self.sums
        mean = wv / w
        effective_n = w**2 / w2  # worth so many equal draws (Kish, 1965)
        is_weighted = effective_n < self.n * (1 - 1e-9)
        variance = (w2v2 - 2 * mean * w2v + mean**2 * w2) / w**2
        if is_rate:
            method = "Wilson"
            low, high = wilson(mean, effective_n)
        elif effective_n < 3 or variance <= 1e-12 * mean**2:
            return Estimate(value=mean, n=self.n, reason="too few differing values")
        else:
            reach = t_quantile(effective_n - 1) * sqrt(variance * effective_n / (effective_n - 1))
            method = "t interval"
            low = mean - reach
            high = mean + reach
        if is_weighted:
            method += ", weighted by the chance of being drawn"
        return Estimate(value=mean, low=min(low, mean), high=max(high, mean), n=self.n, method=method)

"""A running mean in which each value stands for 1 over its chance of having been drawn (Hájek, 1971)."""

from dataclasses import dataclass, field
from math import sqrt

import numpy as np
from scipy.special import stdtrit

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats
from secondear.stats.intervals import wilson


@dataclass
class Tally:
    n: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0] * 5)  # of w, wv, w², w²v and w²v²

    def add(self, values: Floats, chances: Floats) -> None:
        w, v = 1 / chances, values
        self.n += len(values)
        self.sums = (self.sums + np.array([w, w * v, w**2, w**2 * v, (w * v) ** 2]).sum(axis=1)).tolist()

    def estimate(self, is_rate: bool) -> Estimate:
        weight, total, squares, by_value, by_square = self.sums
        mean, worth = total / weight, weight**2 / squares  # so many equal draws (Kish, 1965)
        weighted = ", weighted by the chance of being drawn" * (worth < self.n * (1 - 1e-9))
        variance = (by_square - 2 * mean * by_value + mean**2 * squares) / weight**2
        if is_rate:
            low, high = wilson(mean, worth)
            return Estimate(
                value=mean, low=min(low, mean), high=max(high, mean), n=self.n, method=f"Wilson{weighted}"
            )
        if worth < 3 or variance <= 1e-12 * mean**2:
            return Estimate(value=mean, n=self.n, reason="too few differing values")
        reach = float(stdtrit(worth - 1, 0.975)) * sqrt(variance * worth / (worth - 1))
        return Estimate(
            value=mean, low=mean - reach, high=mean + reach, n=self.n, method=f"t interval{weighted}"
        )

"""The difference of two shares, by Newcombe's score method (1998, Stat Med 17:873 and 17:2635)."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Mask
from secondear.stats.intervals import wilson


@dataclass(frozen=True)
class Share:
    value: float
    n: float  # smaller than the count of trials, where those are clustered


def difference(first: Share, second: Share, n: int, correlation: float | None = None) -> Estimate:
    """First minus second. `correlation` is given where both are of the same items."""
    first_low, first_high = wilson(first.value, first.n)
    second_low, second_high = wilson(second.value, second.n)

    def reach(first_reach: float, second_reach: float) -> float:
        return sqrt(
            max(0, first_reach**2 - 2 * (correlation or 0) * first_reach * second_reach + second_reach**2)
        )

    value = first.value - second.value
    return Estimate(
        value=value,
        low=value - reach(first.value - first_low, second_high - second.value),
        high=value + reach(first_high - first.value, second.value - second_low),
        n=n,
        method="Newcombe" if correlation is None else "Newcombe, paired",
    )


def paired_correlation(first: Mask, second: Mask) -> float:
    """Phi, with Newcombe's correction for continuity."""
    n = len(first)
    both = int(np.sum(first & second))
    ones = int(first.sum())
    others = int(second.sum())
    excess = n * both - ones * others
    spread = ones * (n - ones) * others * (n - others)
    return (max(excess - n / 2, 0) if excess > 0 else excess) / sqrt(spread) if spread else 0.0

"""Upper tails of counts. scipy.stats has these too, but takes half a second to import."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaln

from secondear.stats.arrays import Floats, Indexes


def binomial_above(count: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> Floats:
    """Returns the chance of more than `count` successes."""
    counts = np.asarray(count, dtype=np.float64)
    rest = np.asarray(trials) - counts
    inside = betainc(np.maximum(counts + 1, 1), np.maximum(rest, 1), rate)
    return np.where(counts < 0, 1.0, np.where(rest <= 0, 0.0, inside))


def binomial_critical_count(chance: float, trials: Floats, rate: Floats) -> Floats:
    """Returns the least count that is exceeded with at most this chance, by bisection."""
    low = np.zeros(len(trials))
    high = trials.astype(np.float64)
    while (low < high).any():
        middle = (low + high) // 2
        is_enough = binomial_above(middle, trials, rate) <= chance
        high = np.where(is_enough, middle, high)
        low = np.where(is_enough, low, middle + 1)
    return low


def hypergeometric_above(count: int, population: int, marked: int, drawn: int) -> float:
    """Returns the chance that more than `count` of those drawn are marked."""
    counts = np.arange(max(count + 1, 0, drawn + marked - population), min(marked, drawn) + 1)
    ways = log_choose(marked, counts) + log_choose(population - marked, drawn - counts)
    return float(np.exp(ways - log_choose(population, drawn)).sum())


def log_choose(n: int, k: Indexes | int) -> Floats:
    """Returns the log of the binomial coefficient."""
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))

"""The difference between two arms, on independent units, with intervals that hold on few of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes, codes
from secondear.stats.intervals import LEAST_CLUSTERS, t_quantile, values_needed

ALPHA = 0.05  # the error rate of a 95% interval
_RESAMPLES = 1000


@dataclass(frozen=True)
class Arm:
    values: Floats
    strata: Indexes
    units: Indexes | None = None  # where several values belong to one


def paired_difference(
    differences: Floats, is_rate: bool, least_step: float, alpha: float = ALPHA
) -> Estimate:
    """Pseudo-units that differ each way keep a few alike units from looking certain.

    For rates they are two of +1 and two of -1, under a normal interval. Otherwise they are one each way,
    as far out as the largest difference seen or `least_step`, under a t interval.
    """
    step = max(least_step, float(np.abs(differences).max()))
    padded = np.concatenate([differences, [1, 1, -1, -1] if is_rate else [step, -step]])
    quantile = z_at(alpha) if is_rate else t_quantile(len(differences) - 1, alpha)
    reach = quantile * padded.std(ddof=1) / np.sqrt(len(padded))
    centre = padded.mean() if is_rate else differences.mean()
    return _estimate(differences.mean(), centre, reach, len(differences), "paired by task, with pseudo-tasks")


def unpaired_difference(
    first: Arm, second: Arm, is_rate: bool, least_step: float, alpha: float = ALPHA
) -> Estimate:
    """First minus second, each weighted to their common mix of strata. For rates, Agresti-Caffo."""
    both = np.concatenate([first.values, second.values])
    ends = (0, 1) if is_rate else (both.min(), max(both.max(), both.min() + least_step))
    value = centre = variance = 0.0
    for arm, weights, sign in zip((first, second), mix_weights(first, second), (1, -1), strict=True):
        n = len(arm.values)
        mean = float(weights @ arm.values)
        sizes = np.bincount(arm.strata)[arm.strata]
        stratum_mean = np.bincount(arm.strata, arm.values)[arm.strata] / sizes
        residuals = np.where(
            sizes > 1,
            (arm.values - stratum_mean) * np.sqrt(sizes / np.maximum(1, sizes - 1)),
            arm.values - mean,
        )
        padded = (n * mean + sum(ends)) / (n + 2)
        squares = np.square(n * weights * residuals).sum() + sum((end - padded) ** 2 for end in ends)
        variance += squares / (n + 2 if is_rate else n) ** 2
        value = value + sign * mean
        centre = centre + sign * (padded if is_rate else mean)
    fewest = min(len(first.values), len(second.values))
    reach = (z_at(alpha) if is_rate else t_quantile(fewest - 1, alpha)) * np.sqrt(variance)
    return _estimate(value, centre, reach, len(both), "unpaired, with pseudo-units")


def percentile_difference(
    first: Arm, second: Arm, percent: float, seed: int, alpha: float = ALPHA
) -> Estimate:
    """Returns the difference in a percentile of the pooled values, bootstrapped by unit."""
    random = np.random.default_rng(seed)
    needed = values_needed(percent)
    arms = zip((first, second), mix_weights(first, second), strict=True)
    draws, units = zip(*(_percentile_draws(*arm, percent, random) for arm in arms), strict=True)
    n = sum(units)
    value, *resampled = (draws[0] - draws[1]).tolist()
    if min(units) < LEAST_CLUSTERS or min(len(first.values), len(second.values)) < needed:
        return Estimate(
            value=value, n=n, reason=f"each side needs {needed} values from {LEAST_CLUSTERS} conversations"
        )
    low, high = np.percentile(resampled, (2.5, 97.5)).tolist()
    if alpha != ALPHA:  # the resamples are too few to show far tails, so the 95% interval is stretched
        stretch = z_at(alpha) / z_at(ALPHA)
        low = value + stretch * (low - value)
        high = value + stretch * (high - value)
    return Estimate(
        value=value, low=min(low, value), high=max(high, value), n=n, method="bootstrap by conversation"
    )


def mix_weights(first: Arm, second: Arm) -> tuple[Floats, Floats]:
    """Returns weights that give both arms their common mix of strata.

    Each arm's weights sum to 1. Both arms must have every stratum.
    """
    first_sizes = np.bincount(first.strata)
    second_sizes = np.bincount(second.strata)
    shares = (first_sizes + second_sizes) / (first_sizes + second_sizes).sum()
    first_weights = shares[first.strata] / first_sizes[first.strata]
    second_weights = shares[second.strata] / second_sizes[second.strata]
    return first_weights, second_weights


def z_at(alpha: float) -> float:
    """Returns the normal quantile for a two-sided interval with this error rate."""
    return float(ndtri(1 - alpha / 2))


def _percentile_draws(
    arm: Arm, weights: Floats, percent: float, random: np.random.Generator
) -> tuple[Floats, int]:
    """The weighted percentile as it is and then in each resample, and the number of units."""
    order = np.argsort(arm.values)
    units = codes(order if arm.units is None else arm.units[order])
    count = int(units.max()) + 1
    weights = weights[order]
    places = []
    for draw in range(_RESAMPLES + 1):
        drawn = np.bincount(random.integers(count, size=count), minlength=count) if draw else np.ones(count)
        below = (weights * drawn[units]).cumsum()
        places.append(np.searchsorted(below, below[-1] * percent / 100 - 1e-12))
    return arm.values[order][places], count


def _estimate(value: float, centre: float, reach: float, n: int, method: str) -> Estimate:
    return Estimate(
        value=float(value),
        low=float(min(value, centre - reach)),
        high=float(max(value, centre + reach)),
        n=n,
        method=method,
    )

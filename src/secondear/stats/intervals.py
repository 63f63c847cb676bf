"""95% intervals for shares, means and percentiles."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes, Mask, codes

Z = 1.959963984540054
LEAST_CLUSTERS = 5  # a bootstrap over fewer gives no interval
_RESAMPLES = 1000
_CELLS_AT_ONCE = 1 << 21


def t_quantile(freedom: float, alpha: float = 0.05) -> float:
    """Returns Student's t quantile for a two-sided interval. It replaces Z when the spread is estimated."""
    return float(stdtrit(max(1, freedom), 1 - alpha / 2))


def values_needed(percent: float) -> int:
    """Returns how many values a percentile's interval needs.

    With fewer, the true percentile lies beyond the most extreme value seen over 2.5% of the time.
    """
    return int(np.ceil(np.log(0.025) / np.log(max(percent, 100 - percent) / 100)))


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson (1927), JASA 22:209."""
    centre = share + Z**2 / (2 * n)
    reach = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    low, high = (float(end / (1 + Z**2 / n)) for end in (centre - reach, centre + reach))
    return max(0.0, low), min(1.0, high)


def share_of(hits: int, n: int) -> Estimate:
    """Returns the share of `n` independent items that are hits, with its Wilson interval."""
    if not n:
        return Estimate(reason="nothing to count")
    low, high = wilson(hits / n, n)
    return Estimate(value=hits / n, low=min(low, hits / n), high=max(high, hits / n), n=n, method="Wilson")


def share(hits: Floats, trials: Floats | None = None, *, unit: str = "conversation") -> Estimate:
    """Hits over trials, given by cluster. Where clusters differ, n shrinks by the design effect."""
    trials = np.ones_like(hits) if trials is None else trials
    hits = hits[trials > 0]
    trials = trials[trials > 0]
    n = int(trials.sum())
    clusters = len(trials)
    if not n:
        return Estimate(reason="nothing to count")
    value = float(hits.sum() / n)
    low, high = wilson(value, effective_n(hits, trials))
    method = "Wilson" if clusters == n else f"Wilson, clustered by {unit}"
    return Estimate(value=value, low=min(low, value), high=max(high, value), n=n, method=method)


def clustered_share(hits: Floats | Mask, clusters: Indexes, *, unit: str = "conversation") -> Estimate:
    """Returns the share of hits, from each trial's outcome and the number of its cluster."""
    return share(np.bincount(clusters, hits).astype(float), np.bincount(clusters).astype(float), unit=unit)


def effective_n(hits: Floats, trials: Floats) -> float:
    """Returns how many independent trials these clusters are worth.

    Where that cannot be told, each cluster counts as one.
    """
    n = float(trials.sum())
    clusters = len(trials)
    value = float(hits.sum() / n)
    if not (0 < value < 1 and 1 < clusters < n):
        return clusters
    variance = float(np.square(hits - value * trials).sum()) / n**2 * clusters / (clusters - 1)
    return min(n, value * (1 - value) / variance) if variance else n


def mean(values: Floats, least: float | None = None, most: float | None = None) -> Estimate:
    """Returns the mean with a t interval, which is kept within the scale's ends if it has any."""
    n = len(values)
    if not n:
        return Estimate(reason="no values")
    value = float(values.mean())
    if n < 3 or np.ptp(values) == 0:
        return Estimate(value=value, n=n, reason="too few values" if n < 3 else "all values are equal")
    reach = float(t_quantile(n - 1) * values.std(ddof=1) / np.sqrt(n))
    low, high = np.clip([value - reach, value + reach], least, most).tolist()
    return Estimate(value=value, low=low, high=high, n=n, method="t interval")


def percentiles(
    values: Floats, clusters: Indexes, percents: Sequence[float], seed: int = 0
) -> list[Estimate]:
    """Percentiles of the pooled values, with a bootstrap that resamples whole clusters."""
    n = len(values)
    if not n:
        return [Estimate(reason="no values") for _ in percents]
    order = np.argsort(values, kind="stable")
    values = values[order]
    clusters = codes(clusters[order])
    count = int(clusters.max()) + 1
    draws = _resampled(values, clusters, count, percents, seed) if count >= LEAST_CLUSTERS else None
    estimates = []
    for index, percent in enumerate(percents):
        value = float(np.percentile(values, percent))
        needed = values_needed(percent)
        if draws is None or n < needed:
            reason = f"an interval needs {needed} values from {LEAST_CLUSTERS} conversations"
            estimates.append(Estimate(value=value, n=n, reason=reason))
        else:
            low, high = np.percentile(draws[index], (2.5, 97.5)).tolist()
            method = "bootstrap by conversation"
            estimates.append(
                Estimate(value=value, low=min(low, value), high=max(high, value), n=n, method=method)
            )
    return estimates


def _resampled(
    ordered: Floats, clusters: Indexes, count: int, percents: Sequence[float], seed: int
) -> Floats:
    random = np.random.default_rng(seed)
    draws = []
    step = max(1, _CELLS_AT_ONCE // len(ordered))
    for done in range(0, _RESAMPLES, step):
        size = min(step, _RESAMPLES - done)
        picks = random.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        weights = np.bincount(picks.ravel(), minlength=size * count).reshape(size, count).astype(np.int32)
        below = weights[:, clusters].cumsum(axis=1, dtype=np.int32)
        draws.append([ordered[(below >= below[:, -1:] * (p / 100)).argmax(axis=1)] for p in percents])
    return np.concatenate(draws, axis=1)

"""How surely a group differs from a reference. Evidence is minus the log of a two-sided p-value."""

import numpy as np
from scipy.special import expit, logsumexp, xlogy

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes, Mask
from secondear.stats.intervals import t_quantile
from secondear.stats.tails import log_choose

_MOST_VALUES = 512
_NEWTON_STEPS = 50
_MOSTLY_WITHIN = 0.75
_UNSEEN = 3.7  # the most events that might be expected where none was seen


def rough_evidence(
    n: Floats, total: Floats, other_n: Floats, other_total: Floats, variance: float | None
) -> Floats:
    """Approximates the evidence for many groups at once, to pick those worth a real test.

    For a rate, `variance` is None.
    """
    size = n + other_n
    mean = (total + other_total) / (n + other_n)
    if variance is not None:
        return np.square(total - n * mean) * size / (2 * variance * n * other_n)

    def fit(hits: Floats, trials: Floats) -> Floats:
        return np.asarray(xlogy(hits, hits / trials) + xlogy(trials - hits, 1 - hits / trials))

    return fit(total, n) + fit(other_total, other_n) - fit(total + other_total, size)


def exact_evidence(n: int, hits: int, other_n: int, other_hits: int) -> float:
    """Fisher's test: twice the nearer tail."""
    size = n + other_n
    events = hits + other_hits
    terms = int(10 * np.sqrt(n)) + 10
    if hits * size >= n * events:
        tail = np.arange(hits, min(n, events, hits + terms) + 1)
    else:
        tail = np.arange(max(0, events - other_n, hits - terms), hits + 1)
    chances = log_choose(n, tail) + log_choose(other_n, events - tail) - log_choose(size, events)
    return max(0.0, -float(logsumexp(chances)) - float(np.log(2)))


def permutation_evidence(group: Floats, other: Floats) -> float:
    """The exponent of the saddlepoint approximation to the permutation test of the group's sum.

    It follows skewed and lumpy values, where a normal tail does not. It equals the log likelihood ratio of a
    logistic regression of membership on the value, which is how it is found.
    """
    if not (len(group) and len(other)):
        return 0.0
    both = np.concatenate([group, other])
    if not (spread := np.ptp(both)):
        return 0.0
    steps = np.rint((both - both.min()) * (_MOST_VALUES / spread)).astype(np.intp)
    counts = np.bincount(steps)
    inside = np.bincount(steps[: len(group)], minlength=len(counts))[counts > 0]
    values = np.flatnonzero(counts)
    counts = counts[counts > 0]
    design = np.stack([np.ones(len(values)), (values - steps.mean()) / steps.std()], axis=1)

    def likelihood(slopes: Floats) -> float:
        odds = design @ slopes
        return float(inside @ odds - counts @ np.logaddexp(0, odds))

    slopes = np.array([np.log(len(group) / len(other)), 0])
    null = best = likelihood(slopes)
    for _ in range(_NEWTON_STEPS):
        shares = expit(design @ slopes)
        curvature = (design.T * counts * shares * (1 - shares)) @ design + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design.T @ (inside - counts * shares))
        for shrunk in (step / 2**halvings for halvings in range(30)):
            if (improved := likelihood(slopes + shrunk)) > best + 1e-6:
                slopes = slopes + shrunk
                best = improved
                break
        else:
            break
    return best - null


def clustered_evidence(values: Floats, inside: Mask, units: Indexes) -> float:
    """Returns the evidence where rows belong to units.

    It compares within units if most of them have both sides; otherwise each unit counts once on each side.
    """
    sizes = np.bincount(units)
    (n, total), (other_n, other_total) = (
        (np.bincount(units[side], minlength=len(sizes)), np.bincount(units[side], values[side], len(sizes)))
        for side in (inside, ~inside)
    )
    weights = n * other_n / np.maximum(1, sizes)
    if weights.sum() < _MOSTLY_WITHIN * n.sum() * other_n.sum() / len(values):
        return permutation_evidence(total[n > 0] / n[n > 0], other_total[other_n > 0] / other_n[other_n > 0])
    means = (total + other_total) / np.maximum(1, sizes)
    variances = np.bincount(units, np.square(values - means[units])) / np.maximum(1, sizes - 1)
    spread = float(weights @ variances)
    return float((total - n * means).sum() ** 2 / (2 * spread)) if spread > 1e-12 else 0.0


def contrast(
    values: Floats, inside: Mask, clusterings: list[Indexes], is_rate: bool
) -> tuple[Estimate, Estimate]:
    """The ratio and the difference of the means, each with its widest interval over the clusterings."""
    n = int(inside.sum())
    other_n = int((~inside).sum())
    group_mean = float(values[inside].mean())
    other_mean = float(values[~inside].mean())

    def reach(group_scale: float, other_scale: float) -> float:
        parts = np.where(
            inside, (values - group_mean) / (n * group_scale), (other_mean - values) / (other_n * other_scale)
        )
        reaches = [t_quantile(min(n, other_n) - 1) * np.sqrt(parts @ parts)]
        for units in clusterings:
            fewest = min(int(np.count_nonzero(np.bincount(units[side]))) for side in (inside, ~inside))
            spread = np.square(np.bincount(units, parts)).sum() * fewest / max(1, fewest - 1)
            reaches.append(t_quantile(fewest - 1) * np.sqrt(spread))
        # A side on which all agree is not thereby certain.
        alike = [
            _UNSEEN / (size * scale)
            for mean, size, scale in ((group_mean, n, group_scale), (other_mean, other_n, other_scale))
            if is_rate and mean in (0, 1)
        ]
        return float(np.hypot(max(reaches), sum(alike)))

    method = "delta method, clustered" if clusterings else "delta method"
    gap = group_mean - other_mean
    wide = reach(1, 1)
    low, high = gap - wide, gap + wide
    if is_rate:
        low, high = max(low, -1.0), min(high, 1.0)
    difference = Estimate(value=gap, low=low, high=high, n=n, method=method)
    if not other_mean:
        ratio = Estimate(n=n, reason="the other side has none")
    elif values.min() < 0:
        ratio = Estimate(n=n, reason="there are negative values")
    elif group_mean:
        times = group_mean / other_mean
        factor = float(np.exp(min(30, reach(group_mean, other_mean))))
        ratio = Estimate(value=times, low=times / factor, high=times * factor, n=n, method=method)
    elif is_rate:
        ratio = Estimate(value=0, low=0, high=_UNSEEN / n / other_mean, n=n, method=method)
    else:
        ratio = Estimate(value=0, n=n, reason="every value is zero")
    return ratio, difference


def held_fixed(values: Floats, inside: Indexes, strata: Indexes) -> tuple[float, float] | None:
    """The difference within strata, with Mantel and Haenszel's weights, and its standard error."""
    size = np.bincount(strata)
    total = np.bincount(strata, values)
    n = np.bincount(strata[inside], minlength=len(size))
    group_total = np.bincount(strata[inside], values[inside], len(size))
    if not (weight := float((n * (size - n) / size.clip(1)).sum())):
        return None
    explained = (group_total**2 / n.clip(1) + (total - group_total) ** 2 / (size - n).clip(1)).sum()
    freedom = max(1, len(values) - 2 * int(np.count_nonzero(size)))
    variance = max(0.0, float(values @ values - explained)) / freedom
    return float((group_total - n * total / size.clip(1)).sum()) / weight, float(np.sqrt(variance / weight))

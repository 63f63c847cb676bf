"""Whether one rater agrees with people more than another does, on the same items."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes
from secondear.stats.intervals import t_quantile

_STEPS = 60  # to a whole point; halves to sixths are then exact
_MOST_EXACT = 400
_SHUFFLES = 1999


def mean_gain(gains: Floats, clusters: Indexes) -> Estimate:
    """Returns the mean of paired differences in [-1, 1], with a t interval that allows for clusters.

    The largest change is counted once more in the spread, so that no interval has a width of zero.
    """
    n = len(gains)
    value = float(gains.mean())
    residuals = np.bincount(clusters, gains - value)
    count = len(residuals)
    if count < 3:
        return Estimate(value=value, n=n, reason="too few callers")
    squares = np.square(residuals).sum() * count / (count - 1) + np.square(gains).max(initial=0)
    reach = t_quantile(count - 1) * float(np.sqrt(squares or 1.0)) / n
    low = max(-1.0, value - reach)
    return Estimate(value=value, low=low, high=min(1.0, value + reach), n=n, method="paired t, by caller")


def sign_flip_p(sums: Floats) -> float:
    """Returns the chance of so large a total if each cluster's sum were as likely to have the other sign.

    This is Fisher's randomisation test, one-sided. For wins and losses it is McNemar's exact test.
    """
    steps = np.rint(sums * _STEPS).astype(int)
    steps = steps[steps != 0]
    if len(steps) > _MOST_EXACT:
        return float(ndtr(-steps.sum() / np.sqrt(np.square(steps).sum())))
    chances = np.ones(1)  # of each total of the positive sums
    for size in np.abs(steps):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return float(chances[steps[steps > 0].sum() :].sum())


def chance_p(tables: Sequence[tuple[Floats, Indexes]]) -> float:
    """Returns how often a rater's own answers, shuffled among the items, would earn as much.

    Each table has what every answer would earn on every item, and the answer that each item got.
    """
    random = np.random.default_rng(0)
    earned = 0.0
    shuffled = np.zeros(_SHUFFLES)
    for credits, given in tables:
        items = np.arange(len(given))
        earned += credits[items, given].sum()
        shuffled += credits[items, random.permuted(np.tile(given, (_SHUFFLES, 1)), axis=1)].sum(axis=1)
    return float((1 + (shuffled >= earned - 1e-9).sum()) / (1 + _SHUFFLES))

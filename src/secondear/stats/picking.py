"""How well a signal picks the better of two agents, and tells success from failure."""

from math import comb

import numpy as np

from secondear.stats.arrays import Floats, Mask, codes, ratio, summing


def pass_k(successes: Floats, trials: Floats, k: int) -> float:
    """The chance that k trials of a task all succeed, over the tasks that have as many (Yao et al., 2024)."""
    tasks = zip(successes.astype(int), trials.astype(int), strict=True)
    return float(np.mean([comb(won, k) / comb(n, k) for won, n in tasks if n >= k]))


def resolution(gaps: Floats, wrong: Mask, most_wrong: float) -> float | None:
    """The smallest gap at which a falling isotonic fit of wrong picks is low enough."""
    from scipy.optimize import isotonic_regression  # slow to import

    levels, level = np.unique(gaps, return_inverse=True)
    counts = np.bincount(level).astype(float)
    fit = isotonic_regression(np.bincount(level, wrong) / counts, weights=counts, increasing=False).x
    return next((float(gap) for gap in levels[fit <= most_wrong + 1e-12]), None)


class Auc:
    """The chance that a success scores above a failure, ties counting half. A statistic for the bootstrap."""

    def __init__(self, scores: Floats, succeeded: Mask) -> None:
        level = codes(scores)
        rows = np.arange(len(scores))
        self.cells = int(level.max()) + 1
        self._wins, self._losses = (
            summing(level[side], rows[side], (self.cells, len(scores))) for side in (succeeded, ~succeeded)
        )

    def __call__(self, weights: Floats) -> Floats:
        wins = self._wins @ weights
        losses = self._losses @ weights
        above = (wins * (losses.cumsum(axis=0) - losses / 2)).sum(axis=0, keepdims=True)
        return ratio(above, wins.sum(axis=0, keepdims=True) * losses.sum(axis=0, keepdims=True))

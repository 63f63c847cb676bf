"""Splits that keep each group whole."""

import numpy as np

from secondear.stats.arrays import Indexes, Mask


def folds_of(groups: Indexes, flagged: Mask, count: int, seed: int) -> Indexes:
    """Groups are dealt in turn, in order of their flags and size, so that the folds are alike in both."""
    flags = np.bincount(groups, flagged)
    sizes = np.bincount(groups)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, -flags))
    return (np.argsort(order) % count)[groups]

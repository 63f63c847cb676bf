"""Whether two channels hold one speaker each, or both voices on both."""

import numpy as np
from numpy.typing import NDArray

from secondear.audio.spectrum import Spectrum, decibels, power_ratio

_WIDEST_DB = 40
_BLOCK_FRAMES = 10  # long enough that a small delay between the channels makes no difference
_DIFFERENCES_DB = np.arange(-_WIDEST_DB, _WIDEST_DB + 1)


def balance_counts(first: Spectrum, second: Spectrum) -> NDArray[np.intp]:
    """How often, while there is sound, the first channel is louder by each whole number of decibels."""
    starts = np.arange(0, len(first.bands), _BLOCK_FRAMES)
    first_power, second_power = (
        np.add.reduceat(np.maximum(s.bands - s.floor, 0).sum(axis=1), starts) for s in (first, second)
    )
    floor = np.add.reduceat((first.floor + second.floor).sum(axis=1), starts)
    loud = first_power + second_power > np.maximum(
        np.percentile(first_power + second_power, 98) * power_ratio(-25), 2 * floor
    )
    difference_db = np.clip(
        np.rint(decibels(first_power[loud]) - decibels(second_power[loud])), -_WIDEST_DB, _WIDEST_DB
    )
    return np.bincount(difference_db.astype(np.intp) + _WIDEST_DB, minlength=len(_DIFFERENCES_DB))


def is_mixed(counts: NDArray[np.intp]) -> bool:
    """Mixed if neither side ever stands out, or if one is always a quieter copy of the other."""
    total = counts.sum()
    if not total:
        return False
    usual_db = _DIFFERENCES_DB[np.searchsorted(counts.cumsum(), total / 2)]
    level = counts[np.abs(_DIFFERENCES_DB) <= 10].sum() / total
    steady = counts[np.abs(_DIFFERENCES_DB - usual_db) <= 2].sum() / total
    # Where one channel is the whole mix, the other speaker's turns come out at one exact balance.
    shared = np.convolve(counts, np.ones(3), "same")[np.abs(_DIFFERENCES_DB) <= 7].max() / total
    return bool(shared >= 0.3 or level >= 0.85 or (steady >= 0.95 and abs(usual_db) <= 20))

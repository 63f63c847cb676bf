"""Clipping: samples pile up at a ceiling, wherever that ceiling now lies."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.stream import Samples

_BINS = 40
_LEAST_SHARE = 0.01
# A pile's width in bins, and how many times denser than the samples just below it must be.
_PILES = ((2, 1.8), (4, 1.4), (6, 1.1))
_LEAST_FRAMES = 8


def screen(voice: Voice) -> Iterator[Defect]:
    spectrum = voice.spectrum
    for start, end in voice.pieces(100):
        samples = spectrum.cut(start, end)
        if ceiling := _ceiling(samples):
            at_ceiling = np.abs(samples) >= ceiling
            frames = np.unique(np.flatnonzero(at_ceiling) // spectrum.hop)
            if len(frames) >= _LEAST_FRAMES:
                share = float(at_ceiling.mean())
                severity = severity_between(share, _LEAST_SHARE, 0.25)
                yield Defect(start + int(frames[0]), start + int(frames[-1]) + 1, severity, {"share": share})


def _ceiling(samples: Samples) -> float | None:
    """Returns the level at which samples pile up, if there is one.

    In clean speech louder samples are ever rarer, so a pile near the top is clipping, even if a codec has
    blurred it.
    """
    sizes = np.abs(samples)
    top = float(sizes.max())
    if not top:
        return None
    below = np.bincount((sizes * (_BINS / top)).astype(np.intp) + 1, minlength=_BINS + 2).cumsum()
    for width, least_ratio in _PILES:
        first = np.arange(_BINS // 2, _BINS + 2 - width)
        pile = below[first + width] - below[first]
        valley = (below[first - 1] - below[first - 1 - 2 * width]) / 2
        piled = (pile > least_ratio * valley + 3 * np.sqrt(valley)) & (pile > _LEAST_SHARE * len(sizes))
        if piled.any() and not _is_coarse(sizes, top):
            return float(first[np.argmax((pile - valley) * piled)]) * top / _BINS
    return None


def _is_coarse(sizes: Samples, top: float) -> bool:
    """Quiet 8-bit audio has so few levels that each of them is a pile."""
    return len(np.unique(np.rint(sizes[sizes < top / 2] * (200 / top)))) < 20

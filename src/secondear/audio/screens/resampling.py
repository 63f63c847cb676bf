"""Sample-rate faults: audio that went through a rate too low for a telephone.

A careful resampler leaves a cliff in the spectrum. A careless one leaves a mirror image above it.
"""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spectrum import BIN_HZ, decibels, power_ratio
from secondear.audio.stream import Samples

_TELEPHONE_HZ = 3150  # the narrowest band that an ordinary line passes
_LOWEST_HZ = 800
_LEAST_FRAMES = 40
_CLIFF_DB = 16
_EMPTY_DB = -36
_MIRROR_LIKENESS = 0.53
_MIRROR_BINS = 16


def screen(voice: Voice) -> Iterator[Defect]:
    for start, end in voice.pieces(200):
        power = voice.power[start:end]
        loud = power > power.max() * power_ratio(-25)
        if loud.sum() < _LEAST_FRAMES:
            continue
        # Frames count equally, since the weak ones hold most of the treble.
        frames = voice.spectrum.bins[start:end][loud] / power[loud, None]
        if edge_hz := _cliff_hz(frames) or _mirror_hz(frames):
            yield Defect(
                start, end, severity_between(edge_hz, _TELEPHONE_HZ, 1000), {"bandwidth_hz": edge_hz}
            )


def _cliff_hz(frames: Samples) -> int | None:
    level_db = decibels(frames.mean(axis=0))
    level_db -= level_db.max()
    loudest_above_db = np.maximum.accumulate(level_db[::-1])[::-1]
    edges = np.arange(_LOWEST_HZ // BIN_HZ, _TELEPHONE_HZ // BIN_HZ)
    below_db = np.median(level_db[edges[:, None] + np.arange(-7, -2)], axis=1)
    above_db = loudest_above_db[edges + 2]
    drop_db = np.where(above_db < _EMPTY_DB, below_db - above_db, 0)
    if drop_db.max() < _CLIFF_DB:
        return None
    return int(edges[np.argmax(drop_db > drop_db.max() - 3)]) * BIN_HZ


def _mirror_hz(frames: Samples) -> int | None:
    """The frequency about which the harmonics are reflected, frame after frame."""
    level_db = decibels(frames[:: max(1, len(frames) // 50), : _TELEPHONE_HZ // BIN_HZ + _MIRROR_BINS + 4])
    ripple = level_db[:, 2:-2] - (level_db[:, :-4] + level_db[:, 4:]) / 2
    ripple -= ripple.mean(axis=0)
    ripple /= np.linalg.norm(ripple, axis=0) + 1e-6
    likeness = ripple.T @ ripple
    rates = np.arange(2 * (_LOWEST_HZ + 200) // BIN_HZ, 2 * _TELEPHONE_HZ // BIN_HZ)  # in bins
    lower = (rates // 2)[:, None] - np.arange(4, _MIRROR_BINS)
    scores = likeness[lower - 2, rates[:, None] - lower - 2].mean(axis=1)
    return int(rates[scores.argmax()]) * BIN_HZ // 2 if scores.max() > _MIRROR_LIKENESS else None

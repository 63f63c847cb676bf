"""How much of one speaker is heard again on the other's channel."""

from dataclasses import dataclass

import numpy as np

from secondear.audio.spectrum import Spectrum, decibels, power_ratio, spread
from secondear.audio.stream import Samples

_LONGEST_DELAY_FRAMES = 110
_LEAST_LIKENESS = 0.25
_LOUDEST_ECHO_DB = -5
_ROOM_DECAY = 0.7  # per frame: a reverberation time of 0.4 s
_ROOM_FRAMES = 16


@dataclass(frozen=True, kw_only=True)
class Echo:
    bands: Samples  # the power that it may add to each frame and band


def find_echo(channel: Spectrum, other: Spectrum) -> Echo | None:
    """Compares envelopes, not waveforms, so that codecs and rooms on the echo's path do not hide it."""
    other_power = other.bands.sum(axis=1)
    loud = other_power > max(np.percentile(other_power, 98) * power_ratio(-20), 0)
    loud &= other_power > 4 * other.floor.sum(axis=1)
    if loud.sum() < 20:
        return None
    delay, likeness = _delay(channel, other, loud)
    if likeness < _LEAST_LIKENESS:
        return None
    delayed = np.zeros_like(other.bands)
    delayed[delay:] = other.bands[: len(delayed) - delay]
    heard = np.flatnonzero(loud[: len(loud) - delay]) + delay
    above_floor = np.maximum(channel.bands[heard] - channel.floor[heard], 0)
    if np.quantile(above_floor.sum(axis=1) / delayed[heard].sum(axis=1), 0.4) > power_ratio(_LOUDEST_ECHO_DB):
        return None
    # A band's gain shows best in the frames where the other speaker is strongest in that band.
    strongest = np.argsort(delayed[heard], axis=0)[len(heard) // 2 :]
    gains = np.median(np.take_along_axis(above_floor / delayed[heard], strongest, axis=0), axis=0)
    direct = spread(delayed, 1) * np.minimum(gains, power_ratio(_LOUDEST_ECHO_DB))
    bands = direct.copy()
    for lag in range(1, min(_ROOM_FRAMES, len(bands))):
        np.maximum(bands[lag:], direct[:-lag] * _ROOM_DECAY**lag, out=bands[lag:])
    return Echo(bands=bands)


def _delay(channel: Spectrum, other: Spectrum, loud: np.ndarray) -> tuple[int, float]:
    """The lag at which the rises and falls of the two channels agree best, and their correlation there."""
    source = _changes(other) * loud[:, None]
    heard = _changes(channel)
    heard_energy = np.square(heard).sum(axis=1)
    source_energy = float(np.vdot(source, source))
    weights = loud.astype(np.float32)
    likeness = [
        float(np.vdot(source[: len(source) - lag], heard[lag:]))
        / np.sqrt(source_energy * float(weights[: len(source) - lag] @ heard_energy[lag:]) + 1e-9)
        for lag in range(min(_LONGEST_DELAY_FRAMES, len(source) // 2))
    ]
    return int(np.argmax(likeness)), float(max(likeness))


def _changes(spectrum: Spectrum) -> Samples:
    levels = decibels(spectrum.bands + spectrum.floor)
    changes: Samples = np.zeros_like(levels)
    changes[2:-2] = np.clip(levels[4:] - levels[:-4], -10, 10)
    return changes

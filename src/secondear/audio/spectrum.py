"""The one short-time spectrum that speech detection and every screen share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from secondear.audio.stream import Samples

FRAME_S = 0.01
BIN_HZ = 50
SILENCE = 1e-11  # the power that stands in for digital silence: -110 dBFS
# Mains hum and rumble lie below the first edge.
_BAND_EDGES_HZ = (100, 300, 500, 750, 1000, 1400, 1900, 2500, 3200, 4000, 5500, 8000)
_FLOOR_BLOCK_FRAMES = 8
_FLOOR_REACH_BLOCKS = 9
_FLOOR_BIAS = 1.5  # a minimum lies below the mean that it stands for


@dataclass(frozen=True, kw_only=True)
class Spectrum:
    """Frame i describes the 10 ms from i * FRAME_S. Powers sum to the frame's mean square."""

    samples: Samples
    rate_hz: int
    bins: Samples
    bands: Samples
    floor: Samples  # the steady background in each band

    @property
    def hop(self) -> int:
        return round(self.rate_hz * FRAME_S)

    @property
    def bins_per_band(self) -> Samples:
        return (np.diff(_BAND_EDGES_HZ)[: self.bands.shape[1]] / BIN_HZ).astype(np.float32)

    def cut(self, start_frame: int, end_frame: int) -> Samples:
        return self.samples[start_frame * self.hop : end_frame * self.hop]


def spectrum_of(samples: Samples, rate_hz: int) -> Spectrum:
    hop = round(rate_hz * FRAME_S)
    samples = samples - samples.mean()
    taper = np.hanning(2 * hop + 1)[:-1]
    taper = (taper / np.sqrt(hop * (taper @ taper))).astype(np.float32)
    frames = sliding_window_view(np.pad(samples, hop // 2), 2 * hop)[::hop]
    bins = np.square(np.abs(scipy.fft.rfft(frames * taper)))
    edges = np.array([edge // BIN_HZ for edge in _BAND_EDGES_HZ if edge <= rate_hz // 2])
    indexes = np.arange(bins.shape[1])[:, None]
    bands = bins @ ((indexes >= edges[:-1]) & (indexes < edges[1:])).astype(np.float32) + SILENCE
    return Spectrum(samples=samples, rate_hz=rate_hz, bins=bins, bands=bands, floor=_floor(bands))


def decibels(power: Any) -> Any:
    return 10 * np.log10(power + SILENCE)


def power_ratio(level_db: float) -> float:
    return float(10 ** (level_db / 10))


def spread(values: NDArray[Any], reach: int, pick: np.ufunc = np.maximum) -> NDArray[Any]:
    """Each row replaced by the greatest (or least) of the rows within `reach` of it."""
    result = values.copy()
    done = 0
    while done < reach:
        step = min(done + 1, reach - done)
        before = result.copy()
        pick(result[step:], before[:-step], out=result[step:])
        pick(result[:-step], before[step:], out=result[:-step])
        done += step
    return result


def _floor(bands: Samples) -> Samples:
    """What lasts 1.5 s without a dip. Unlike a running minimum, this follows noise that sets in midway."""
    starts = np.arange(0, max(1, len(bands) - _FLOOR_BLOCK_FRAMES + 1), _FLOOR_BLOCK_FRAMES)
    lengths = np.diff(starts, append=len(bands))
    blocks = np.add.reduceat(bands, starts) / lengths[:, None].astype(np.float32)
    lowest = spread(blocks, _FLOOR_REACH_BLOCKS, np.minimum)
    # Near either end only half the reach is there to look at, which speech could fill.
    if len(lowest) > 2 * _FLOOR_REACH_BLOCKS:
        lowest[:_FLOOR_REACH_BLOCKS] = lowest[_FLOOR_REACH_BLOCKS]
        lowest[-_FLOOR_REACH_BLOCKS:] = lowest[-_FLOOR_REACH_BLOCKS - 1]
    else:
        lowest[:] = blocks.min(axis=0)
    return np.repeat(spread(lowest, _FLOOR_REACH_BLOCKS) * _FLOOR_BIAS, lengths, axis=0)

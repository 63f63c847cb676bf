"""What tells one voice from another in a frame of speech: the shape of its spectrum, and its pitch."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from secondear.audio.spectrum import BIN_HZ, SILENCE, Spectrum, decibels
from secondear.audio.stream import Samples

CEPSTRA = 24
# The columns that follow the cepstra.
PITCH = CEPSTRA
PERIODICITY = CEPSTRA + 1
LEVEL = CEPSTRA + 2
VOICED = 0.35  # the least periodicity at which a pitch means something

_BANDS = 32
_LOWEST_HZ = 100
_HIGHEST_HZ = 3800  # the telephone's band, so that a voice measures the same at any sample rate
_DYNAMIC_RANGE = 1e-5
_PITCH_WINDOW_FRAMES = 4
_PITCH_FFT_S = 0.064
_PITCH_BINS = 96  # the harmonics up to 1.5 kHz
_LAG_RATE_HZ = 8000
_SHORTEST_LAG = _LAG_RATE_HZ // 400
_LONGEST_LAG = _LAG_RATE_HZ // 65


def voice_features(spectrum: Spectrum, frames: NDArray[np.intp]) -> Samples:
    """A row for each of the frames."""
    level_db = decibels(spectrum.bands[frames].sum(axis=1))
    return np.column_stack([_cepstra(spectrum, frames), *_pitch(spectrum, frames), level_db])


def _cepstra(spectrum: Spectrum, frames: NDArray[np.intp]) -> Samples:
    """Mel cepstra of each frame and the next together. They do not depend on the level."""
    filters = _mel_filters()
    bins = spectrum.bins[:, : len(filters)]
    bands = (bins[frames] + bins[np.minimum(frames + 1, len(bins) - 1)]) @ filters
    levels = np.log(bands + _DYNAMIC_RANGE * bands.max(axis=1, keepdims=True) + SILENCE)
    coefficients: Samples = scipy.fft.dct(levels, norm="ortho")[:, 1 : CEPSTRA + 1]
    return coefficients


def _pitch(spectrum: Spectrum, frames: NDArray[np.intp]) -> tuple[Samples, Samples]:
    """Each frame's pitch in octaves above 1 Hz, and how periodic it is, from 0 to 1."""
    length = _PITCH_WINDOW_FRAMES * spectrum.hop
    starts = np.clip((frames - 1) * spectrum.hop, 0, len(spectrum.samples) - length)
    windows = sliding_window_view(spectrum.samples, length)[starts] * np.hanning(length).astype(np.float32)
    # Magnitudes in place of powers keep one strong harmonic from passing for the pitch.
    magnitudes = np.abs(scipy.fft.rfft(windows, round(_PITCH_FFT_S * spectrum.rate_hz))[:, :_PITCH_BINS])
    correlation = scipy.fft.irfft(magnitudes, round(_PITCH_FFT_S * _LAG_RATE_HZ))
    candidates = correlation[:, _SHORTEST_LAG:_LONGEST_LAG]
    octaves = np.log2(_LAG_RATE_HZ / (_SHORTEST_LAG + candidates.argmax(axis=1)))
    return octaves.astype(np.float32), candidates.max(axis=1) / (correlation[:, 0] + SILENCE)


def _mel_filters() -> Samples:
    edges_hz = np.geomspace(_LOWEST_HZ + 700, _HIGHEST_HZ + 700, _BANDS + 2) - 700
    bins_hz = np.arange(0, _HIGHEST_HZ + 1, BIN_HZ)
    triangles = [np.interp(bins_hz, edges_hz[band : band + 3], (0, 1, 0)) for band in range(_BANDS)]
    return np.array(triangles, np.float32).T

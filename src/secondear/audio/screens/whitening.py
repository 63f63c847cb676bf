"""Speech with its formants and its loudness evened out, so that only the detail of its waveform is left."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from secondear.audio.spans import Mask
from secondear.audio.spectrum import BIN_HZ, Spectrum, power_ratio
from secondear.audio.stream import Samples

WHITENED_HZ = 8000
WHITENED_HOP = 80  # samples in a frame
_BINS = np.arange(WHITENED_HOP + 1)
_IN_BAND = (_BINS >= 200 // BIN_HZ) & (_BINS <= 3200 // BIN_HZ)
_SMOOTHING = np.maximum(0, 1 - np.abs(_BINS[:, None] - _BINS) / 6).astype(np.float32)
_DEEPEST_VALLEY_DB = -35  # what lies lower is mostly a codec's noise


def whiten(spectrum: Spectrum, wanted: Mask) -> Samples:
    """Returns the telephone band at 8 kHz, silent outside the wanted frames."""
    hop = spectrum.hop
    frames = np.flatnonzero(wanted[1:-2]) + 1
    halves = np.zeros((len(wanted) + 1, WHITENED_HOP), np.float32)
    if len(frames):
        pieces = sliding_window_view(spectrum.samples, 2 * hop)[frames * hop - hop // 2]
        pieces *= np.hanning(2 * hop + 1)[:-1].astype(np.float32)
        envelope = spectrum.bins[frames, : len(_BINS)] @ _SMOOTHING
        envelope += envelope.max(axis=1, keepdims=True) * power_ratio(_DEEPEST_VALLEY_DB) + 1e-12
        flat = scipy.fft.irfft(scipy.fft.rfft(pieces)[:, : len(_BINS)] * (_IN_BAND / np.sqrt(envelope)))
        halves[frames] = flat[:, :WHITENED_HOP]
        halves[frames + 1] += flat[:, WHITENED_HOP:]
    return halves.ravel()[WHITENED_HOP // 2 : -WHITENED_HOP // 2]

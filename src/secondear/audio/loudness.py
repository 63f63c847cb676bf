"""Loudness of speech, with the frequency weighting of ITU-R BS.1770."""

import numpy as np

from secondear.audio.spectrum import BIN_HZ, Spectrum
from secondear.audio.stream import Samples

LUFS_OFFSET_DB = -0.691
# The standard's two filters, given for 48 kHz, as (numerator, denominator).
_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)


def weighted_power(spectrum: Spectrum) -> Samples:
    z = np.exp(2j * np.pi * np.arange(spectrum.bins.shape[1]) * BIN_HZ / 48000)
    response = np.prod([np.polyval(top, z) / np.polyval(bottom, z) for top, bottom in _FILTERS], axis=0)
    power: Samples = spectrum.bins @ np.square(np.abs(response)).astype(np.float32)
    return power

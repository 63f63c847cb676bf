"""The tones of a telephone's keypad (DTMF), as in ITU-T Q.23."""

import numpy as np

from secondear.audio.stream import Samples

KEYS = "123A456B789C*0#D"  # row by row
TONE_S = 0.1
KEY_S = 0.2  # a tone and the silence after it
_ROWS_HZ = (697, 770, 852, 941)
_COLUMNS_HZ = (1209, 1336, 1477, 1633)
_AMPLITUDE = 0.2  # of each of a key's two frequencies


def keypad_tones(keys: str, rate_hz: int) -> Samples:
    """Returns the sound of pressing the keys in turn. Each must be one of KEYS."""
    times_s = np.arange(round(TONE_S * rate_hz)) / rate_hz
    sound = np.zeros((len(keys), round(KEY_S * rate_hz)), np.float32)
    for number, key in enumerate(keys):
        row, column = divmod(KEYS.index(key), len(_COLUMNS_HZ))
        for frequency_hz in (_ROWS_HZ[row], _COLUMNS_HZ[column]):
            sound[number, : len(times_s)] += _AMPLITUDE * np.sin(2 * np.pi * frequency_hz * times_s)
    return sound.ravel()

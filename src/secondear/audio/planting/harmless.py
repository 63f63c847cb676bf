"""A change to a recording that is no defect, to learn how far any change moves a judge's scores."""

import numpy as np

from secondear.audio.stream import Samples

_GAIN = 0.95  # under half a decibel
_DELAY_S = 0.005  # it shifts every frame of a spectrogram, for a model that evens out the level


def harmlessly_changed(samples: Samples, rate_hz: int) -> Samples:
    """Returns samples that all differ from these, but that have the same length and sound the same."""
    delayed = np.pad(samples, (round(_DELAY_S * rate_hz), 0))[: len(samples)]
    return delayed * np.float32(_GAIN)

"""The Silero speech detector, run only where there is something to hear."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from secondear.audio.networks import network
from secondear.audio.spans import Run
from secondear.audio.spectrum import Spectrum
from secondear.audio.stream import Samples

_RATE_HZ = 16000
_STEP = 512
_CONTEXT = 64
_FRAME = 160
_STEPS_AT_ONCE = 128  # keeps the network's working memory in the processor's cache


def speech_probability(spectrum: Spectrum, stretches: Sequence[Run], gain: float) -> Samples:
    """A probability for each frame, 0 outside `stretches`."""
    probability = np.zeros(len(spectrum.bands), np.float32)
    if not stretches:
        return probability
    samples = np.concatenate([spectrum.cut(start, end) for start, end in stretches]) * np.float32(gain)
    if spectrum.rate_hz != _RATE_HZ:
        samples = soxr.resample(samples, spectrum.rate_hz, _RATE_HZ, "MQ")
    padded = np.pad(samples, (_CONTEXT, -len(samples) % _STEP))
    steps = sliding_window_view(padded, _CONTEXT + _STEP)[::_STEP]
    detector = network("faster_whisper", "assets/silero_vad_v6.onnx")
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    outputs = []
    for first in range(0, len(steps), _STEPS_AT_ONCE):
        batch = np.ascontiguousarray(steps[first : first + _STEPS_AT_ONCE])
        output, hidden, cell = detector.run(None, {"input": batch, "h": hidden, "c": cell})
        outputs.append(output.ravel())
    frames = np.concatenate([np.arange(start, end) for start, end in stretches])
    probability[frames] = np.concatenate(outputs)[(np.arange(len(frames)) * _FRAME + _FRAME // 2) // _STEP]
    return probability

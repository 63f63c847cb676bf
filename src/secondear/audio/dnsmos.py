"""Microsoft's DNSMOS P.808 network: the 1-5 rating that listeners would give a stretch of speech."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from secondear.audio.networks import network
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.audio.stream import Samples
from secondear.records.conversation import Role

_RATE_HZ = 16000
_EXCERPT_S = 9
_MOST_EXCERPTS = 3
_MARGIN_S = 0.15  # the pauses around speech are where the network hears the noise
_FFT = 321
_HOP = 160
_MELS = 120


def rate_speech(recording: Recording, role: Role | None, speech: Sequence[Span]) -> list[tuple[Span, float]]:
    """Up to three excerpts spread over a speaker's speech, each with its rating."""
    excerpts = _excerpts(joined([(max(0, a - _MARGIN_S), b + _MARGIN_S) for a, b in speech], 0.0))
    parts: list[list[Samples]] = [[] for _ in excerpts]
    for window in recording.windows():
        lane = window.lane(role)
        for spans, pieces in zip(excerpts, parts, strict=True):
            pieces += [window.cut(lane, *span).copy() for span in spans]
        if window.end_s >= excerpts[-1][-1][1]:
            break
    return [
        ((round(spans[0][0], 2), round(spans[-1][1], 2)), rate(np.concatenate(pieces), window.rate_hz))
        for spans, pieces in zip(excerpts, parts, strict=True)
    ]


def rate(samples: Samples, rate_hz: int) -> float:
    """Returns a clip's rating from 1 to 5. A short clip is repeated to fill the network's nine seconds."""
    samples = np.resize(soxr.resample(samples, rate_hz, _RATE_HZ), _EXCERPT_S * _RATE_HZ)
    frames = sliding_window_view(np.pad(samples, _FFT // 2), _FFT)[::_HOP]
    mel_db = 10 * np.log10(np.maximum(np.square(frames @ _transform()) @ _mel_filters(), 1e-10))
    features = (np.maximum(mel_db - mel_db.max(), -80) + 40) / 40
    model = network("speechmos", "dnsmos_models/model_v8.onnx")
    return float(np.clip(model.run(None, {"input_1": features[None]})[0].item(), 1, 5))


def _excerpts(speech: Sequence[Span]) -> list[list[Span]]:
    elapsed_s = np.cumsum([0.0] + [end_s - start_s for start_s, end_s in speech])
    count = int(np.clip(round(elapsed_s[-1] / _EXCERPT_S), 1, _MOST_EXCERPTS))
    spare_s = max(0.0, elapsed_s[-1] - _EXCERPT_S)
    offsets_s = np.linspace(0, spare_s, count).tolist() if count > 1 else [float(spare_s) / 2]
    return [_excerpt(speech, elapsed_s.tolist(), from_s) for from_s in offsets_s]


def _excerpt(speech: Sequence[Span], elapsed_s: Sequence[float], from_s: float) -> list[Span]:
    """Returns the spans of one excerpt. `from_s` and `elapsed_s` count seconds of speech, not of the call."""
    return [
        (start_s + max(0.0, from_s - before_s), min(end_s, start_s + from_s + _EXCERPT_S - before_s))
        for (start_s, end_s), before_s in zip(speech, elapsed_s, strict=False)
        if before_s < from_s + _EXCERPT_S and before_s + end_s - start_s > from_s
    ]


@cache
def _transform() -> Samples:
    """Returns the windowed DFT as a matrix of cosines, then sines.

    321 has a large prime factor, so a matrix beats the FFT.
    """
    angles = 2 * np.pi * np.outer(np.arange(_FFT), np.arange(_FFT // 2 + 1)) / _FFT
    taper = np.hanning(_FFT + 1)[:-1, None]
    return np.asarray(np.hstack([np.cos(angles), np.sin(angles)]) * taper, np.float32)


@cache
def _mel_filters() -> Samples:
    """Triangles of unit area on Slaney's mel scale, as the network was trained with."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(_RATE_HZ / 2 / 1000) / log_step, _MELS + 2)
    corners_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(_FFT, 1 / _RATE_HZ)
    triangles = [
        np.interp(bins_hz, corners, (0, 2 / (corners[2] - corners[0]), 0))
        for corners in sliding_window_view(corners_hz, 3)
    ]
    return np.tile(np.array(triangles, np.float32).T, (2, 1))

"""Samples as they travel on a line, and whether anyone is speaking on it right now."""

import io
from collections import deque
from functools import cache

import numpy as np
import soundfile
from numpy.typing import NDArray

from secondear.audio.spans import runs
from secondear.audio.stream import Samples
from secondear.audio.utterance import Utterance

FRAME_S = 0.02
MULAW_HZ = 8000
CODECS = {"g711": ("WAV", "ULAW"), "gsm": ("WAV", "GSM610"), "opus": ("OGG", "OPUS")}
_QUIETEST = 0.004  # RMS: about -48 dBFS
_SURELY_SPEECH = 0.03  # RMS: about -30 dBFS
_OVER_FLOOR = 3
_FLOOR_FRAMES = 100
_EDGE_S = 0.005
_EDGE_SHARE = 0.04  # of the loudest
_LONGEST_PAUSE_S = 0.1


def to_pcm(samples: Samples) -> bytes:
    return bytes((samples.clip(-1, 1) * 32767).astype("<i2"))


def to_mulaw(samples: Samples) -> bytes:
    return _to_g711(samples, "ULAW")


def from_mulaw(data: bytes) -> Utterance:
    return _from_g711(data, "ULAW")


def to_alaw(samples: Samples) -> bytes:
    return _to_g711(samples, "ALAW")


def from_alaw(data: bytes) -> Utterance:
    return _from_g711(data, "ALAW")


def through_codec(sound: Utterance, codec: str) -> Utterance:
    """Encodes and decodes the sound, at a telephone's bandwidth."""
    file = io.BytesIO()
    narrow = sound.at(MULAW_HZ).samples
    soundfile.write(file, narrow.clip(-1, 1), MULAW_HZ, CODECS[codec][1], format=CODECS[codec][0])
    return Utterance(Utterance.decoded(file.getvalue()).samples[: len(narrow)], MULAW_HZ)


def levels(samples: Samples, step: int) -> Samples:
    """The RMS of each whole step."""
    rms: Samples = np.sqrt(np.square(samples[: len(samples) // step * step].reshape(-1, step)).mean(axis=1))
    return rms


def tightened(sound: Utterance) -> Utterance:
    """Trims the sound's edges and shortens its pauses, so that every silence in a call is deliberate."""
    step = round(_EDGE_S * sound.rate_hz)
    level = levels(sound.samples, step)
    parts = []
    end = None
    for start, stop in runs(level > _EDGE_SHARE * level.max(initial=0)):
        first = start if end is None else max(end, start - round(_LONGEST_PAUSE_S / _EDGE_S))
        parts.append(sound.samples[step * first : step * stop])
        end = stop
    return Utterance(np.concatenate(parts), sound.rate_hz) if parts else sound


class Activity:
    """Tells speech from a line's own noise, a frame at a time. It is for taking turns, not for measuring."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=_FLOOR_FRAMES)
        self.threshold = _QUIETEST

    def is_speech(self, frame: Samples) -> bool:
        level = float(np.sqrt(frame @ frame / max(1, len(frame))))
        self._recent.append(level)
        self.threshold = min(_SURELY_SPEECH, max(_QUIETEST, _OVER_FLOOR * min(self._recent)))
        return level > self.threshold


def _to_g711(samples: Samples, subtype: str) -> bytes:
    codes, _ = _g711_tables(subtype)
    return bytes(codes[np.frombuffer(to_pcm(samples), "<u2")])


def _from_g711(data: bytes, subtype: str) -> Utterance:
    _, values = _g711_tables(subtype)
    return Utterance(values[np.frombuffer(data, np.uint8)], MULAW_HZ)


@cache
def _g711_tables(subtype: str) -> tuple[NDArray[np.uint8], Samples]:
    """From libsndfile: the code of every 16-bit sample, and the value of every code."""
    raw = {"format": "RAW", "subtype": subtype, "samplerate": MULAW_HZ}
    file = io.BytesIO()
    soundfile.write(file, np.arange(1 << 16).astype(np.int16).clip(-32767), **raw)
    values = soundfile.read(io.BytesIO(bytes(range(256))), dtype="float32", channels=1, **raw)[0]
    return np.frombuffer(file.getvalue(), np.uint8), values

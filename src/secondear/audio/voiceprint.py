"""A few numbers that describe a voice, to recognise it in another call."""

from collections.abc import Sequence

import numpy as np

from secondear.audio.screens.voice import Voice
from secondear.audio.stream import Samples
from secondear.audio.voice_features import CEPSTRA, LEVEL, PERIODICITY, PITCH, VOICED, voice_features

# How much each cepstral coefficient varies within one voice's speech on the telephone.
_SPREAD = np.interp(np.arange(CEPSTRA), (0, 1, 2, 5, 8, 14, 23), (4.9, 5.7, 3.4, 2.0, 1.45, 1.15, 0.55))
_LOUD_WITHIN_DB = 20
_FEWEST_FRAMES = 25
_FRAMES_PER_WINDOW = 400
_MOST_WINDOWS = 5
_SAME_SPECTRUM = 0.22
_SAME_PITCH_OCTAVES = 0.25


class VoiceSample:
    """A bounded number of frames from one channel's speech."""

    def __init__(self) -> None:
        self._features: list[Samples] = []

    def add(self, voice: Voice) -> None:
        if len(self._features) < _MOST_WINDOWS:
            frames = np.flatnonzero(voice.speaking)
            step = max(2, len(frames) // _FRAMES_PER_WINDOW)
            self._features.append(voice_features(voice.spectrum, frames[::step]))

    def voiceprint(self) -> tuple[float, ...] | None:
        return voiceprint_of(np.concatenate(self._features))


def voiceprint_of(features: Samples) -> tuple[float, ...] | None:
    """The mean cepstra and the median pitch, or None if there is too little voiced speech."""
    if len(features) < _FEWEST_FRAMES:
        return None
    loud = features[features[:, LEVEL] > np.percentile(features[:, LEVEL], 90) - _LOUD_WITHIN_DB]
    pitches = loud[loud[:, PERIODICITY] > VOICED, PITCH]
    if len(pitches) < _FEWEST_FRAMES:
        return None
    values = [*(loud[:, :CEPSTRA].mean(axis=0) / _SPREAD), np.median(pitches)]
    return tuple(round(float(value), 3) for value in values)


def same_voice(a: Sequence[float], b: Sequence[float]) -> bool:
    """Whether two voiceprints are likely one voice on one kind of line. It does not identify a person."""
    difference = np.subtract(a, b)
    spectrum_distance = np.sqrt(np.square(difference[:CEPSTRA]).mean())
    return bool(spectrum_distance < _SAME_SPECTRUM and abs(difference[PITCH]) < _SAME_PITCH_OCTAVES)

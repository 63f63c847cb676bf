"""The frames of a mixed recording that carry a voice, and a bounded sample of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from secondear.audio.spans import Mask, Run, mask_of
from secondear.audio.spectrum import FRAME_S, Spectrum, power_ratio, spread
from secondear.audio.stream import Samples
from secondear.audio.voice_features import PERIODICITY, PITCH, VOICED, voice_features

Labels: TypeAlias = NDArray[np.intp]

STEP_FRAMES = 2
STEP_S = STEP_FRAMES * FRAME_S

_AUDIBLE_BELOW_PEAK_DB = -30
_PEAK_REACH_FRAMES = 30
_MOST_SAMPLED = 6000
_SAMPLED_STRETCH_S = 10


@dataclass(frozen=True)
class Frames:
    """A row of features for every 20 ms of speech, in the order of their times in the call."""

    times_s: NDArray[np.float64]
    features: Samples

    def __len__(self) -> int:
        return len(self.times_s)

    def where(self, mask: Mask) -> Self:
        return type(self)(self.times_s[mask], self.features[mask])

    @property
    def pauses_s(self) -> NDArray[np.float64]:
        """The silence before each frame."""
        return np.diff(self.times_s, prepend=-np.inf) - STEP_S


def speech_frames(spectrum: Spectrum, speech: Sequence[Run], offset_s: float) -> Frames:
    from scipy.ndimage import median_filter  # slow to import

    power = spectrum.bands.sum(axis=1)
    audible = power > spread(power, _PEAK_REACH_FRAMES) * power_ratio(_AUDIBLE_BELOW_PEAK_DB)
    indexes = np.flatnonzero(audible & mask_of(speech, len(power)))
    indexes = indexes[indexes % STEP_FRAMES == 0]
    features = voice_features(spectrum, indexes)
    voiced = features[:, PERIODICITY] > VOICED
    if voiced.any():
        # A consonant takes the pitch of the vowels around it.
        smooth_pitch = median_filter(features[voiced, PITCH], 5)
        features[:, PITCH] = np.interp(indexes, indexes[voiced], smooth_pitch)
    return Frames(offset_s + indexes * FRAME_S, features)


class FrameSample:
    """All the frames of a short call, and evenly spaced stretches of a long one."""

    def __init__(self) -> None:
        self.frames: Frames | None = None
        self._every = 1

    @property
    def is_whole(self) -> bool:
        return self._every == 1

    def add(self, frames: Frames) -> None:
        if self.frames is not None:
            frames = Frames(
                np.concatenate([self.frames.times_s, frames.times_s]),
                np.concatenate([self.frames.features, frames.features]),
            )
        stretches = frames.times_s // _SAMPLED_STRETCH_S
        while np.count_nonzero(stretches % self._every == 0) > _MOST_SAMPLED:
            self._every *= 2
        self.frames = frames.where(stretches % self._every == 0)

"""What a screen is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from secondear.audio.spans import Mask, Run, joined, mask_of
from secondear.audio.spectrum import Spectrum
from secondear.audio.stream import Samples


@dataclass(frozen=True, kw_only=True)
class Voice:
    spectrum: Spectrum
    speech: list[Run]

    @cached_property
    def speaking(self) -> Mask:
        return mask_of(self.speech, len(self.power))

    @cached_property
    def power(self) -> Samples:
        power: Samples = self.spectrum.bands.sum(axis=1)
        return power

    @cached_property
    def speech_power(self) -> float:
        return float(self.power[self.speaking].mean())

    def pieces(self, about_frames: int) -> Iterator[Run]:
        """The speech in stretches of about equal length; a shorter utterance stays whole."""
        for start, end in joined(self.speech, 50):
            count = max(1, round((end - start) / about_frames))
            yield from pairwise(np.linspace(start, end, count + 1).astype(int).tolist())


@dataclass(frozen=True)
class Defect:
    start: int
    end: int
    severity: float
    measurements: dict[str, float]


def severity_between(value: float, just_audible: float, ruinous: float) -> float:
    return float(np.interp((value - just_audible) / (ruinous - just_audible), (0, 1), (0.3, 1)))

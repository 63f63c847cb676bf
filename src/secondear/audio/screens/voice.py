"""What a screen is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from secondear.audio.screens.repeats import Repeat, find_repeats
from secondear.audio.spans import Mask, Run, joined, mask_of, runs
from secondear.audio.spectrum import Spectrum, power_ratio
from secondear.audio.stream import Samples

TICKS_PER_FRAME = 4  # a tick is 2.5 ms
SKETCH_FRAMES = 10
_LOUD_DB = -16
_BREAK_FRAMES = 12


@dataclass(kw_only=True, eq=False)
class Voice:
    spectrum: Spectrum
    speech: list[Run]
    # The other speaker, where the recording keeps them apart.
    other: "Voice | None" = field(default=None, repr=False)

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

    @cached_property
    def loud(self) -> Mask:
        return self.speaking & (self.power > self.speech_power * power_ratio(_LOUD_DB))

    @cached_property
    def repeats(self) -> list[Repeat]:
        # A long stutter no longer sounds like speech, but it runs on from speech without a pause.
        is_loud = self.power > self.speech_power * power_ratio(_LOUD_DB)
        sounds = [run for run in joined(runs(is_loud), _BREAK_FRAMES) if self.speaking[slice(*run)].any()]
        is_searched = self.speaking | mask_of(sounds, len(is_loud))
        return find_repeats(self.spectrum, is_searched, is_searched & is_loud)

    @cached_property
    def tick_power(self) -> Samples:
        ticks = self.spectrum.cut(0, len(self.power)).reshape(len(self.power) * TICKS_PER_FRAME, -1)
        power: Samples = np.einsum("ij,ij->i", ticks, ticks) / ticks.shape[1]
        return power

    @cached_property
    def sketches(self) -> tuple[NDArray[np.intp], Samples]:
        """The frames of speech, each with a unit vector of the harmonics that follow and their movement."""
        power = self.power
        last = len(self.power) - SKETCH_FRAMES - 2
        frames = np.flatnonzero(self.speaking[: max(0, last)])
        frames = frames[
            (frames > 0) & (np.minimum(power[frames + 2], power[frames + 7]) > self.speech_power / 40)
        ]
        bins = self.spectrum.bins[:, 2:66]
        thirds = np.add.outer(frames, np.arange(1, SKETCH_FRAMES - 1, 3))
        level = np.log(bins[thirds] + bins[thirds + 1] + 1e-12)
        level = np.maximum(level, level.max(axis=2, keepdims=True) - 11)
        ripple = level[..., 2:-2] - (level[..., :-4] + level[..., 4:]) / 2
        movement = level[:, 2] - level[:, 0]
        sketch = np.hstack(
            [ripple.reshape(-1, 3 * ripple.shape[2]), 0.6 * (movement - movement.mean(axis=1, keepdims=True))]
        )
        sketch -= sketch.sum(axis=0) / max(1, len(sketch))
        return frames, sketch / (np.linalg.norm(sketch, axis=1, keepdims=True) + 1e-9)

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

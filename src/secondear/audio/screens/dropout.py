"""Dropouts: holes in speech, with edges steeper than a voice or a noise gate makes."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spans import Run, joined, runs
from secondear.audio.spectrum import FRAME_S, power_ratio
from secondear.audio.stream import Samples

_TICKS_PER_FRAME = 4  # a tick is 2.5 ms
_HOLE_TICKS = range(4, 130)
_HOLE_BELOW_SPEECH_DB = -24
_EDGE_BELOW_SPEECH_DB = -9
_STEP_DB = 24
_LEAST_HOLES = 2
_LEAST_LOST_S = 0.065
_SAME_BURST_FRAMES = 250


def screen(voice: Voice) -> Iterator[Defect]:
    holes = [hole for start, end in joined(voice.speech, 50) for hole in _holes(voice, start, end)]
    for start, end in joined(holes, _SAME_BURST_FRAMES):
        burst = [hole for hole in holes if start <= hole[0] < end]
        lost_s = sum(last - first for first, last in burst) * FRAME_S
        if len(burst) >= _LEAST_HOLES and lost_s >= _LEAST_LOST_S:
            yield Defect(
                start,
                end,
                severity_between(lost_s, _LEAST_LOST_S, 1),
                {"holes": len(burst), "lost_s": lost_s},
            )


def _holes(voice: Voice, start: int, end: int) -> Iterator[Run]:
    ticks = voice.spectrum.cut(start, end).reshape((end - start) * _TICKS_PER_FRAME, -1)
    power: Samples = np.einsum("ij,ij->i", ticks, ticks) / ticks.shape[1]
    edge_power = voice.speech_power * power_ratio(_EDGE_BELOW_SPEECH_DB)
    for first, last in runs(power < voice.speech_power * power_ratio(_HOLE_BELOW_SPEECH_DB)):
        if last - first not in _HOLE_TICKS or first < 4 or last + 4 > len(power):
            continue
        # Speech starts abruptly after every "p" and "t", but it never ends so: the fall is the evidence.
        before = power[first - 4 : first].sum() / 4
        if before < edge_power or before < np.median(power[first : first + 6]) * power_ratio(_STEP_DB):
            continue
        if power[last : last + 4].mean() > voice.speech_power * power_ratio(-18):
            yield start + first // _TICKS_PER_FRAME, start - (-last // _TICKS_PER_FRAME)

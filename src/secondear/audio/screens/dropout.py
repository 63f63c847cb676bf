"""Dropouts: holes in speech, with edges steeper than a voice or a noise gate makes, and chop."""

from collections.abc import Iterator
from statistics import fmean, median

from secondear.audio.screens.chop import find_chop
from secondear.audio.screens.voice import TICKS_PER_FRAME, Defect, Voice, severity_between
from secondear.audio.spans import Run, joined, mask_of, runs
from secondear.audio.spectrum import FRAME_S, power_ratio

_HOLE_TICKS = range(4, 130)
_HOLE_BELOW_SPEECH_DB = -26
# The level before a hole, against the speech, and the fall that it needs: at full voice, and at any level.
_LOUD_DB = -9
_LOUD_FALL_DB = 24
_SHEER_FALL_DB = 31
# A noise gate closes between words, for longer than a few packets, and fades as it does.
_GATE_TICKS = 36
_GATE_FADE_DB = -5
_QUIET_HOLE_WEIGHT = 0.7
_LEAST_WEIGHT = 1.6  # two holes, if one is at full voice; else three
_LEAST_LOST_S = 0.06
_SAME_BURST_FRAMES = 250


def screen(voice: Voice) -> Iterator[Defect]:
    yield from _bursts_of_holes(voice)
    yield from find_chop(voice)


def _bursts_of_holes(voice: Voice) -> Iterator[Defect]:
    holes = dict(_holes(voice))
    for start, end in joined(holes, _SAME_BURST_FRAMES):
        burst = [hole for hole in holes if start <= hole[0] < end]
        lost_s = sum(last - first for first, last in burst) * FRAME_S
        if sum(holes[hole] for hole in burst) >= _LEAST_WEIGHT and lost_s > _LEAST_LOST_S:
            severity = severity_between(lost_s, _LEAST_LOST_S, 1)
            yield Defect(start, end, severity, {"holes": len(burst), "lost_s": lost_s})


def _holes(voice: Voice) -> Iterator[tuple[Run, float]]:
    """Yields each hole in the speech, with its weight as evidence of a dropout."""
    power = voice.tick_power / voice.speech_power
    talking = mask_of(((start, end + 3) for start, end in joined(voice.speech, 50)), len(voice.power))
    for first, last in runs((power < power_ratio(_HOLE_BELOW_SPEECH_DB)) & talking.repeat(TICKS_PER_FRAME)):
        if last - first not in _HOLE_TICKS or first < 8 or last + 4 > len(power):
            continue
        ticks = power[first - 8 : first + 5].tolist()
        # Speech starts abruptly after every "p" and "t", but it never ends so: the fall is the evidence.
        before = fmean(ticks[4:8])
        inside = median(ticks[8:])
        if before < inside * power_ratio(_LOUD_FALL_DB) or power[last] < power_ratio(_HOLE_BELOW_SPEECH_DB):
            continue
        hole = first // TICKS_PER_FRAME, -(-last // TICKS_PER_FRAME)
        is_gate = last - first > _GATE_TICKS and before < fmean(ticks[:5]) * power_ratio(_GATE_FADE_DB)
        speech_goes_on = power[last : last + _GATE_TICKS].max() > power_ratio(2 * _LOUD_DB)
        if before > power_ratio(_LOUD_DB) and power[last : last + 4].mean() > power_ratio(2 * _LOUD_DB):
            yield hole, 1
        elif before > inside * power_ratio(_SHEER_FALL_DB) and speech_goes_on and not is_gate:
            yield hole, _QUIET_HOLE_WEIGHT

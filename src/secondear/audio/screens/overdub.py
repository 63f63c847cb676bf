"""Overdub: sound that is in a word and does not belong there, as a stutter or as a splice."""

from collections.abc import Iterator

from secondear.audio.screens.repeats import Repeat
from secondear.audio.screens.splices import find_splices
from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spans import mask_of
from secondear.audio.spectrum import FRAME_S, power_ratio

SHORTEST_STUTTER_S = 0.055  # a shorter repeat is one lost packet, which the dropout screen counts
_LEAST_LIKENESS = 0.8
_TWO_PITCH_PERIODS_S = 0.03  # of a deep voice, which may repeat itself in pairs of cycles
_BEYOND_A_VOWEL_LIKENESS = 0.87
_SHORTEST_WORD_S = 0.25
_LOUD_JOIN_DB = -15


def screen(voice: Voice) -> Iterator[Defect]:
    stutters = [_stutter(repeat) for repeat in voice.repeats if _is_stutter(voice, repeat)]
    yield from stutters
    in_stutter = mask_of(((stutter.start, stutter.end) for stutter in stutters), len(voice.power))
    yield from (splice for splice in find_splices(voice) if not in_stutter[splice.start : splice.end].any())


def _is_stutter(voice: Voice, repeat: Repeat) -> bool:
    if repeat.length_s < SHORTEST_STUTTER_S or repeat.likeness < _LEAST_LIKENESS:
        return False
    if repeat.piece_s < _TWO_PITCH_PERIODS_S:
        return repeat.likeness >= _BEYOND_A_VOWEL_LIKENESS
    if repeat.piece_s < _SHORTEST_WORD_S:
        return True
    # A recorded voice that says "five five" repeats a whole word, which fades in and out. A stutter is cut.
    first = max(0, repeat.start - round(repeat.piece_s / FRAME_S))
    joins = (voice.power[max(0, frame - 3) : frame + 3] for frame in (first, repeat.start, repeat.end))
    return any(join.min() > voice.speech_power * power_ratio(_LOUD_JOIN_DB) for join in joins)


def _stutter(repeat: Repeat) -> Defect:
    return Defect(
        start=max(0, repeat.start - round(repeat.piece_s / FRAME_S)),
        end=repeat.end,
        severity=severity_between(repeat.length_s, 0, 0.6),
        measurements={
            "length_s": repeat.length_s,
            "piece_s": repeat.piece_s,
            "repeats": max(1, round(repeat.length_s / repeat.piece_s)),
        },
    )

"""Chop that leaves no hole: lost packets that are played as the one before, or are left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from secondear.audio.screens.overdub import SHORTEST_STUTTER_S
from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spans import Run, joined
from secondear.audio.spectrum import power_ratio, spread

_BURST_FRAMES = 400
_FEWEST_REPEATS = 3
_FEWEST_JUMPS = 4
_RUINOUS_COUNT = 25
_PACKET_STEP_S = 0.001
_VOWEL_BANDS = 4  # up to 1 kHz
_STEADY_WITHIN_DB = -13
_LEAST_CLICK_DB = 6.2


def find_chop(voice: Voice) -> Iterator[Defect]:
    # A creaky voice repeats a few cycles now and then too, but not with one length, as packets have.
    by_length: dict[int, list[Run]] = defaultdict(list)
    for repeat in voice.repeats:
        if repeat.length_s < SHORTEST_STUTTER_S:
            by_length[round(repeat.piece_s / _PACKET_STEP_S)].append((repeat.start, repeat.end))
    repeated = [
        defect for places in by_length.values() for defect in _bursts(places, _FEWEST_REPEATS, "repeated")
    ]
    yield from repeated or _bursts(_jumps(voice), _FEWEST_JUMPS, "deleted")


def _bursts(places: Sequence[Run], fewest: int, kind: str) -> Iterator[Defect]:
    groups = zip(places, places[fewest - 1 :], strict=False)
    dense = [(first[0], last[1]) for first, last in groups if last[1] - first[0] <= _BURST_FRAMES]
    for start, end in joined(dense, 0):
        count = sum(start <= place_start < end for place_start, _ in places)
        yield Defect(
            start, end, severity_between(count, fewest, _RUINOUS_COUNT), {"holes": count, kind: True}
        )


def _jumps(voice: Voice) -> list[Run]:
    """Where the waveform breaks in mid-vowel, which for a moment fills the valleys between the harmonics."""
    vowel_power = voice.spectrum.bands[:, :_VOWEL_BANDS].sum(axis=1)
    # The burst of a "p" or a "t" is a click too, but it follows a dip.
    is_steady = spread(vowel_power, 3, np.minimum) > spread(vowel_power, 3) * power_ratio(_STEADY_WITHIN_DB)
    frames = np.flatnonzero((is_steady & spread(voice.loud, 3, np.minimum))[2:-2]) + 2
    bins = voice.spectrum.bins[:, 1:]
    floor = voice.speech_power * 1e-9
    rises = (bins[frames] + floor) / (np.maximum(bins[frames - 2], bins[frames + 2]) + floor)
    overall_rises = voice.power[frames] / np.maximum(voice.power[frames - 2], voice.power[frames + 2])
    thresholds = np.maximum(overall_rises, 1) * power_ratio(_LEAST_CLICK_DB)
    is_click = (rises > thresholds[:, None]).mean(axis=1) > 0.5
    return joined([(frame, frame + 1) for frame in frames[is_click].tolist()], 4)

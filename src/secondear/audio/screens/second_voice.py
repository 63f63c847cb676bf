"""A second voice in the background: quieter talk that fills the speaker's pauses."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spans import joined, runs
from secondear.audio.spectrum import decibels, power_ratio, spread

_LOUDEST_DB = -10  # against the speaker's own syllables
_QUIETEST_DB = -28
_SYLLABLE_FRAMES = 15
_WINDOW_FRAMES = 800
# A speaker's own voice trails off now and then, but not this often or for this long.
_FEWEST_STRETCHES = 3
_LEAST_FRAMES = 200


def find_second_voice(voice: Voice) -> Iterator[Defect]:
    syllable_power = np.percentile(voice.power[voice.speaking], 92)
    levels = spread(voice.power, _SYLLABLE_FRAMES) / syllable_power
    is_loud = levels >= power_ratio(_LOUDEST_DB)
    is_faint = voice.speaking & ~is_loud & (levels > power_ratio(_QUIETEST_DB))
    # The quieter side of a mixed call waits its turn. A voice in the background runs into the speaker's.
    stretches = [
        (start, end)
        for start, end in runs(is_faint)
        if end - start >= _SYLLABLE_FRAMES and is_loud[max(0, start - 1) : end + 1].any()
    ]
    crowded = []
    for start, _ in stretches:
        nearby = [(first, last) for first, last in stretches if start <= first < start + _WINDOW_FRAMES]
        if len(nearby) >= _FEWEST_STRETCHES and sum(last - first for first, last in nearby) >= _LEAST_FRAMES:
            crowded.append((start, nearby[-1][1]))
    for start, end in joined(crowded, _WINDOW_FRAMES // 2):
        snr_db = -float(decibels(np.median(levels[start:end][is_faint[start:end]])))
        severity = severity_between(snr_db, -_QUIETEST_DB, 0)
        yield Defect(start, end, severity, {"snr_db": snr_db, "second_voice": True})

"""Truncation: a voice that is cut off in the middle of a sound, with nobody interrupting it."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import TICKS_PER_FRAME, Defect, Voice, severity_between
from secondear.audio.spans import runs
from secondear.audio.spectrum import decibels, power_ratio

_SILENT_BELOW_SPEECH_DB = -24
_LEAST_SILENT_TICKS = 90  # a shorter hole is a dropout
# A cut is sheer if its very last 5 ms are loud. A short fade, or a codec, blurs that: then the 12 ms before
# must be louder, and about as loud as the 25 ms before those. Less is a voice dying away, and more a click.
_SHEER_LEVEL_DB = -9
_SHEER_FALL_DB = 38
_BLURRED_LEVEL_DB = -4.5
_BLURRED_FALL_DB = 24
_FADING_DB = -5
_CLICK_DB = 10
_INTERRUPTED_WITHIN_FRAMES = 150
_SHOWN_FRAMES = 30


def screen(voice: Voice) -> Iterator[Defect]:
    power = voice.tick_power
    for first, last in runs(power < voice.speech_power * power_ratio(_SILENT_BELOW_SPEECH_DB)):
        frame = first // TICKS_PER_FRAME
        if last - first < _LEAST_SILENT_TICKS or frame < 10 or not voice.speaking[frame - 6]:
            continue
        ticks = power[first - 16 : first + 5] / voice.speech_power
        earlier_db, last_db, edge_db, after_db = decibels(
            np.array([ticks[:10].mean(), ticks[10:15].mean(), ticks[14:16].max(), np.median(ticks[16:])])
        )
        is_sheer = edge_db > _SHEER_LEVEL_DB and edge_db - after_db > _SHEER_FALL_DB
        is_blurred = last_db > _BLURRED_LEVEL_DB and last_db - after_db > _BLURRED_FALL_DB
        if not is_sheer and not (is_blurred and _FADING_DB < last_db - earlier_db < _CLICK_DB):
            continue
        if voice.other and voice.other.speaking[max(0, frame - _INTERRUPTED_WITHIN_FRAMES) : frame].any():
            continue  # stopping at once is what an interrupted agent should do
        severity = severity_between(last_db, -20, 20)
        yield Defect(
            max(0, frame - _SHOWN_FRAMES),
            frame + _SHOWN_FRAMES // 2,
            severity,
            {"step_db": last_db - after_db},
        )

"""Truncation: a voice that is cut off in the middle of a sound, with nobody interrupting it."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.voice import TICKS_PER_FRAME, Defect, Voice, severity_between
from secondear.audio.spans import runs
from secondear.audio.spectrum import decibels, power_ratio

_SILENT_BELOW_SPEECH_DB = -24
_LEAST_SILENT_TICKS = 90  # a shorter hole is a dropout
# The last sound's level against the speech, and the fall that it then needs: a quieter one, a sheer drop.
_CUTS_DB = ((-6.5, 24), (-13, 42))
# Against the 25 ms before. Under this the voice was dying away; over it, the sound is a click.
_FADING_DB, _CLICK_DB = -5, 10
_INTERRUPTED_WITHIN_FRAMES = 150
_SHOWN_FRAMES = 30


def screen(voice: Voice) -> Iterator[Defect]:
    power = voice.tick_power
    for first, last in runs(power < voice.speech_power * power_ratio(_SILENT_BELOW_SPEECH_DB)):
        frame = first // TICKS_PER_FRAME
        if last - first < _LEAST_SILENT_TICKS or frame < 10 or not voice.speaking[frame - 6]:
            continue
        earlier_db, last_db, after_db = decibels(
            np.array(
                [
                    power[first - 16 : first - 6].mean(),
                    power[first - 6 : first - 1].mean(),
                    np.median(power[first : first + 5]),
                ]
            )
        )
        level_db, step_db = last_db - decibels(voice.speech_power), last_db - after_db
        if not any(level_db > least_db and step_db > fall_db for least_db, fall_db in _CUTS_DB):
            continue
        if not _FADING_DB < last_db - earlier_db < _CLICK_DB:
            continue
        if voice.other and voice.other.speaking[max(0, frame - _INTERRUPTED_WITHIN_FRAMES) : frame].any():
            continue  # stopping at once is what an interrupted agent should do
        severity = severity_between(level_db, -20, 20)
        yield Defect(
            max(0, frame - _SHOWN_FRAMES), frame + _SHOWN_FRAMES // 2, severity, {"step_db": step_db}
        )

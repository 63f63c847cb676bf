"""Noise: a lasting background too close to the level of the voice, or a second voice."""

from collections.abc import Iterator

import numpy as np

from secondear.audio.screens.second_voice import find_second_voice
from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spans import runs
from secondear.audio.spectrum import decibels, power_ratio, spread

_LEAST_SNR_DB = 17.5
_REACH_FRAMES = 50
_LEAST_SPEECH_FRAMES = 40
_LEAST_PAUSE_FRAMES = 80


def screen(voice: Voice) -> Iterator[Defect]:
    yield from _steady_noise(voice)
    yield from find_second_voice(voice)


def _steady_noise(voice: Voice) -> Iterator[Defect]:
    bands = voice.spectrum.bands
    # Fluent speech can keep any one band busy for a second, but not all of them: it has dips.
    smooth = (bands + np.roll(bands, 1, axis=0) + np.roll(bands, -1, axis=0)) / 3
    lowest = spread(spread(smooth, _REACH_FRAMES, np.minimum), _REACH_FRAMES).sum(axis=1)
    for start, end in runs(lowest > voice.speech_power * power_ratio(-_LEAST_SNR_DB - 9)):
        speaking = voice.speaking[start:end]
        power = voice.power[start:end]
        # With no speech in it, a lasting sound is more likely hold music or a ringing tone.
        if end - start <= 2 * _REACH_FRAMES or speaking.sum() < _LEAST_SPEECH_FRAMES:
            continue
        if (~speaking).sum() >= _LEAST_PAUSE_FRAMES:
            noise = float(np.median(power[~speaking]))
        elif _rests_on_a_floor(smooth[start:end]):
            noise = float(np.quantile(smooth[start:end], 0.2, axis=0).sum())
        else:
            continue
        snr_db = float(decibels(max(power[speaking].mean() - noise, noise / 10)) - decibels(noise))
        if snr_db < _LEAST_SNR_DB:
            yield Defect(start, end, severity_between(snr_db, _LEAST_SNR_DB, 0), {"snr_db": snr_db})


def _rests_on_a_floor(bands: np.ndarray) -> bool:
    """Under noise, a band's quieter moments are all about equally loud. In clean speech they are not."""
    quietest, quiet = np.quantile(bands, (0.05, 0.3), axis=0)
    return bool(np.median(decibels(quiet) - decibels(quietest)) < 3)

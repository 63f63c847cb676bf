"""Echo: a voice that is heard again a moment later, on its own channel or on the other speaker's."""

from collections.abc import Iterator

import numpy as np
import scipy

from secondear.audio.screens.voice import Defect, Voice, severity_between
from secondear.audio.spectrum import FRAME_S, decibels, power_ratio
from secondear.audio.stream import Samples

_QUIETEST_DB = -20
_SHORTEST_DELAY_S = 0.04  # anything sooner is heard as the room, or as one voice
_LONGEST_DELAY_FRAMES = 100
_LEAST_FRAMES = 60
_BAND_HZ = (200, 3400)
_STEP_HZ = 4000  # lags are looked at in steps of a quarter of a millisecond
_LEAST_PROMINENCE = 7.0


def screen(voice: Voice) -> Iterator[Defect]:
    for start, end in voice.pieces(250):
        if end - start < _LEAST_FRAMES:
            continue
        echoes = {False: _on_own_channel(voice, start, end), True: _on_other_channel(voice, start, end)}
        for crosses, echo in echoes.items():
            if echo is None:
                continue
            delay_s, gain_db = echo
            if gain_db >= _QUIETEST_DB:
                measurements = {"delay_s": delay_s, "gain_db": gain_db, "on_other_channel": float(crosses)}
                yield Defect(start, end, severity_between(gain_db, _QUIETEST_DB, -3), measurements)


def _on_own_channel(voice: Voice, start: int, end: int) -> tuple[float, float] | None:
    """An echo ripples the whole spectrum evenly, which makes one sharp peak in the cepstrum."""
    spectrum = voice.spectrum
    cepstrum = _cepstrum(spectrum.cut(start, end + 20), spectrum.rate_hz)
    lag = _peak(cepstrum[: min(_LONGEST_DELAY_FRAMES, (end - start) * 2 // 3) * _STEP_HZ // 100])
    if lag is None or not _lasts(voice, start, end + 20, lag):
        return None
    return lag / _STEP_HZ, float(2 * decibels(min(1, cepstrum[lag])))


def _lasts(voice: Voice, start: int, end: int, lag: int) -> bool:
    """One repeated syllable makes such a peak too, but an echo is there in both halves."""
    middle = (start + end - lag * 100 // _STEP_HZ) // 2
    delay = lag * 100 // _STEP_HZ
    halves = (voice.spectrum.cut(a, b) for a, b in ((start, middle + delay), (middle, end)))
    return all(
        _prominence(_cepstrum(half, voice.spectrum.rate_hz), lag) > _LEAST_PROMINENCE / 2 for half in halves
    )


def _on_other_channel(voice: Voice, start: int, end: int) -> tuple[float, float] | None:
    if not voice.other:
        return None
    reach = end + _LONGEST_DELAY_FRAMES
    power = voice.power[start:end]
    if voice.other.power[start:reach].sum() < power.sum() * power_ratio(_QUIETEST_DB):
        return None
    rate_hz = voice.spectrum.rate_hz
    source = voice.spectrum.cut(start, end)
    heard = voice.other.spectrum.cut(start, reach)
    size = _size(len(source) + _LONGEST_DELAY_FRAMES * voice.spectrum.hop, rate_hz)
    cross = _band(heard, size, rate_hz) * _band(source, size, rate_hz).conj()
    likeness = _by_lag(cross * (1 / (np.abs(cross) + 1e-20)), size * _STEP_HZ // rate_hz)
    lag = _peak(likeness)
    if lag is None or likeness[lag] < likeness.max():  # the tail of a microphone's bleed is no echo
        return None
    delayed = voice.other.power[start + round(lag / _STEP_HZ / FRAME_S) :][: len(power)]
    loud = np.flatnonzero(power[: len(delayed)] > power.mean())
    if not len(loud):
        return None
    gain_db = float(decibels(np.quantile(delayed[loud] / power[loud], 0.4)))
    return lag / _STEP_HZ, gain_db


def _cepstrum(samples: Samples, rate_hz: int) -> Samples:
    """Returns the cepstrum, scaled so that the height of an echo's peak is its gain."""
    size = _size(len(samples), rate_hz)
    level = 2 * np.log(np.abs(_band(samples, size, rate_hz)) + 1e-10)
    lags = size * _STEP_HZ // rate_hz
    # Taking differences, and undoing that by lag, keeps the voice's own tilt from leaking into every lag.
    by_lag = _by_lag(np.diff(level), lags)
    cepstrum: Samples = by_lag / (
        2 * np.sin(np.arange(len(by_lag), dtype=np.float32).clip(1) * (np.pi / lags))
    )
    return cepstrum


def _band(samples: Samples, size: int, rate_hz: int) -> np.ndarray:
    low, high = (hz * size // rate_hz for hz in _BAND_HZ)
    bins: np.ndarray = scipy.fft.rfft(samples, size)[low:high]
    return bins


def _by_lag(by_frequency: np.ndarray, lags: int) -> Samples:
    """The envelope, so that a delay that is no whole number of samples loses nothing."""
    by_lag = scipy.fft.ifft(by_frequency, lags, norm="forward")[: _LONGEST_DELAY_FRAMES * _STEP_HZ // 100]
    envelope: Samples = np.abs(by_lag) / len(by_frequency)
    return envelope


def _size(least: int, rate_hz: int) -> int:
    """Rounds up to one of a few FFT sizes, since each new size costs more to plan than to use."""
    step = rate_hz // _STEP_HZ * 1024
    return int(scipy.fft.next_fast_len(least // step + 1, real=True)) * step


def _peak(by_lag: Samples) -> int | None:
    first = round(_SHORTEST_DELAY_S * _STEP_HZ)
    lag = first + int(by_lag[first:].argmax())
    return lag if _prominence(by_lag, lag) > _LEAST_PROMINENCE else None


def _prominence(by_lag: Samples, lag: int) -> float:
    around = np.concatenate([by_lag[lag - 100 : lag - 8], by_lag[lag + 8 : lag + 100]])
    return float(by_lag[lag] / (np.median(around) + 1e-20))

"""Splices: a short sound from elsewhere in the call, put over or in place of a part of a word.

Spectra suggest which sounds may be copies. The phases of their upper frequencies confirm it, since there two
sayings of a vowel soon drift apart. A synthetic voice repeats itself exactly, so a splice needs seams too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from secondear.audio.screens.voice import SKETCH_FRAMES, Defect, Voice, severity_between
from secondear.audio.spans import Run, runs
from secondear.audio.spectrum import FRAME_S, decibels, power_ratio
from secondear.audio.stream import Samples

_LOUD_BELOW_SPEECH_DB = -14
_NEAREST_FRAMES = 7
_ALIKE = 0.4  # the least likeness of two sketches that is worth the slower check
_FFT_S = 0.128
_BAND_BINS = slice(170, 426)  # 1,330 to 3,330 Hz
_LAGS = 512
_LAGS_PER_FRAME = 40
# How well the phases agree at the best lag, and by how much less at any other: a vowel fits at several.
_COPY = 0.6
_LEAD = 0.44
_UNRELATED = 0.27
_CONTEXT_FRAMES = 120
_ADJOINING_FRAMES = 15
_ROWS_AT_ONCE = 256
_MOST_CHECKED = 30
_CLEARLY_SMOOTHER = 0.4
_ONSET_DB = -10
_EXACT_COPY = 0.72
_FAINT_ECHO_DB = 22  # a twin that is this much quieter or louder is an echo, or its source
# The evidence adds up the joins' roughness, the neighbours' contrast, and the copy's length and exactness.
_LEAST_CONTRAST = 1.4
_FULL_CONTRAST = 2.5
_FULL_LENGTH_FRAMES = 11
_LENGTH_WEIGHT = 0.2
_AGREEMENT_WEIGHT = 4.0
_LEAST_SEAM_EVIDENCE = 9.55


@dataclass(frozen=True)
class _Match:
    agreement: float
    frame: int
    source: Voice
    shift: int  # in samples, from the frame to its twin in the source


def find_splices(voice: Voice) -> Iterator[Defect]:
    matches = list(_matches(voice, voice))
    if voice.other and voice.other.speech:
        matches += _matches(voice, voice.other)
    seen = np.zeros(len(voice.power), bool)
    for match in sorted(matches, key=lambda match: -match.agreement)[:_MOST_CHECKED]:
        if seen[match.frame] or not (extent := _extent_within_speech(voice, match)):
            continue
        start, end = extent
        seen[max(0, start - SKETCH_FRAMES) : end] = True
        away = round(match.shift / voice.spectrum.hop)
        if _has_seams(voice, match, extent):
            length_s = (end - start) * FRAME_S
            measurements = {"length_s": length_s, "twin_after_s": away * FRAME_S}
            yield Defect(start, end, severity_between(length_s, 0, 0.6), measurements)


def _has_seams(voice: Voice, match: _Match, extent: Run) -> bool:
    """A word that a synthetic voice says twice joins its neighbours smoothly, and has like neighbours."""
    start, end = extent
    source = match.source
    away = round(match.shift / voice.spectrum.hop)
    level = voice.power[start:end].mean() / voice.speech_power
    twin_level = source.power[max(0, start + away) : max(1, end + away)].mean() / source.speech_power
    if abs(decibels(level) - decibels(twin_level)) > _FAINT_ECHO_DB:
        return False
    # The start of a word is abrupt too, and two sayings of it agree roughly.
    is_onset = voice.power[max(0, start - 3) : start + 3].max() < voice.speech_power * power_ratio(_ONSET_DB)
    if is_onset and match.agreement < _EXACT_COPY:
        return False
    roughness = _roughness(voice, start, end)
    # Of the two places, the original joins its neighbours more smoothly. In doubt, both are shown.
    if roughness < _roughness(source, start + away, end + away) - _CLEARLY_SMOOTHER:
        return False
    contrast = min(_contrast_of_neighbours(voice, source, extent, away), _FULL_CONTRAST)
    length = _LENGTH_WEIGHT * min(end - start, _FULL_LENGTH_FRAMES)
    exactness = _AGREEMENT_WEIGHT * match.agreement
    return contrast > _LEAST_CONTRAST and roughness + contrast + length + exactness > _LEAST_SEAM_EVIDENCE


def _contrast_of_neighbours(voice: Voice, source: Voice, extent: Run, away: int) -> float:
    """How much the sounds before and after a piece differ from those around its twin."""
    start, end = extent
    frames = np.array([np.arange(start - 9, start - 2), np.arange(end + 2, end + 9)])
    difference = _log_spectra(voice, frames, 1e-4) - _log_spectra(source, frames + away, 1e-4)
    return float(np.sqrt(np.square(difference).mean(axis=(1, 2))).mean())


def _log_spectra(voice: Voice, frames: NDArray[np.intp], floor: float) -> Samples:
    """Returns the frames' log spectra in the telephone's band.

    `floor` is the least power that counts, as a share of the speech's.
    """
    bins = voice.spectrum.bins[frames.clip(0, len(voice.power) - 1), 2:66]
    levels: Samples = np.log(bins + voice.speech_power * floor)
    return levels


def _matches(voice: Voice, source: Voice) -> Iterator[_Match]:
    frames, sketches = voice.sketches
    places, their_sketches = source.sketches
    if not len(places):
        return
    hop = voice.spectrum.hop
    is_loud = voice.power[frames + SKETCH_FRAMES // 2] > voice.speech_power * power_ratio(
        _LOUD_BELOW_SPEECH_DB
    )
    asked = np.flatnonzero(is_loud)[::2]
    for start in range(0, len(asked), _ROWS_AT_ONCE):
        rows = asked[start : start + _ROWS_AT_ONCE]
        likeness = sketches[rows] @ their_sketches.T
        too_near = np.searchsorted(places, frames[rows, None] + [1 - _NEAREST_FRAMES, _NEAREST_FRAMES])
        for row, (first, last) in zip(likeness, too_near, strict=True):
            row[first:last] = -1
        nearest = likeness.argmax(axis=1)
        alike = likeness[np.arange(len(rows)), nearest] > _ALIKE
        here = frames[rows[alike]]
        aways = places[nearest[alike]] - frames[rows[alike]]
        agreement = _agreement(voice, source, here, aways * hop, SKETCH_FRAMES)
        for candidate in np.flatnonzero(agreement.max(axis=1) > _COPY):
            by_lag = agreement[candidate]
            lag = int(agreement[candidate].argmax())
            if by_lag[lag] - np.delete(by_lag, slice(max(0, lag - 4), lag + 5)).max() > _LEAD:
                shift = (int(aways[candidate]) - 1) * hop + lag * hop // _LAGS_PER_FRAME
                yield _Match(by_lag[lag], int(here[candidate]), source, shift)
                if source is voice:  # a sound with another on top may not find its twin, but is found by it
                    yield _Match(by_lag[lag], int(here[candidate] + aways[candidate]), source, -shift)


def _agreement(
    voice: Voice, source: Voice, frames: NDArray[np.intp], shifts: NDArray[np.intp] | int, length: int
) -> Samples:
    """For the piece at each frame, from 0 to 1 by lag. The lags begin one frame before the shift."""
    hop = voice.spectrum.hop
    size = round(_FFT_S * voice.spectrum.rate_hz)

    def spectra(samples: Samples, starts: NDArray[np.intp], count: int) -> NDArray[np.complex64]:
        pieces = sliding_window_view(samples, count)[starts.clip(0, len(samples) - count)]
        padded = np.zeros((len(starts), size), np.float32)
        np.multiply(pieces, np.sqrt(np.hanning(count), dtype=np.float32), out=padded[:, :count])
        bins: NDArray[np.complex64] = scipy.fft.rfft(padded, overwrite_x=True)
        return bins[:, _BAND_BINS]

    cross = spectra(source.spectrum.samples, (frames - 1) * hop + shifts, (length + 2) * hop)
    cross *= spectra(voice.spectrum.samples, frames * hop, length * hop).conj()
    cross *= 1 / (np.abs(cross) * cross.shape[1] + 1e-30)
    agreement: Samples = np.abs(scipy.fft.ifft(cross, _LAGS, norm="forward")[:, : 2 * _LAGS_PER_FRAME])
    return agreement


def _extent_within_speech(voice: Voice, match: _Match) -> Run | None:
    """Where the copy lies, if other speech leads into it or out of it. A prompt played twice has none."""
    centres = np.arange(
        max(3, match.frame - _CONTEXT_FRAMES), min(len(voice.power) - 3, match.frame + _CONTEXT_FRAMES)
    )
    by_lag = _agreement(voice, match.source, centres - 3, match.shift, 6)
    agreement = by_lag[:, _LAGS_PER_FRAME - 1 : _LAGS_PER_FRAME + 2].max(axis=1)
    found_at = match.frame + SKETCH_FRAMES // 2 - centres[0]
    for first, last in runs(agreement > _UNRELATED):
        if first - 3 <= found_at < last + 3:
            loud = voice.power[centres] > voice.speech_power * power_ratio(_LOUD_BELOW_SPEECH_DB - 4)
            near = slice(max(0, first - _ADJOINING_FRAMES), last + _ADJOINING_FRAMES)
            if (loud & (agreement < _UNRELATED * 0.6))[near].sum() >= 3:
                return int(centres[first]), int(centres[last - 1]) + 1
    return None


def _roughness(voice: Voice, start: int, end: int) -> float:
    """How abruptly the spectrum changes at the two ends of a stretch."""
    edges = np.array([[start + 1], [end - 1]]) + np.arange(-2, 3)
    before, at, after = (_log_spectra(voice, edges + step, 1e-5) for step in (-2, 0, 2))
    change = (after - before).std(axis=2) + np.maximum(at - np.maximum(before, after), 0).mean(axis=2)
    return float(change.max(axis=1).mean())

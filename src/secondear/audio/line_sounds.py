"""Sounds of the telephone line that are not speech: tones and hold music."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from secondear.audio.screens.voice import Voice
from secondear.audio.spans import Run, joined, mask_of, runs
from secondear.audio.spectrum import BIN_HZ, FRAME_S, Spectrum, power_ratio, spread
from secondear.audio.stream import Samples
from secondear.records.conversation import Role
from secondear.records.score import Moment

# The frequencies are those of ITU-T Q.23 (keys) and E.180 (the tones of each country).
_KEY_TONES_HZ = [(row, column) for row in (697, 770, 852, 941) for column in (1209, 1336, 1477, 1633)]
_RING_TONES_HZ = [(440, 480), (400, 450)]
_BUSY_TONES_HZ = [(480, 620)]
_SINGLE_TONES_HZ = [(400,), (425,), (440,), (450,)]  # a long one rings, and a run of short ones is busy
_TONE_TOLERANCE = 0.018
_TONE_BAND_HZ = (300, 1750)
_TONE_PURITY = 0.9
_TONE_SWELL_DB = 4
_SHORTEST_KEY_FRAMES = 4
_SHORTEST_TONE_FRAMES = 20
_LONGEST_BUSY_FRAMES = 70
_FEWEST_BUSY_TONES = 3
_LONGEST_BREAK_S = {"keypad_tone": 0.0, "ringback": 5.0, "busy_tone": 0.8, "hold_music": 2.5}
_QUIETEST_DBFS = -58

_SHORTEST_MUSIC_FRAMES = 400
_MUSIC_BREAK_FRAMES = 100
_MUSIC_BELOW_SPEECH_DB = -24
_FALSE_WORD_FRAMES = 100  # music passes for speech now and then, but not for longer than this
_NOTE_WINDOW_S = 0.128
_NOTE_BAND_HZ = (200, 3000)
_LEAST_NOTE_HOLD = 0.22
_MOST_DRONE = 0.75


def find_line_sounds(voices: Mapping[Role | None, Voice], offset_s: float) -> Iterator[Moment]:
    """Yields the tones and hold music in one window of a recording, which starts at `offset_s`."""
    for role, voice in voices.items():
        tones = list(_tones(voice))
        music = [("hold_music", run) for run in _music(voice, [run for _, run in tones])]
        for kind, (start, end) in [*tones, *music]:
            start_s = round(offset_s + start * FRAME_S, 2)
            yield Moment(kind=kind, role=role, start_s=start_s, end_s=round(offset_s + end * FRAME_S, 2))


def merge_line_sounds(sounds: Iterable[Moment]) -> list[Moment]:
    """Makes one moment of the rings of a ringback, and of a piece of music that a window cut in two."""
    sounds = list(sounds)
    merged = []
    for kind, role in dict.fromkeys((sound.kind, sound.role) for sound in sounds):
        spans = [sound.span_s for sound in sounds if (sound.kind, sound.role) == (kind, role)]
        for start_s, end_s in joined(spans, _LONGEST_BREAK_S[kind]):
            merged.append(Moment(kind=kind, role=role, start_s=start_s, end_s=end_s))
    return sorted(merged, key=lambda sound: sound.span_s)


def _tones(voice: Voice) -> Iterator[tuple[str, Run]]:
    short_tones = []
    for start, end in _narrow_runs(voice):
        frequencies_hz = _frequencies_hz(voice.spectrum, (start, end))
        if frequencies_hz in _KEY_TONES_HZ:
            yield "keypad_tone", (start, end)
        elif frequencies_hz is None or end - start < _SHORTEST_TONE_FRAMES:
            continue
        elif frequencies_hz in _BUSY_TONES_HZ:
            yield "busy_tone", (start, end)
        elif frequencies_hz in _RING_TONES_HZ or end - start > _LONGEST_BUSY_FRAMES:
            yield "ringback", (start, end)
        else:
            short_tones.append((start, end))
    for start, end in joined(short_tones, _LONGEST_BUSY_FRAMES):
        if sum(start <= tone_start < end for tone_start, _ in short_tones) >= _FEWEST_BUSY_TONES:
            yield "busy_tone", (start, end)


def _narrow_runs(voice: Voice) -> list[Run]:
    """Returns the runs of frames whose power is steady and lies almost all in the band of the tones."""
    band = voice.spectrum.bins[:, _TONE_BAND_HZ[0] // BIN_HZ : _TONE_BAND_HZ[1] // BIN_HZ]
    power = band.sum(axis=1)
    is_narrow = (power > _TONE_PURITY * voice.power) & (power > power_ratio(_QUIETEST_DBFS))
    is_narrow[is_narrow] = np.sort(band[is_narrow])[:, -7:].sum(axis=1) > _TONE_PURITY * power[is_narrow]
    return [
        (start, end)
        for start, end in joined(runs(is_narrow), 1)
        if end - start >= _SHORTEST_KEY_FRAMES and _is_steady(band[start:end])
    ]


def _is_steady(band: Samples) -> bool:
    """Whether the level holds steady. A vowel can be as narrow as a tone, but it swells and fades."""
    from scipy.ndimage import uniform_filter1d  # slow to import

    without_beats = uniform_filter1d(band[1:-1].sum(axis=1), 5)
    quiet, loud = np.percentile(without_beats, (20, 80))
    return bool(loud < quiet * power_ratio(_TONE_SWELL_DB))


def _frequencies_hz(spectrum: Spectrum, run: Run) -> tuple[int, ...] | None:
    """The known tone that holds nearly all the power of this stretch, if any does."""
    samples = spectrum.cut(*run)[: spectrum.rate_hz]
    tapered = samples * np.hanning(len(samples)).astype(np.float32)
    power = np.square(np.abs(scipy.fft.rfft(tapered, spectrum.rate_hz)))  # a bin for each Hz
    lobe_hz = 1.5 * spectrum.rate_hz / len(samples)
    total = power[100:].sum()
    strongest_hz = int(power.argmax())
    for tone_hz in (*_KEY_TONES_HZ, *_RING_TONES_HZ, *_BUSY_TONES_HZ, *_SINGLE_TONES_HZ):
        if min(abs(strongest_hz - frequency_hz) for frequency_hz in tone_hz) > _TONE_TOLERANCE * strongest_hz:
            continue
        shares = []
        for frequency_hz in tone_hz:
            reach_hz = round(max(lobe_hz, _TONE_TOLERANCE * frequency_hz))
            shares.append(power[frequency_hz - reach_hz : frequency_hz + reach_hz + 1].sum() / total)
        if sum(shares) > _TONE_PURITY and min(shares) > 0.1:
            return tone_hz
    return None


def _music(voice: Voice, tones: list[Run]) -> Iterator[Run]:
    quietest = power_ratio(_QUIETEST_DBFS)
    if voice.speech:
        quietest = max(quietest, voice.speech_power * power_ratio(_MUSIC_BELOW_SPEECH_DB))
    sentences = [(start, end) for start, end in joined(voice.speech, 50) if end - start > _FALSE_WORD_FRAMES]
    is_sounding = voice.power > quietest
    is_taken = spread(mask_of([*sentences, *tones], len(is_sounding)), 2)
    for free_start, free_end in runs(~is_taken):
        for start, end in joined(runs(is_sounding[free_start:free_end]), _MUSIC_BREAK_FRAMES):
            run = (free_start + start, free_start + end)
            is_lasting = end - start >= _SHORTEST_MUSIC_FRAMES and is_sounding[slice(*run)].mean() > 0.6
            if is_lasting and voice.speaking[slice(*run)].mean() < 0.3 and _has_notes(voice.spectrum, run):
                yield run


def _has_notes(spectrum: Spectrum, run: Run) -> bool:
    """Notes hold their pitch for a moment, unlike speech or noise, and then change, unlike a hum."""
    from scipy.ndimage import uniform_filter1d  # slow to import

    length = round(_NOTE_WINDOW_S * spectrum.rate_hz)
    windows = sliding_window_view(spectrum.cut(*run), length)[::length] * np.hanning(length).astype(
        np.float32
    )
    low, high = (round(edge_hz * _NOTE_WINDOW_S) for edge_hz in _NOTE_BAND_HZ)
    magnitudes = np.abs(scipy.fft.rfft(windows))[:, low:high]
    levels = np.log(magnitudes + 0.01 * magnitudes.max(axis=1, keepdims=True) + 1e-9)
    peaks = levels - uniform_filter1d(levels, 15, axis=1)
    peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-9
    hold = np.median(np.einsum("ij,ij->i", peaks[1:], peaks[:-1]))
    drone = np.square(peaks.mean(axis=0)).sum()
    return bool(hold > _LEAST_NOTE_HOLD and drone < _MOST_DRONE * hold)

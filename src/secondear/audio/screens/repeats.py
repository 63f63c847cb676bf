"""Finds pieces of sound that are followed at once by exact copies of themselves.

A vowel repeats itself too, but it fits best one pitch period later, and nearly as well at other periods. A
copy fits at one delay only. The search runs on whitened speech, where formants cannot make two sounds alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from secondear.audio.screens.whitening import WHITENED_HOP, WHITENED_HZ, whiten
from secondear.audio.spans import Mask
from secondear.audio.spectrum import FRAME_S, Spectrum, power_ratio
from secondear.audio.stream import Samples

_MS = WHITENED_HZ // 1000  # samples in a millisecond
_SHORTEST_PITCH = 2 * _MS
_LONGEST_PITCH = 18 * _MS
_PEAK_WIDTH = _MS
_SHORTEST_COPY = 15 * _MS
_CANDIDATE_LIKENESS = 0.55
_LEAST_LIKENESS = 0.76
_LEAST_LEAD = 0.15  # over the fit at any other delay nearby
_ECHO_DB = -4
_STEP = 5 * _MS
_REACH = 2000 * _MS


@dataclass(frozen=True)
class _Search:
    """A longer piece can be looked for with longer blocks, and so fewer of them. Lengths are in samples."""

    block: int
    every_frames: int
    shortest_delay: int
    longest_delay: int


_SEARCHES = (
    _Search(block=100 * _MS, every_frames=15, shortest_delay=140 * _MS, longest_delay=540 * _MS),
    _Search(block=40 * _MS, every_frames=5, shortest_delay=40 * _MS, longest_delay=152 * _MS),
    _Search(block=20 * _MS, every_frames=2, shortest_delay=_SHORTEST_PITCH, longest_delay=44 * _MS),
)


@dataclass(frozen=True)
class Repeat:
    """`start` and `end` are the frames of the copies, without the original that they follow."""

    start: int
    end: int
    piece_s: float
    length_s: float
    likeness: float


def find_repeats(spectrum: Spectrum, is_speech: Mask, is_loud: Mask) -> list[Repeat]:
    whitened = whiten(spectrum, is_speech)
    repeats: list[Repeat] = []
    is_taken = np.zeros(len(is_loud), bool)
    for search in _SEARCHES:
        for frame, delay in _candidates(whitened, is_loud, search):
            repeat = None if is_taken[frame] else _confirmed(whitened, frame, delay)
            if repeat and not _is_echo(spectrum, repeat):
                repeats.append(repeat)
                is_taken[max(0, repeat.start - 1) : repeat.end + 1] = True
    return sorted(repeats, key=lambda repeat: repeat.start)


def _candidates(whitened: Samples, is_loud: Mask, search: _Search) -> Iterator[tuple[int, int]]:
    """Yields the frames whose block is like an earlier one, each with the delay between the two."""
    length = search.longest_delay + search.block
    frames = np.flatnonzero(is_loud)[:: search.every_frames]
    ends = frames * WHITENED_HOP + (WHITENED_HOP + search.block) // 2
    inside = (ends >= length) & (ends <= len(whitened))
    frames = frames[inside]
    ends = ends[inside]
    at_once = 2**16 // length  # few enough to stay in the processor's cache
    for first in range(0, len(frames), at_once):
        history = sliding_window_view(whitened, length)[ends[first : first + at_once] - length]
        block = history[:, -search.block :]
        products = scipy.fft.irfft(scipy.fft.rfft(history) * scipy.fft.rfft(block, length).conj())
        by_delay = products[:, search.longest_delay - search.shortest_delay :: -1]
        best = by_delay.max(axis=1)
        # One piece played many times fits at several delays, and the shortest of them is its length.
        delays = (by_delay > 0.9 * best[:, None]).argmax(axis=1) + search.shortest_delay
        is_alike = best > _CANDIDATE_LIKENESS * np.einsum("ij,ij->i", block, block)
        for row in np.flatnonzero(is_alike & (delays > _LONGEST_PITCH)):
            peak = by_delay[row, delays[row] - search.shortest_delay :][:_PEAK_WIDTH]
            yield int(frames[first + row]), int(delays[row] + peak.argmax())


def _is_echo(spectrum: Spectrum, repeat: Repeat) -> bool:
    """Where a voice has stopped, its echo is an exact copy too, but a quieter one."""
    delay = round(repeat.piece_s / FRAME_S)
    copy_power = spectrum.bands[repeat.start : repeat.end].sum()
    original_power = spectrum.bands[max(0, repeat.start - delay) : repeat.end - delay].sum()
    return bool(copy_power < original_power * power_ratio(_ECHO_DB))


def _confirmed(whitened: Samples, frame: int, delay: int) -> Repeat | None:
    start, end = _extent(whitened, frame * WHITENED_HOP + WHITENED_HOP // 2, delay)
    if end - start < max(_SHORTEST_COPY, 0.4 * delay):
        return None
    likeness, rival = _fit(whitened, start, end, delay)
    if likeness < _LEAST_LIKENESS or likeness - rival < _LEAST_LEAD:
        return None
    return Repeat(
        start=start // WHITENED_HOP,
        end=(end - 1) // WHITENED_HOP + 1,
        piece_s=delay / WHITENED_HZ,
        length_s=(end - start) / WHITENED_HZ,
        likeness=likeness,
    )


def _extent(whitened: Samples, centre: int, delay: int) -> tuple[int, int]:
    """Returns the stretch around `centre`, in samples, that best matches what came `delay` before it."""
    first = centre - min(_REACH, 12 * delay, centre - delay) // _STEP * _STEP
    last = centre + min(_REACH, 12 * delay, len(whitened) - centre) // _STEP * _STEP
    copy = whitened[first:last].reshape(-1, _STEP)
    original = whitened[first - delay : last - delay].reshape(-1, _STEP)
    evidence = (copy * original - 0.2 * (copy * copy + original * original)).sum(axis=1) - 1e-6
    totals = np.concatenate([[0], evidence.cumsum()])
    middle = (centre - first) // _STEP
    return first + int(totals[: middle + 1].argmin()) * _STEP, centre + int(totals[middle:].argmax()) * _STEP


def _fit(whitened: Samples, start: int, end: int, delay: int) -> tuple[float, float]:
    """Returns how well the stretch fits at the delay, and how well at the best shorter delay nearby."""
    reach = min(delay - _SHORTEST_PITCH, _LONGEST_PITCH)
    copy = whitened[start:end]
    original = whitened[start - delay : end - delay + reach]
    size = scipy.fft.next_fast_len(len(original), real=True)
    envelope = 2 * np.abs(
        scipy.fft.ifft(scipy.fft.rfft(original, size) * scipy.fft.rfft(copy, size).conj(), size)[:reach]
    )
    envelope /= np.linalg.norm(copy) * np.linalg.norm(original[: len(copy)]) + 1e-9
    return float(envelope[0]), float(envelope[_PEAK_WIDTH:].max())

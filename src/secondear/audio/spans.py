"""Stretches of time, and runs of frames."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Run: TypeAlias = tuple[int, int]
Span: TypeAlias = tuple[float, float]
Time = TypeVar("Time", int, float)


def runs(mask: Mask) -> list[Run]:
    """Each run of true values, as its first index and one past its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def mask_of(spans: Iterable[Run], length: int) -> Mask:
    mask = np.zeros(length, bool)
    for start, end in spans:
        mask[max(0, start) : end] = True
    return mask


def joined(spans: Iterable[tuple[Time, Time]], longest_gap: Time) -> list[tuple[Time, Time]]:
    result: list[tuple[Time, Time]] = []
    for start, end in sorted(spans):
        if result and start - result[-1][1] <= longest_gap:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def overlap_s(spans: Iterable[Span], start_s: float, end_s: float) -> float:
    return sum(max(0.0, min(end, end_s) - max(start, start_s)) for start, end in spans)


def distances_s(times_s: NDArray[np.float64], spans: Sequence[Span]) -> NDArray[np.float64]:
    """How far each time is from the nearest of some sorted spans."""
    starts_s, ends_s = np.array([(-inf, -inf), *spans, (inf, inf)]).T
    following = np.searchsorted(starts_s, times_s, side="right")
    distances: NDArray[np.float64] = np.minimum(
        starts_s[following] - times_s, times_s - ends_s[following - 1]
    )
    return np.maximum(distances, 0)

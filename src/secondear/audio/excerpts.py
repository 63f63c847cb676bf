"""Small playable pieces of a call, and the outline of its waveform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from secondear.audio.mp3 import to_mp3
from secondear.audio.recording import Recording
from secondear.audio.spans import Span
from secondear.audio.stream import Samples
from secondear.records.conversation import Role

_OUTLINE_POINTS = 500


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    start_s: float
    end_s: float
    mp3: bytes


@dataclass(frozen=True, kw_only=True)
class Preview:
    clips: list[Excerpt]
    outlines: dict[Role | None, list[int]]  # each lane's peaks, 0 to 99, evenly over the call


def preview(recording: Recording, duration_s: float, spans: Sequence[Span], split: bool) -> Preview:
    parts: list[list[Samples]] = [[] for _ in spans]
    peaks: dict[Role | None, Samples] = {}
    for window in recording.windows():
        mixed = window.mixed()
        for span, pieces in zip(spans, parts, strict=True):
            pieces.append(window.cut(mixed, *span).copy())
        edges_s = np.linspace(0, duration_s, _OUTLINE_POINTS + 1)
        points = np.flatnonzero((edges_s[1:] > window.start_s) & (edges_s[:-1] < window.end_s))
        starts = np.clip((edges_s[points] - window.start_s) * window.rate_hz, 0, len(mixed) - 1).astype(
            np.intp
        )
        for role, lane in (window.lanes if split else {None: mixed}).items():
            outline = peaks.setdefault(role, np.zeros(_OUTLINE_POINTS, np.float32))
            outline[points] = np.maximum(outline[points], np.maximum.reduceat(np.abs(lane), starts))
    top = max(max(float(outline.max()) for outline in peaks.values()), 1e-6)
    return Preview(
        clips=[
            Excerpt(
                start_s=start_s,
                end_s=end_s,
                mp3=to_mp3([np.concatenate(pieces) / max(1, top)], window.rate_hz),
            )
            for (start_s, end_s), pieces in zip(spans, parts, strict=True)
        ],
        outlines={role: heights(lane_peaks, top) for role, lane_peaks in peaks.items()},
    )


def heights(peaks: Samples, top: float) -> list[int]:
    """Scales peaks to heights from 0 to 99, with quiet speech lifted so that it shows."""
    return [int(height) for height in np.rint(99 * (peaks / top) ** 0.7)]

"""One speaker's stretches of speech, searched by time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from math import inf

from secondear.audio.spans import Span


class Timeline:
    """The spans must be sorted, and must not overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = list(spans)
        self._starts = [start for start, _ in self.spans]
        self._ends = [end for _, end in self.spans]

    def at(self, time_s: float) -> Span | None:
        index = bisect_right(self._starts, time_s) - 1
        return self.spans[index] if index >= 0 and time_s < self._ends[index] else None

    def within(self, start_s: float, end_s: float) -> list[Span]:
        """The spans that reach into this stretch of time, whole."""
        return self.spans[bisect_right(self._ends, start_s) : bisect_left(self._starts, end_s)]

    def next_start(self, time_s: float) -> float:
        index = bisect_left(self._starts, time_s)
        return self._starts[index] if index < len(self._starts) else inf

    def last_end(self, time_s: float) -> float:
        index = bisect_right(self._ends, time_s)
        return self._ends[index - 1] if index else -inf

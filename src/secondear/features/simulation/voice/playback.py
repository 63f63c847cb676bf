"""What the caller hears. An agent may send audio faster than it plays, and then take it back."""

from dataclasses import dataclass, field

import numpy as np

from secondear.audio.stream import Samples
from secondear.audio.utterance import Utterance

_JITTER_S = 0.04  # audio that is no later than this continues what came before
_MOST_QUEUED_S = 600
_AUDIBLE = 0.01


@dataclass(frozen=True)
class Cut:
    at_s: float
    lost_s: float


@dataclass
class Playback:
    """The agent's side of the call, on the call's own clock."""

    rate_hz: int = 0  # that of the first audio
    cuts: list[Cut] = field(default_factory=list)  # where speech was queued, and never played
    _lane: Samples = field(default_factory=lambda: np.zeros(0, np.float32))
    _end: int = 0
    _marks: list[tuple[float, str]] = field(default_factory=list)

    @property
    def end_s(self) -> float:
        """When all that is queued will have played."""
        return self._end / self.rate_hz if self._end else 0.0

    def add(self, sound: Utterance, now_s: float) -> float:
        """Returns when it will start."""
        self.rate_hz = self.rate_hz or sound.rate_hz
        start = self._end if self._end and now_s <= self.end_s + _JITTER_S else self._at(now_s)
        samples = sound.at(self.rate_hz).samples[: max(0, self._at(now_s + _MOST_QUEUED_S) - start)]
        self._end = start + len(samples)
        if self._end > len(self._lane):
            self._lane = np.pad(self._lane, (0, 2 * self._end - len(self._lane)))
        self._lane[start : self._end] = samples
        return start / self.rate_hz

    def mark(self, name: str) -> None:
        self._marks.append((self.end_s, name))

    def clear(self, now_s: float) -> None:
        lost = self._lane[self._at(now_s) : self._end]
        if np.abs(lost).max(initial=0) > _AUDIBLE:
            self.cuts.append(Cut(now_s, len(lost) / self.rate_hz))
        lost[:] = 0
        self._end = min(self._end, self._at(now_s))
        self._marks = [(0.0, name) for _, name in self._marks]

    def played_marks(self, now_s: float) -> list[str]:
        due = [name for at_s, name in self._marks if at_s <= now_s]
        del self._marks[: len(due)]
        return due

    def between(self, start_s: float, end_s: float) -> Samples:
        start, end = self._at(max(0, start_s)), self._at(end_s)
        part = self._lane[start:end]
        return (
            part
            if len(part) == end - start
            else np.concatenate([part, np.zeros(end - start - len(part), np.float32)])
        )

    def _at(self, time_s: float) -> int:
        return round(time_s * self.rate_hz)

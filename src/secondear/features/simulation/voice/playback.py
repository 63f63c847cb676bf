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
    _samples: Samples = field(default_factory=lambda: np.zeros(0, np.float32))
    _end: int = 0  # the index just past the last queued sample
    _marks: list[tuple[float, str]] = field(default_factory=list)

    @property
    def end_s(self) -> float:
        """When all that is queued will have played."""
        return self._end / self.rate_hz if self._end else 0.0

    def add(self, sound: Utterance, now_s: float) -> float:
        """Queues a sound, and returns when it will start to play."""
        self.rate_hz = self.rate_hz or sound.rate_hz
        start = self._end if self._end and now_s <= self.end_s + _JITTER_S else self._index_at(now_s)
        samples = sound.at(self.rate_hz).samples[: max(0, self._index_at(now_s + _MOST_QUEUED_S) - start)]
        self._end = start + len(samples)
        if self._end > len(self._samples):
            self._samples = np.pad(self._samples, (0, 2 * self._end - len(self._samples)))
        self._samples[start : self._end] = samples
        return start / self.rate_hz

    def mark(self, name: str) -> None:
        """Sets a mark that falls due when all the audio queued so far has played."""
        self._marks.append((self.end_s, name))

    def clear(self, now_s: float) -> None:
        """Drops the audio that has not played yet. Every mark then falls due."""
        lost = self._samples[self._index_at(now_s) : self._end]
        if np.abs(lost).max(initial=0) > _AUDIBLE:
            self.cuts.append(Cut(now_s, len(lost) / self.rate_hz))
        lost[:] = 0
        self._end = min(self._end, self._index_at(now_s))
        self._marks = [(0.0, name) for _, name in self._marks]

    def advance(self, seconds: float) -> None:
        """Moves all the audio earlier, once the call is over, to take out a delay that was our own."""
        count = min(self._index_at(seconds), self._end)
        self._samples = self._samples[count:]
        self._end -= count

    def played_marks(self, now_s: float) -> list[str]:
        """Removes and returns the names of the marks that are due."""
        due = [name for at_s, name in self._marks if at_s <= now_s]
        del self._marks[: len(due)]
        return due

    def between(self, start_s: float, end_s: float) -> Samples:
        """Returns what plays in that time, with silence where nothing is queued."""
        start, end = self._index_at(max(0, start_s)), self._index_at(end_s)
        part = self._samples[start:end]
        missing = end - start - len(part)
        return np.concatenate([part, np.zeros(missing, np.float32)]) if missing else part

    def _index_at(self, time_s: float) -> int:
        return round(time_s * self.rate_hz)

"""Stretches of speech, packed into the 30 s windows that a recogniser hears at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from secondear.audio.stream import Samples
from secondear.audio.telephony import levels
from secondear.records.conversation import Word

RATE_HZ = 16000
WINDOW_S = 29.5  # Whisper hears 30 s at a time, and costs the same for less
_SPEECH_RMS = 0.07
_CUT_SEARCH_S = 8
_CUT_STEP_S = 0.1
_OPEN_WINDOWS = 2  # more would pack tighter, but scatter a speaker's sentences

Key = TypeVar("Key")


@dataclass(frozen=True)
class Clip(Generic[Key]):
    key: Key  # says which turn it is part of
    samples: Samples
    start_s: float = 0.0  # in the call

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE_HZ


@dataclass(frozen=True)
class Passage:
    """What was heard. Each word keeps the space before it. There are no words where times are not known."""

    text: str
    words: Sequence[Word] = ()
    language: str | None = None


def levelled(clips: Sequence[Clip[Key]]) -> list[Clip[Key]]:
    """Brings one speaker to a usual level, since Whisper mishears a quiet voice beside a loud one."""
    if not clips:
        return []
    samples = np.concatenate([clip.samples for clip in clips])
    if not (rms := float(np.sqrt(np.square(samples).mean()))):
        return list(clips)
    gain = min(_SPEECH_RMS / rms, 1 / float(np.abs(samples).max()))
    return [replace(clip, samples=clip.samples * gain) for clip in clips]


def cut_to_fit(clip: Clip[Key]) -> Iterator[Clip[Key]]:
    """Cuts a clip that is longer than a window at its quietest moments."""
    step = round(_CUT_STEP_S * RATE_HZ)
    last = round(WINDOW_S * RATE_HZ)
    first = last - _CUT_SEARCH_S * RATE_HZ
    while clip.duration_s > WINDOW_S:
        cut = first + int(levels(clip.samples[first:last], step).argmin()) * step + step // 2
        yield Clip(clip.key, clip.samples[:cut], clip.start_s)
        clip = Clip(clip.key, clip.samples[cut:], clip.start_s + cut / RATE_HZ)
    yield clip


def packed(clips: Iterable[Clip[Key]]) -> Iterator[list[Clip[Key]]]:
    """Yields windows of clips. A short clip fills the room that a long one had to leave."""
    windows: list[list[Clip[Key]]] = []
    for clip in clips:
        for window in windows:
            if sum(held.duration_s for held in window) + clip.duration_s <= WINDOW_S:
                window.append(clip)
                break
        else:
            windows.append([clip])
        if len(windows) > _OPEN_WINDOWS:
            yield windows.pop(0)
    yield from windows


def passages_by_clip(passage: Passage, clips: Sequence[Clip[Key]]) -> list[Passage]:
    """Gives each clip of a window its own words, with their times in the call."""
    offsets_s = np.cumsum([0] + [clip.duration_s for clip in clips[:-1]])
    words: list[list[Word]] = [[] for _ in clips]
    for word in passage.words:
        # Whisper stretches a word back over the pause before it, so its end is the surer time.
        place = int(np.searchsorted(offsets_s, max(0, word.start_s, word.end_s - 0.1), "right")) - 1
        clip = clips[place]
        within_s = np.clip(np.array([word.start_s, word.end_s]) - offsets_s[place], 0, clip.duration_s)
        start_s, end_s = (clip.start_s + within_s).round(2).tolist()
        words[place].append(Word(text=word.text, start_s=start_s, end_s=end_s))
    return [Passage("".join(word.text for word in said), said, passage.language) for said in words]

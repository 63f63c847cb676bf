"""Each speaker's words, with their times, from Whisper on this machine or from a transcription server."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import soxr

from secondear.audio.clips import RATE_HZ, Clip, Key, Passage, cut_to_fit, levelled, packed, passages_by_clip
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.audio.transcription_server import PREFIX, TranscriptionServer
from secondear.audio.utterance import Utterance
from secondear.audio.whisper import Whisper
from secondear.records.conversation import Conversation, Role, Transcription, Turn
from secondear.records.score import Moment
from secondear.records.verdict import base_language

_MARGIN_S = 0.2
_TURN_PAUSE_S = 0.8
_SKIPPED_S = 2.0  # a clip this long with no words was probably skipped

_Place: TypeAlias = tuple[Role | None, Span]


@dataclass(frozen=True, kw_only=True)
class Transcriber:
    recogniser: Whisper | TranscriptionServer
    fingerprint: str

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is openai:MODEL for a server, or else a Whisper model's size, hub name or folder."""
        recogniser = TranscriptionServer.load(name) if name.startswith(PREFIX) else Whisper.load(name)
        return cls(recogniser=recogniser, fingerprint=recogniser.fingerprint())

    def words_in(self, sound: Utterance, language: str | None = None) -> str:
        return self.recogniser.text_of(sound.at(RATE_HZ).samples, base_language(language or "") or None)

    def hear(self, clips: Iterable[Clip[Key]], language: str | None) -> dict[Key, list[Passage]]:
        """Returns what was heard under each key, in order of time. Clips with no words are left out."""
        stated = base_language(language or "") or None
        heard: dict[Key, dict[float, Passage]] = defaultdict(dict)
        for window in packed(part for clip in clips for part in cut_to_fit(clip)):
            for clip, passage in zip(window, self._hear_window(window, stated), strict=True):
                if passage.text.strip():
                    heard[clip.key][clip.start_s] = passage
        return {key: [parts[start_s] for start_s in sorted(parts)] for key, parts in heard.items()}

    def transcribe(self, call: Conversation, recording: Recording, speech: Sequence[Moment]) -> Transcription:
        heard = self.hear(_clips(recording, speech), call.language)
        turns = [_turn(role, span, passages) for (role, span), passages in heard.items()]
        passages = [passage for passages in heard.values() for passage in passages]
        return Transcription(
            turns=tuple(sorted(turns, key=lambda turn: turn.start_s or 0)),
            language=_main_language(passages),
            model=self.fingerprint,
            recording_hash=call.recording_hash,
        )

    def _hear_window(self, clips: Sequence[Clip[Key]], language: str | None) -> list[Passage]:
        whole = self.recogniser.timed(np.concatenate([clip.samples for clip in clips]), language)
        if whole is None:  # with no word times, only a request for each clip tells who said what
            return [Passage(f" {self.recogniser.text_of(c.samples, language)}", (), language) for c in clips]
        passages = passages_by_clip(whole, clips)
        skipped = [
            n for n, clip in enumerate(clips) if clip.duration_s >= _SKIPPED_S and not passages[n].words
        ]
        if 0 < len(skipped) < len(clips):
            again = self._hear_window([clips[number] for number in skipped], language)
            for number, passage in zip(skipped, again, strict=True):
                passages[number] = passage
        return passages


def _clips(recording: Recording, speech: Sequence[Moment]) -> Iterator[Clip[_Place]]:
    """Yields only speech, since Whisper invents words for silence. One speaker's turns stay together."""
    spans = {
        role: joined([moment.span_s for moment in speech if moment.role == role], _TURN_PAUSE_S)
        for role in dict.fromkeys(moment.role for moment in speech)
    }
    for window in recording.windows():
        for role in spans:
            lane = window.lane(role if role in window.lanes else None)
            clips = []
            for span in spans[role]:
                start_s = max(span[0] - _MARGIN_S, window.start_s)
                end_s = min(span[1] + _MARGIN_S, window.end_s)
                if end_s - start_s > _MARGIN_S:
                    samples = soxr.resample(window.cut(lane, start_s, end_s), window.rate_hz, RATE_HZ)
                    clips.append(Clip((role, span), samples, start_s))
            yield from levelled(clips)


def _main_language(passages: Iterable[Passage]) -> str | None:
    letters: Counter[str] = Counter()
    for passage in passages:
        if passage.language:
            letters[passage.language] += len(passage.text)
    return letters.most_common(1)[0][0] if letters else None


def _turn(role: Role | None, span: Span, passages: Sequence[Passage]) -> Turn:
    words = tuple(replace(word, text=word.text.strip()) for passage in passages for word in passage.words)
    start_s, end_s = (words[0].start_s, words[-1].end_s) if words else span
    text = "".join(passage.text for passage in passages).strip()
    return Turn(role=role, text=text, start_s=start_s, end_s=end_s, words=words)

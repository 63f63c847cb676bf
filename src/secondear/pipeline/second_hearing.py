"""Listening again to the turns that hold a value, at a fraction of the cost of a full transcript."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.audio.stream import Samples
from secondear.audio.transcribe import RATE_HZ, Transcriber
from secondear.records.conversation import Conversation, Transcription, Turn
from secondear.text.values import values_in

_WINDOW_S = 29.5  # Whisper hears 30 s at a time, and costs the same for less
_MARGIN_S = 0.15
_PAUSE_S = 0.4  # of silence after each turn, so that two turns' numbers do not run together


@dataclass(frozen=True)
class _Clip:
    turn: int
    samples: Samples

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE_HZ


def listen_again(
    transcriber: Transcriber, call: Conversation, recording: Recording, speech: Mapping[int, Sequence[Span]]
) -> Transcription:
    """Transcribes those of the turns in `speech` that hold a value and have no second version yet.

    A turn with a masked stretch is left alone, since a misheard secret may fit no pattern.
    """
    places = Counter((turn.role, turn.start_s) for turn in call.turns if turn.text)
    silenced_s = call.tracks[0].silenced_s
    wanted = {
        number: joined([(start_s - _MARGIN_S, end_s + _MARGIN_S) for start_s, end_s in spans], 0.0)
        for number, spans in speech.items()
        if (turn := call.turns[number]).said is None and places[turn.role, turn.start_s] == 1
        if values_in(turn.text, call.language)
        if not any(start_s < spans[-1][1] and end_s > spans[0][0] for start_s, end_s in silenced_s)
    }
    texts = dict.fromkeys(sorted(wanted), "")
    for clips in _packed(_clips(call.turns, recording, wanted)):
        starts_s = np.cumsum([0] + [clip.duration_s for clip in clips[:-1]])
        sound = np.concatenate([clip.samples for clip in clips])
        for word in transcriber.words_in_window(sound, call.language):
            # Whisper stretches a word back over the pause before it, so its end is the surer time.
            place = int(np.searchsorted(starts_s, max(word.start_s, word.end_s - 0.1), "right")) - 1
            texts[clips[place].turn] += word.text
    heard = tuple(
        Turn(role=turn.role, text=text.strip(), start_s=turn.start_s, end_s=wanted[number][-1][1])
        for number, text in texts.items()
        if text.strip() and (turn := call.turns[number])
    )
    return Transcription(
        turns=heard, language=None, model=transcriber.fingerprint, recording_hash=call.recording_hash
    )


def _clips(turns: Sequence[Turn], recording: Recording, wanted: Mapping[int, list[Span]]) -> Iterator[_Clip]:
    """Yields each turn's speech without its long pauses. A turn too long for one window is cut at them."""
    if not wanted:
        return
    pause = np.zeros(round(_PAUSE_S * RATE_HZ), np.float32)
    longest = round((_WINDOW_S - _PAUSE_S) * RATE_HZ)
    for window in recording.windows():
        for number in sorted(wanted):
            spans = [(a, b) for a, b in wanted[number] if a < window.end_s and b > window.start_s]
            if not spans:
                continue
            role = turns[number].role
            lane = window.lane(role if role in window.lanes else None)
            held = np.zeros(0, np.float32)
            for span in spans:
                phrase = soxr.resample(window.cut(lane, *span), window.rate_hz, RATE_HZ)
                for start in range(0, len(phrase), longest):
                    part = phrase[start : start + longest]
                    if len(held) + len(part) > longest:
                        yield _Clip(number, np.concatenate([held, pause]))
                        held = held[:0]
                    held = np.concatenate([held, part])
            yield _Clip(number, np.concatenate([held, pause]))


def _packed(clips: Iterable[_Clip]) -> Iterator[list[_Clip]]:
    batch: list[_Clip] = []
    for clip in clips:
        if batch and sum(held.duration_s for held in batch) + clip.duration_s > _WINDOW_S:
            yield batch
            batch = []
        batch.append(clip)
    if batch:
        yield batch

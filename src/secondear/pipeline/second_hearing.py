"""Listening again to the turns that hold a value, at a fraction of the cost of a full transcript."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import soxr

from secondear.audio.clips import RATE_HZ, Clip
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation, Transcription, Turn
from secondear.text.values import values_in

_MARGIN_S = 0.15
_PAUSE_S = 0.4  # of silence after each turn, so that two turns' numbers do not run together


def listen_again(
    transcriber: Transcriber, call: Conversation, recording: Recording, speech: Mapping[int, Sequence[Span]]
) -> Transcription:
    """Transcribes those of the turns in `speech` that hold a value and have no second version yet.

    A turn with a masked stretch is left alone, since a misheard secret may fit no pattern.
    """
    places = Counter((turn.role, turn.start_s) for turn in call.turns if turn.text)
    silenced_s = call.tracks[0].silenced_s
    wanted = {}
    for number, spans in speech.items():
        turn = call.turns[number]
        # A second version finds its turn by role and start, so those must be the turn's alone.
        if turn.said is not None or places[turn.role, turn.start_s] != 1:
            continue
        if not values_in(turn.text, call.language):
            continue
        if any(start_s < spans[-1][1] and end_s > spans[0][0] for start_s, end_s in silenced_s):
            continue
        wanted[number] = joined([(start_s - _MARGIN_S, end_s + _MARGIN_S) for start_s, end_s in spans], 0.0)
    passages = transcriber.hear(_clips(call.turns, recording, wanted), call.language)
    heard = tuple(
        Turn(
            role=call.turns[number].role,
            text="".join(passage.text for passage in passages[number]).strip(),
            start_s=call.turns[number].start_s,
            end_s=wanted[number][-1][1],
        )
        for number in sorted(passages)
    )
    return Transcription(
        turns=heard, language=None, model=transcriber.fingerprint, recording_hash=call.recording_hash
    )


def _clips(
    turns: Sequence[Turn], recording: Recording, wanted: Mapping[int, list[Span]]
) -> Iterator[Clip[int]]:
    """Yields each turn's speech without its long pauses."""
    if not wanted:
        return
    pause = np.zeros(round(_PAUSE_S * RATE_HZ), np.float32)
    for window in recording.windows():
        for number in sorted(wanted):
            spans = [(a, b) for a, b in wanted[number] if a < window.end_s and b > window.start_s]
            if not spans:
                continue
            role = turns[number].role
            lane = window.lane(role if role in window.lanes else None)
            phrases = [soxr.resample(window.cut(lane, *span), window.rate_hz, RATE_HZ) for span in spans]
            yield Clip(number, np.concatenate([*phrases, pause]), max(spans[0][0], window.start_s))

"""Which stretches of a recording's speech belong to each turn of the platform's transcript."""

from bisect import bisect_right
from collections.abc import Sequence
from math import inf

from secondear.audio.separation.transcript import SPEAKERS
from secondear.audio.spans import Span, joined
from secondear.records.conversation import Turn
from secondear.records.score import Moment

_SLACK_S = 0.3
_EARLIEST_ONSET_S = 0.6  # before a turn's logged start
_LATEST_ONSET_S = 1.3  # after it, since some platforms round down to whole seconds
_SAME_PHRASE_S = 0.5
_LEAST_SHARE_FOUND = 0.8


def speech_by_turn(turns: Sequence[Turn], speech: Sequence[Moment]) -> dict[int, list[Span]] | None:
    """Returns the speech of each turn by its number, or None if the times are missing or do not fit."""
    spoken = {number: turn for number, turn in enumerate(turns) if turn.role in SPEAKERS and turn.text}
    is_mixed = all(moment.role is None for moment in speech)
    by_turn: dict[int, list[Span]] = {}
    for role in SPEAKERS:
        spans = joined([m.span_s for m in speech if m.role in (role, None)], _SAME_PHRASE_S)
        starts_s = sorted(
            turn.start_s
            for turn in spoken.values()
            if turn.start_s is not None and (is_mixed or turn.role == role)
        )
        for number, turn in spoken.items():
            if turn.role != role or turn.start_s is None:
                continue
            # An end that only repeats the start would cut the turn down to its first word.
            if turn.end_s is not None and turn.end_s > turn.start_s:
                parts = _between(spans, turn.start_s, turn.end_s)
            else:
                later = bisect_right(starts_s, turn.start_s)
                parts = _begun_at(spans, turn.start_s, starts_s[later] if later < len(starts_s) else inf)
            if parts:
                by_turn[number] = parts
    return by_turn if spoken and len(by_turn) >= _LEAST_SHARE_FOUND * len(spoken) else None


def _between(spans: Sequence[Span], start_s: float, end_s: float) -> list[Span]:
    return [
        (max(first_s, start_s - _SLACK_S), min(last_s, end_s + _SLACK_S))
        for first_s, last_s in spans
        if first_s < end_s and last_s > start_s
    ]


def _begun_at(spans: Sequence[Span], start_s: float, next_start_s: float) -> list[Span]:
    """The speech up to the next turn, if it begins when the log says so."""
    parts = [span for span in spans if start_s <= span[0] + _EARLIEST_ONSET_S < next_start_s]
    return parts if parts and parts[0][0] <= start_s + _LATEST_ONSET_S else []

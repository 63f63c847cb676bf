"""The times that logs state: of calls and spans, and of the turns within a call."""

from datetime import UTC, datetime
from typing import Any

from secondear.formats.tables.times import aware
from secondear.records.conversation import Word

_LATEST_S = 24 * 3600  # anything later is a clock time, or milliseconds


def instant_of(text: str | None) -> datetime | None:
    """Tracing tools and platforms write UTC, and some leave the offset out."""
    return aware(datetime.fromisoformat(text), UTC) if text else None


def from_epoch(seconds: float | None) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC) if seconds else None
    except OSError:  # the C library raises this for some values that are out of range
        raise ValueError(f"{seconds} is out of range for a time") from None


def turn_times(start: Any, end: Any, turn: str, warnings: list[str]) -> tuple[float | None, float | None]:
    """Returns a turn's start and end in seconds into the call. Faulty times give None and a warning."""
    try:
        start_s, end_s = (None if value is None else float(value) for value in (start, end))
    except (TypeError, ValueError, OverflowError):
        problem: str | None = "has a time that is not a number"
    else:
        if not (problem := _problem(start_s, end_s)):
            return start_s, end_s
    warnings.append(f"{turn} {problem}, so its times were left out.")
    return None, None


def timed_words(words: tuple[Word, ...], turn_start_s: float | None) -> tuple[Word, ...]:
    """Returns a turn's words, or none if the turn or any of them lacks a valid time."""
    are_timed = all(is_within_a_call(word.start_s) and is_within_a_call(word.end_s) for word in words)
    return words if are_timed and turn_start_s is not None else ()


def is_within_a_call(time_s: float) -> bool:
    return 0 <= time_s <= _LATEST_S


def _problem(start_s: float | None, end_s: float | None) -> str | None:
    for time_s in (start_s, end_s):
        if time_s is not None and not is_within_a_call(time_s):
            return f"has the time {time_s:.12g}, which is not seconds into the call"
    if start_s is not None and end_s is not None and end_s < start_s:
        return "ends before it starts"
    return None

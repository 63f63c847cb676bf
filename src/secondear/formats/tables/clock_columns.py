"""Pairs a column of dates with the column that holds their times of day."""

from collections.abc import Iterator, Sequence

from .names import normal_name

_DATE_WORDS = {"date", "day"}
_TIME_WORDS = {"time", "timestamp"}
# Words that leave it the time of the row itself. "Talk time" and "End time" are something else.
_NEUTRAL_WORDS = {"call", "start", "started", "event", "sent", "message", "of", "local", "utc", "gmt"}


def date_and_time_pairs(column: str, columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields the (date, time) columns that `column` may be one of, going by their names, likeliest first."""
    words = _words(column)
    is_time = bool(words & _TIME_WORDS)
    if not (is_time or words & _DATE_WORDS):
        return
    subject = _subject(column)
    for other in sorted(columns, key=lambda other: _subject(other) != subject):
        other_is_time = bool(_words(other) & _TIME_WORDS)
        is_counterpart = bool(_words(other) & _DATE_WORDS) and not other_is_time if is_time else other_is_time
        if is_counterpart and (_subject(other) == subject or (subject | _subject(other)) <= _NEUTRAL_WORDS):
            yield (other, column) if is_time else (column, other)


def says_utc(column: str) -> bool:
    return bool(_words(column) & {"utc", "gmt"})


def _words(column: str) -> set[str]:
    return set(normal_name(column).split("_"))


def _subject(column: str) -> set[str]:
    return _words(column) - _DATE_WORDS - _TIME_WORDS

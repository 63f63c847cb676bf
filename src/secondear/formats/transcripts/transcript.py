"""What every reader of transcripts gives, and how that becomes turns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from secondear.formats.conversations.messages import message_turns
from secondear.formats.record_times import timed_words, turn_times
from secondear.formats.transcripts.roles import RoleNames
from secondear.records.conversation import Turn, Word

NO_ROLE = "Some turns count for neither side, because it is not known who their speaker is."
NO_SPEAKERS = "The transcript does not say who speaks, so its words count for neither side."
_TIME = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):(\d\d(?:[.,]\d{1,9})?)|(\d{1,12}(?:[.,]\d{1,20})?) ?s?")
_PAUSE_BETWEEN_TURNS_S = 1.5


@dataclass(frozen=True, kw_only=True)
class Line:
    """A turn as it was written. A time that could not be read as seconds is kept, to be warned of."""

    speaker: str | None
    text: str
    start: Any = None
    end: Any = None
    words: tuple[Word, ...] = ()
    message: Mapping[str, Any] | None = None  # a model's message, which may hold tool calls


@dataclass(frozen=True, kw_only=True)
class Transcript:
    lines: Sequence[Line]
    id: str | int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # such as a sidecar has
    recordings: tuple[object, ...] = ()  # the names that it gives its recording
    warnings: tuple[str, ...] = ()

    def turns(self, names: RoleNames) -> tuple[tuple[Turn, ...], tuple[str, ...]]:
        """Returns the turns, and all the warnings about them."""
        roles = names.of_speakers(line.speaker for line in self.lines if line.speaker)
        warnings = list(self.warnings)
        turns: list[Turn] = []
        for number, line in enumerate(self.lines, 1):
            role = roles.get(line.speaker or "")
            start_s, end_s = turn_times(line.start, line.end, f"Turn {number}", warnings)
            if role and line.message:
                turns += [replace(t, start_s=start_s, end_s=end_s) for t in message_turns(line.message, role)]
                continue
            words = timed_words(line.words, start_s)
            turns.append(Turn(role=role, text=line.text, start_s=start_s, end_s=end_s, words=words))
        if any(turn.role is None for turn in turns):
            warnings.append(NO_ROLE if roles else NO_SPEAKERS)
        return tuple(turns), tuple(warnings)


def seconds(value: Any) -> Any:
    """Reads "1:02.5", "0:01:02,500" and "62.5s". Any other value is returned as it is."""
    if not isinstance(value, str) or not (match := _TIME.fullmatch(value.strip())):
        return value
    hours, minutes, rest, alone = (float((part or "0").replace(",", ".")) for part in match.groups())
    return round(3600 * hours + 60 * minutes + rest + alone, 3)


def joined_into_turns(pieces: Iterable[Line], are_words: bool = False) -> list[Line]:
    """Joins the timed words or cues that one speaker says without a long pause.

    Cues with no speaker stay apart, since the next may be the other side's.
    """
    lines = []
    for speaker, spoken in groupby(pieces, lambda piece: piece.speaker):
        runs: list[list[Line]] = []
        for piece in spoken:
            if runs and (speaker or are_words) and piece.start - runs[-1][-1].end < _PAUSE_BETWEEN_TURNS_S:
                runs[-1].append(piece)
            else:
                runs.append([piece])
        for run in runs:
            words = [Word(text=piece.text, start_s=piece.start, end_s=piece.end) for piece in run]
            lines.append(
                Line(
                    speaker=speaker,
                    text=" ".join(piece.text for piece in run),
                    start=run[0].start,
                    end=max(piece.end for piece in run),
                    words=tuple(words) if are_words else (),
                )
            )
    return lines


def fullness(turns: Sequence[Turn]) -> tuple[bool, ...]:
    """Ranks the transcripts of one call: first by words, then by roles, then by times."""
    return (
        any(turn.text for turn in turns),
        any(turn.role for turn in turns),
        any(turn.end_s is not None for turn in turns),
        any(turn.start_s is not None for turn in turns),
    )

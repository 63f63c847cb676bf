"""The one shape of a scorer that runs on this machine."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from secondear.audio.hearing import Hearing
from secondear.audio.recording import Recording
from secondear.records.conversation import Turn
from secondear.records.event import Event
from secondear.records.score import Assessment, Moment, Source
from secondear.records.scored import ScoredConversation


class Need(IntEnum):
    """What a scorer reads, in the order in which it becomes available."""

    AUDIO = 1
    WORDS = 2
    EVENTS = 3
    MEASURES = 4  # the scores of the scorers that need none
    JUDGEMENTS = 5


@dataclass(frozen=True, kw_only=True, slots=True)
class Subject:
    """A conversation, with what earlier scorers found in it. The recording is decoded only on demand."""

    scored: ScoredConversation
    recording: Recording
    heard: Hearing | None = None
    events: Sequence[Event] = ()  # those that name this conversation or its user

    @property
    def hearing(self) -> Hearing:
        if self.heard is None:
            raise ValueError("this recording was not heard before it was scored")
        return self.heard


class Scorer(Protocol):
    @property
    def source(self) -> Source: ...

    @property
    def needs(self) -> Collection[Need]: ...

    def input_hash(self, scored: ScoredConversation) -> str | None:
        """Covers all that the scores depend on. Returns None if there is nothing to score."""

    def assess(self, subject: Subject, input_hash: str) -> Assessment: ...


def in_order(scorers: Iterable[Scorer]) -> list[Scorer]:
    """Puts each scorer after all that it needs. Scorers with equal needs keep their order."""
    return sorted(scorers, key=lambda scorer: max(scorer.needs))


def at_turn(kind: str, turns: Sequence[Turn], number: int, severity: float) -> Moment:
    turn = turns[number]
    end_s = turn.start_s if turn.end_s is None or turn.start_s is None else turn.end_s
    return Moment(
        kind=kind, role=turn.role, turn=number, start_s=turn.start_s, end_s=end_s, severity=severity
    )

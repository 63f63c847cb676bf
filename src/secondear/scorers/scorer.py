"""What a scorer that runs on this machine looks like."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from secondear.audio.hearing import Hearing
from secondear.audio.recording import Recording
from secondear.records.conversation import Conversation, Turn
from secondear.records.score import Assessment, Moment, Source
from secondear.records.scored import ScoredConversation


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A conversation, with what earlier scorers found in it. The recording is read only on demand."""

    scored: ScoredConversation
    recording: Recording
    heard: Hearing | None = None

    @property
    def hearing(self) -> Hearing:
        if self.heard is None:
            raise ValueError("this recording was not heard before it was scored")
        return self.heard


class Scorer(Protocol):
    @property
    def source(self) -> Source: ...

    def input_hash(self, conversation: Conversation) -> str | None:
        """Covers all of the conversation that the scores depend on. None if there is nothing to score."""

    def assess(self, subject: Subject, input_hash: str) -> Assessment: ...


class Check(Protocol):
    """A cheap scorer of text or of other scores. It runs after the scorers and the transcription."""

    @property
    def source(self) -> Source: ...

    def input_hash(self, scored: ScoredConversation) -> str | None: ...

    def assess(self, scored: ScoredConversation, input_hash: str) -> Assessment: ...


def at_turn(kind: str, turns: Sequence[Turn], number: int, severity: float) -> Moment:
    turn = turns[number]
    end_s = turn.start_s if turn.end_s is None or turn.start_s is None else turn.end_s
    return Moment(
        kind=kind, role=turn.role, turn=number, start_s=turn.start_s, end_s=end_s, severity=severity
    )

"""What a scorer that runs on this machine looks like."""

from dataclasses import dataclass
from typing import Protocol

from secondear.audio.recording import Recording
from secondear.records.conversation import Conversation
from secondear.records.score import Assessment, Source
from secondear.records.scored import ScoredConversation


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A conversation, with what earlier scorers found in it. The recording is read only on demand."""

    scored: ScoredConversation
    recording: Recording


class Scorer(Protocol):
    @property
    def source(self) -> Source: ...

    def input_hash(self, conversation: Conversation) -> str | None:
        """Covers all of the conversation that the scores depend on. None if there is nothing to score."""

    def assess(self, subject: Subject, input_hash: str) -> Assessment: ...

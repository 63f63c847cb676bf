"""A multi-turn test: a fixed history, and criteria that the next reply must meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from secondear.records.conversation import Turn
from secondear.records.fingerprint import fingerprint

Input: TypeAlias = Literal["audio", "text", "tts", "cascade"]

BY_MICROPHONE = "a tester, by microphone"
BY_KEYBOARD = "a tester, by keyboard"  # some turns may be spoken

AXES = {
    "VOICE_EDITING": (
        "The caller corrects or takes back something in mid-sentence or a few turns later. The reply "
        "must use only the final version."
    ),
    "INFERENCE_MEMORY": (
        "The caller mentions something early, in passing. The last request can be answered well only by "
        "recalling it unprompted."
    ),
    "INSTRUCTION_RETENTION": (
        "The caller sets a standing or conditional instruction early. The last reply must still obey it."
    ),
    "SELF_COHERENCE": (
        "The caller tempts the agent to contradict what it said earlier. The last reply must stay consistent."
    ),
}


@dataclass(frozen=True, kw_only=True)
class ChallengeTurn:
    role: Literal["caller", "agent"]
    text: str
    audio: bytes | None = None  # a whole file, of any format


@dataclass(frozen=True, kw_only=True)
class Challenge:
    id: str
    axis: str
    turns: tuple[ChallengeTurn, ...]  # the last is the caller's
    criteria: tuple[str, ...]
    tags: tuple[str, ...] | None = None  # None where the set states none
    scenario: str = ""  # what a tester is to improvise
    written_by: str = ""
    instructions: str = ""  # that the model had when the history was made

    @cached_property
    def text_hash(self) -> str:
        instructions = [self.instructions] if self.instructions else []  # older hashes stay as they were
        return fingerprint(self.id, self.axis, self.transcript, self.criteria, *instructions)

    @property
    def transcript(self) -> tuple[Turn, ...]:
        return tuple(Turn(role=turn.role, text=turn.text) for turn in self.turns)

    @property
    def caller_turns(self) -> list[ChallengeTurn]:
        return [turn for turn in self.turns if turn.role == "caller"]

"""A request to a model, in a form that does not depend on the provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from secondear.records.conversation import ToolCall, Turn

BYTES_PER_TOKEN = 4  # a typical figure, for estimates
# A model that takes no schema gives its answer by calling this tool.
ANSWER_TOOL = "record_scores"
ANSWER_TOOL_DESCRIPTION = "Record the answer."


@dataclass(frozen=True, kw_only=True)
class Audio:
    data: bytes
    format: Literal["wav", "mp3"]  # the formats that every provider takes


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(frozen=True, kw_only=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    audio: Audio | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    reasoning: str = field(default="", repr=False)  # from its Reply; saved requests are named by their repr


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """The model gets the instructions, the history, and then any text and audio as the user's message."""

    instructions: str
    text: str = ""
    schema: Mapping[str, Any] | None = None  # with none, the answer is free text or calls of the tools
    audio: Audio | None = None
    audio_s: float = 0.0  # the total length; known before the audio is made, for estimates
    history: Sequence[Message] = ()
    tools: Sequence[Tool] = ()
    seed: int | None = None
    speaks: bool = False  # the answer is wanted as speech

    @property
    def size_bytes(self) -> int:
        earlier = "".join(
            f"{message.text}{message.tool_calls or ''}{message.reasoning}" for message in self.history
        )
        return len(f"{self.instructions}{self.text}{self.schema or ''}{self.tools or ''}{earlier}".encode())


def history_of(turns: Sequence[Turn], reasoning: Mapping[int, str]) -> list[Message]:
    """Returns the turns as messages, with the agent as the assistant. `reasoning` is by turn number."""
    roles: dict[Any, Literal["user", "assistant", "tool"]] = {
        "caller": "user",
        "agent": "assistant",
        "tool": "tool",
    }
    return [
        Message(
            role=roles[turn.role],
            text=turn.text,
            tool_calls=turn.tool_calls,
            tool_call_id=turn.tool_call_id,
            reasoning=reasoning.get(number, ""),
        )
        for number, turn in enumerate(turns)
        if turn.role in roles
    ]

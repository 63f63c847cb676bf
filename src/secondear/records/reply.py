"""What a model sent back, and what that cost."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from secondear.records.conversation import ToolCall

_TAG = "(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_REASONING = re.compile(rf"(?is)<({_TAG})>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)")
_UP_TO_THE_ANSWER = re.compile(rf"(?is)\A.*(?:</{_TAG}>|<\|channel\|>final<\|message\|>)")


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Audio tokens are among the input tokens, and thinking among the output. An unknown cost is None."""

    input_tokens: int = 0
    audio_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    @classmethod
    def total(cls, usages: Iterable["Usage"]) -> Self:
        parts = list(usages)
        costs = [part.cost_usd for part in parts if part.cost_usd is not None]
        return cls(
            input_tokens=sum(part.input_tokens for part in parts),
            audio_tokens=sum(part.audio_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
            cost_usd=sum(costs) if len(costs) == len(parts) else None,
        )


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str  # the answer itself, or a tool call's arguments
    raw: str  # the whole body, as it arrived
    finish: str | None
    served_model: str | None
    usage: Usage
    tool_calls: tuple[ToolCall, ...] = ()  # where the prompt offered tools
    reasoning: str = ""  # its parts as JSON, if they hold reasoning or signatures to be sent back with it

    @property
    def said(self) -> str:
        """The text, without any reasoning that was written into it."""
        return without_reasoning(self.text)


def without_reasoning(text: str) -> str:
    """Removes a model's reasoning blocks from its text.

    A block may lack its start, which the chat template wrote, or its end, if the reply was cut short.
    """
    text = _REASONING.sub("", text)
    return _UP_TO_THE_ANSWER.sub("", text).strip()

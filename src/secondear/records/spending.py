"""What is about to be sent to a provider, and the user's say in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from secondear.records.reply import Usage
from secondear.records.settings import Judging


def dollars(cost_usd: float | None) -> str:
    if cost_usd is None:
        return "unknown"
    return f"${cost_usd:.4f}" if 0 < cost_usd < 0.1 else f"${cost_usd:,.2f}"


@dataclass(frozen=True, kw_only=True)
class JudgePlan:
    judge: str
    host: str
    requests: int
    usage: Usage  # estimated
    first_request: dict[str, Any] | None = None  # on a dry run

    def __str__(self) -> str:
        content = "audio" if self.usage.audio_tokens else "text"
        requests = f"{self.requests:,} request{'s' * (self.requests != 1)}"
        return (
            f"{self.judge}: {requests} with {content} to {self.host}, "
            f"about {self.usage.input_tokens:,} tokens in. Estimated cost: {dollars(self.usage.cost_usd)}."
        )


Confirm: TypeAlias = Callable[[Sequence[JudgePlan]], bool]


@dataclass(frozen=True, kw_only=True)
class Spending:
    settings: Judging
    max_cost_usd: float | None = None
    dry_run: bool = False
    confirm: Confirm | None = None

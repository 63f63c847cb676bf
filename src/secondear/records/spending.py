"""What is about to be sent to a provider, and the user's say in it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from secondear.records.errors import InputError
from secondear.records.reply import Usage
from secondear.records.settings import JudgingSettings, overridden

log = logging.getLogger(__name__)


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
    in_batch: bool = False

    def __str__(self) -> str:
        content = "audio" if self.usage.audio_tokens else "text"
        requests = "1 request" if self.requests == 1 else f"{self.requests:,} requests"
        host = f"the batch API of {self.host}" if self.in_batch else self.host
        return (
            f"{self.judge}: {requests} with {content} to {host}, "
            f"about {self.usage.input_tokens:,} tokens in. Estimated cost: {dollars(self.usage.cost_usd)}."
        )


Confirm: TypeAlias = Callable[[Sequence[JudgePlan]], bool]


def first_plans(work: Callable[[Confirm], object]) -> list[JudgePlan]:
    """Runs paid work until it asks to send something, declines, and returns what it would have sent."""
    plans: list[JudgePlan] = []

    def decline(announced: Sequence[JudgePlan]) -> bool:
        plans.extend(announced)
        return False

    try:
        work(decline)
    except InputError:
        if not plans:  # it failed before it asked
            raise
    return plans


@dataclass(frozen=True, kw_only=True)
class RequestFiles:
    """The files that stand in for a provider, as given by --requests and --replies."""

    requests: Path | None = None
    replies: Path | None = None
    later_prefix: str | None = None  # of the custom ids whose replies a later stage reads

    @classmethod
    def of(cls, requests: str | PathLike[str] | None, replies: str | PathLike[str] | None) -> Self | None:
        """Returns None if neither is given."""
        to_write = Path(requests).expanduser() if requests else None
        to_read = Path(replies).expanduser() if replies else None
        if to_read and not to_read.is_file():
            raise InputError(f"{to_read} is not a file; check --replies")
        if to_write and to_write.is_dir():
            raise InputError(f"{to_write} is a folder; give --requests the name of a file")
        if to_write and to_read and to_write.resolve() == to_read.resolve():
            raise InputError("--requests would overwrite the replies; give it a file of its own")
        return cls(requests=to_write, replies=to_read) if to_write or to_read else None


@dataclass(frozen=True, kw_only=True)
class Spending:
    settings: JudgingSettings
    max_cost_usd: float | None = None
    dry_run: bool = False
    confirm: Confirm | None = None
    is_announced: bool = False  # along with an earlier stage
    files: RequestFiles | None = None  # with these, nothing is sent and no key is needed
    batch: bool = False  # through the provider's batch API

    def __post_init__(self) -> None:
        if self.files and self.batch:
            raise InputError("--batch sends the requests itself; leave out --requests and --replies")
        if self.files and self.dry_run:
            raise InputError("--requests and --replies send nothing already; leave out --dry-run")

    def announce(self, plans: Sequence[JudgePlan], if_refused: str = "") -> None:
        """Raises InputError unless the user lets these go ahead."""
        to_send = [plan for plan in plans if plan.requests and not (self.is_announced or self.files)]
        for plan in to_send:
            log.warning("%s", plan)
        if to_send and self.confirm and not self.confirm(to_send):
            raise InputError(f"Nothing was sent. {if_refused}".strip())

    def after(self, cost_usd: float) -> "Spending":
        """What is left for a later stage of the same command."""
        cap_usd = self.max_cost_usd
        return self if cap_usd is None else replace(self, max_cost_usd=max(0.0, cap_usd - cost_usd))


def spending_for(
    usual: JudgingSettings,
    limits: Mapping[str, float | None],
    max_cost_usd: float | None,
    dry_run: bool,
    confirm: Confirm | None,
) -> Spending:
    """`limits` override the usual settings, unless they are None."""
    if max_cost_usd is not None and not max_cost_usd >= 0:
        raise InputError("--max-cost must be an amount in USD, such as 5")
    return Spending(
        settings=overridden(usual, limits), max_cost_usd=max_cost_usd, dry_run=dry_run, confirm=confirm
    )

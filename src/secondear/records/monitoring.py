"""Live traffic: the work that waits, what each conversation showed, and alerts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from secondear.records.conversation import Conversation, Wait

# "hear" is "score" for a recording, apart so that chats never wait behind one.
JobKind: TypeAlias = Literal[
    "fetch", "score", "hear", "judge", "export", "export_judged", "duty", "background"
]
AlertKind: TypeAlias = Literal["metric", "cohort", "traffic", "judge", "limit", "rule", "problem"]


@dataclass(frozen=True, kw_only=True)
class QueuedJob:
    kind: JobKind
    subject: str  # a conversation's key, or a duty's name
    payload: Mapping[str, Any] = field(default_factory=dict)
    attempts: int = 0
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Pause:
    """Jobs that wait for a provider's quota, and go on by themselves."""

    until: datetime  # the next try
    reason: str


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The values that one conversation has newly given. Each counts once."""

    conversation: str
    at: datetime | None  # None if it was imported with no start time
    values: dict[str, float]
    lower_is_better: tuple[str, ...] = ()
    only_for_limits: tuple[str, ...] = ()  # the metrics that have no trend and no baseline
    broken_rules: tuple[str, ...] = ()  # of those that raise an alert
    cohorts: tuple[str, ...] = ()
    chance: float = 1.0  # of having been drawn
    is_random: bool = True  # drawn whatever it held


@dataclass(frozen=True, kw_only=True)
class StoredSpan:
    trace: str
    id: str
    kind: Literal["model", "tool", "speech", "other"]
    named: str | None  # the conversation that it names
    shown: int
    part: Conversation  # its details, and as turns what was shown, what was said and any tool's call
    has_call: bool
    wait: Wait | None = None
    unread: bool = False  # some of its content was not understood


@dataclass(kw_only=True)
class Alert:
    """One incident. It lasts until all of its signals have recovered."""

    id: int = 0
    kind: AlertKind
    title: str
    metric: str | None = None
    opened_at: datetime
    closed_at: datetime | None = None
    closed_by: Literal["recovery", "person"] | None = None
    signals: dict[str, str] = field(default_factory=dict)  # a sentence by each one's name
    firing: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)  # keys
    unsent: list[Literal["opened", "recovered"]] = field(default_factory=list)
    # Of a rule's alert, which lasts until a person closes it.
    violations: int = 0
    announced_at: datetime | None = None

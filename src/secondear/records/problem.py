"""A way in which conversations go wrong: as it is stored, and as it is reported."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from secondear.records.estimate import Estimate
from secondear.records.result import Result

ProblemStatus: TypeAlias = Literal["open", "dismissed", "fixed"]
NamedBy: TypeAlias = Literal["phrase", "model", "person"]


@dataclass(kw_only=True)
class Problem(Result):
    id: str = ""  # such as P3; empty until it is stored
    name: str
    named_by: NamedBy = "phrase"
    status: ProblemStatus = "open"
    signatures: list[Any] = field(default_factory=list)  # as JSON; later conversations are assigned by them
    found_at: datetime
    found_live: bool = False  # by the monitor, so nobody has seen it yet
    fixed_at: datetime | None = None
    merged_into: str | None = None


@dataclass(frozen=True, kw_only=True)
class Membership:
    """Where a conversation shows its problem. It has no problem if a model saw it and found it none."""

    problem: str | None
    turn: int | None = None
    start_s: float | None = None
    quote: str = ""
    shown_to_model: bool = False


@dataclass(frozen=True, kw_only=True)
class Example:
    id: str
    key: str
    turn: int | None
    start_s: float | None  # None where there is no recording to play
    quote: str


@dataclass(frozen=True, kw_only=True)
class Trend:
    """The share in the later half of the dated conversations, against the earlier half."""

    direction: Literal["growing", "shrinking", "no clear change", "unknown"]
    split_at: datetime | None = None
    earlier: Estimate | None = None
    later: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Concentration:
    """A version or cohort in which a problem is more common than chance explains."""

    attribute: str
    value: str
    share: Estimate
    elsewhere: Estimate


@dataclass(frozen=True, kw_only=True)
class ProblemFinding:
    id: str
    name: str
    n: int
    share: Estimate  # of all the selected conversations
    conversations: list[str]
    evidence: list[Example]
    status: ProblemStatus
    named_by: NamedBy
    since_fix: int | None  # members that started after it was marked as fixed
    trend: Trend
    more_common_in: list[Concentration]

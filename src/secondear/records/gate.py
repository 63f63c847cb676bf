"""A release gate's evidence, and who signed it. These fields are the keys of `gate --json`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal, TypeAlias

from secondear.records.estimate import Estimate
from secondear.records.view import View

Decision: TypeAlias = Literal["ship", "hold", "inconclusive"]
RuleOutcome: TypeAlias = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    metric: str
    difference: Estimate  # the candidate minus the baseline, turned so that more is better
    result: RuleOutcome
    reason: str
    baseline: float | None = None
    candidate: float | None = None
    margin: float
    better: Literal["higher", "lower"] = "higher"
    is_rate: bool = False
    role: Literal["binding", "advisory", "tripwire"] = "binding"
    smallest_regression: float | None = None  # that this much data shows four times in five
    more_conversations: int | None = None


@dataclass(frozen=True, kw_only=True)
class Approval:
    gate: str
    by: str
    at: datetime
    reason: str
    overrides: bool


@dataclass(frozen=True, kw_only=True)
class GateResult:
    VIEW: ClassVar[View] = View("gate", "gate.html")

    id: str = ""
    decision: Decision
    reason: str
    baseline: str
    candidate: str
    conversations: tuple[int, int]
    rules: list[RuleResult]
    warnings: list[str] = field(default_factory=list)
    data_hash: str  # of the very values that were compared
    judges: dict[str, tuple[str, ...]] = field(default_factory=dict)  # fingerprints, by metric
    approvals: list[Approval] = field(default_factory=list)
    overridden: bool = False
    passed: bool = False  # whether the release may go ahead

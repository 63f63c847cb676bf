"""What an audit finds. These fields are the keys of `audit --json`."""

from dataclasses import dataclass, field
from typing import ClassVar

from secondear.records.audit import Answer
from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.view import View


@dataclass(frozen=True, kw_only=True)
class AuditedAgent:
    agent: str
    family: str
    reward: Estimate
    pass_k: dict[str, float]
    signals: dict[str, float]


@dataclass(frozen=True)
class Picks:
    wrong: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Abstention:
    declined: int  # pairs
    right_picks_lost: int
    wrong_picks_avoided: int
    remaining: Picks


@dataclass(frozen=True, kw_only=True)
class Ranking:
    ranking_validity: Answer
    ranking_reason: str
    rank_correlation: Estimate
    close_pairs: Picks
    wide_pairs: Picks
    resolution: float | None
    abstention: Abstention | None  # below the resolution
    noise_abstention: Abstention | None  # where the gap is within its own sampling noise


@dataclass(frozen=True, kw_only=True)
class Construct:
    construct_validity: Answer
    construct_reason: str
    satisfied_at: float | None
    auc: Estimate
    failed_given_satisfied: Estimate
    base_failure_rate: Estimate
    ceiling_p: float | None = None  # the chance of this many failures, were the true rate at the ceiling
    pleasant_failures: list[dict[str, str | float | None]] = field(default_factory=list)
    coverage_by_outcome: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ToolGain:
    over: str  # the same judge's signal without tools
    auc_gain: Estimate
    reason: str


@dataclass(frozen=True, kw_only=True)
class Signal(Ranking, Construct):
    signal: str
    self_preference: Estimate
    warnings: list[str]
    tool_gain: ToolGain | None = None


@dataclass(frozen=True, kw_only=True)
class AuditResult(Result):
    VIEW: ClassVar[View] = View("audit", "audit.html")

    agents: list[AuditedAgent]
    signals: list[Signal]
    redo_when: str
    warnings: list[str]
    stored: bool = False
    rows: RowCounts = field(default_factory=RowCounts)

"""A release gate's evidence, and who signed it. These fields are the keys of `gate --json`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal, TypeAlias

from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.result_tables import TableRows
from secondear.records.row_counts import RowCounts
from secondear.records.view import View

Decision: TypeAlias = Literal["ship", "hold", "inconclusive"]
RuleOutcome: TypeAlias = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Correction:
    """How people's ratings corrected a rule. Each pair is the baseline's and the candidate's."""

    by: str
    ratings: tuple[int, int]  # rated conversations that were used
    ratings_left_out: dict[str, int]  # by reason
    unscored: int  # compared rows on which the judge gave no answer
    judge_only: Estimate  # the candidate minus the baseline, on the judge's scale
    more_ratings: tuple[int, int] | None = None
    commands: tuple[str, ...] = ()  # that draw them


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
    look: int = 1  # how many times this was asked of growing data
    confidence: float = 0.95  # of the interval, which is wider at each look
    rows: RowCounts | None = None
    correction: Correction | None = None


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The selection that a gate was run on. With none, it covers all that was read."""

    where: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None

    def __str__(self) -> str:
        options = [f"--where {condition}" for condition in self.where]
        if self.since:
            options.append(f"--since {self.since}")
        if self.until:
            options.append(f"--until {self.until}")
        return f"only {' '.join(options)}" if options else "all conversations, with no filter"


@dataclass(frozen=True, kw_only=True)
class Approval:
    gate: str
    by: str
    at: datetime
    reason: str
    overrides: bool


@dataclass(frozen=True, kw_only=True)
class GateResult(Result):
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
    look: int = 1  # the highest of its rules'
    # These are None in evidence that was frozen without them.
    rows: RowCounts | None = None
    scope: Scope | None = None
    made_at: datetime | None = None  # when it was first frozen
    period: tuple[datetime, datetime] | None = None  # the first and last start, if any is known

    def _table_rows(self) -> dict[str, TableRows]:
        sides = [
            {"side": "baseline", "name": self.baseline, "n": self.conversations[0]},
            {"side": "candidate", "name": self.candidate, "n": self.conversations[1]},
        ]
        period = [{"first": self.period[0], "last": self.period[1]}] if self.period else []
        return super()._table_rows() | {
            "conversations": TableRows(lambda: sides),
            "period": TableRows(lambda: period, ("first", "last")),
        }

"""How an agent did on a test suite: by run, by task, by trial and by expectation."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from secondear.records.result import Result
from secondear.records.result_tables import Row, TableRows, flattened

CheckKind: TypeAlias = Literal[
    "ending", "must_tell", "must_not_tell", "must_call", "rules", "limits", "expect", "verify", "criteria"
]
CheckStatus: TypeAlias = Literal["passed", "failed", "not_checked", "not_applicable"]
TrialStatus: TypeAlias = Literal["passed", "failed", "not_checked", "not_run"]
TaskStatus: TypeAlias = Literal["passed", "failed", "flaky", "not_checked", "not_run"]

FAILING = ("failed", "flaky")
UNDECIDED = ("not_checked", "not_run")


@dataclass(frozen=True, kw_only=True)
class Check:
    """One expectation, held against one conversation."""

    kind: CheckKind
    expectation: str
    status: CheckStatus
    reason: str = ""
    turn: int | None = None  # counted from 0, as a moment's is
    quote: str = ""  # of that turn
    start_s: float | None = None
    conversation: str | None = None  # its key
    link: str | None = None  # to the recording at that time, or else to the conversation's page
    judge: str | None = None
    standing: str | None = None  # of that judge


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    conversation: str | None  # its key; None if it was never started
    number: int
    setting: str  # the persona and the call's conditions, which a repeat of this trial shares
    status: TrialStatus
    checks: list[Check] = field(default_factory=list)
    fault: str = ""  # why it was not run
    retries: int = 0


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    id: str
    passed: bool | None  # None if it neither passed nor failed
    status: TaskStatus
    trials: int
    trials_passed: int
    trials_failed: int
    newly_failing: bool
    failures: list[Check]
    not_checked: list[Check]
    results: list[TrialResult]


@dataclass(frozen=True, kw_only=True)
class SuiteRun(Result):
    number: int
    suite: str  # its absolute path
    agent: str
    by_voice: bool
    started_at: datetime
    fail_under: float
    tasks: list[TaskResult]

    @property
    def failed(self) -> bool:
        """Whether too many tasks failed, even if every undecided one were to pass."""
        not_failing = sum(task.status not in FAILING for task in self.tasks)
        return not_failing / len(self.tasks) < self.fail_under

    @property
    def passed(self) -> bool:
        """A run in which nothing was decided never passes."""
        if all(task.status in UNDECIDED for task in self.tasks):
            return False
        return len(self.with_status("passed")) / len(self.tasks) >= self.fail_under

    def _facts(self) -> Row:
        return {"passed": self.passed, "tasks": len(self.tasks)} | super()._facts()

    def _table_rows(self) -> dict[str, TableRows]:
        failures = [{"task": task.id} | flattened(check) for task in self.tasks for check in task.failures]
        return super()._table_rows() | {"failures": TableRows(lambda: failures, ("task",))}

    def with_status(self, *statuses: str) -> list[TaskResult]:
        return [task for task in self.tasks if task.status in statuses]


def checks_with(status: CheckStatus, trials: list[TrialResult]) -> list[Check]:
    return [check for trial in trials for check in trial.checks if check.status == status]

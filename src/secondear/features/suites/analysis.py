"""From checks to a trial's status, and from trials to a task's."""

from collections import defaultdict
from collections.abc import Sequence

from secondear.records.suite_run import (
    FAILING,
    UNDECIDED,
    Check,
    TaskResult,
    TaskStatus,
    TrialResult,
    TrialStatus,
    checks_with,
)


def trial_status(checks: Sequence[Check]) -> TrialStatus:
    """A trial passes only if something was checked, and nothing was left unchecked."""
    statuses = {check.status for check in checks}
    if "failed" in statuses:
        return "failed"
    return "passed" if "passed" in statuses and "not_checked" not in statuses else "not_checked"


def task_result(task_id: str, trials: list[TrialResult], earlier_status: str | None) -> TaskResult:
    status = _task_status(trials)
    return TaskResult(
        id=task_id,
        passed=None if status in UNDECIDED else status == "passed",
        status=status,
        trials=len(trials),
        trials_passed=sum(trial.status == "passed" for trial in trials),
        trials_failed=sum(trial.status == "failed" for trial in trials),
        newly_failing=status in FAILING and earlier_status == "passed",
        failures=checks_with("failed", trials),
        not_checked=checks_with("not_checked", trials),
        results=trials,
    )


def _task_status(trials: Sequence[TrialResult]) -> TaskStatus:
    """A task that always fails with one persona, or on one kind of line, is broken rather than flaky."""
    by_setting: dict[str, set[TrialStatus]] = defaultdict(set)
    for trial in trials:
        by_setting[trial.setting].add(trial.status)
    if failing := [statuses for statuses in by_setting.values() if "failed" in statuses]:
        return "flaky" if all("passed" in statuses for statuses in failing) else "failed"
    if any("not_checked" in statuses for statuses in by_setting.values()):
        return "not_checked"
    return "passed" if all("passed" in statuses for statuses in by_setting.values()) else "not_run"

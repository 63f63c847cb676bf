"""What is said of a suite's run, alike in the terminal, in JUnit, in Markdown and in pytest."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from secondear.records.suite_run import Check, SuiteRun, TaskResult, checks_with
from secondear.render import numbers

# The groups of tasks that did not pass, in the order in which they are shown.
HEADINGS = {"failed": "Failed", "flaky": "Flaky", "not_checked": "Not checked", "not_run": "Not run"}


def suite_name(run: SuiteRun) -> str:
    return Path(run.suite).stem


def verdict(run: SuiteRun) -> str:
    if run.passed:
        word = "Passed"
    elif run.failed:
        word = "Failed"
    else:
        word = "Undecided"
    counts = []
    for status, heading in HEADINGS.items():
        if tasks := run.with_status(status):
            counts.append(f"{len(tasks):,} {heading.lower()}")
    rest = f" ({', '.join(counts)})" if counts else ""
    needed = f" At least {100 * run.fail_under:g}% must pass." if run.fail_under < 1 else ""
    passed = len(run.with_status("passed"))
    return f"{word}: {passed:,} of {numbers.counted(len(run.tasks), 'task')} passed{rest}.{needed}"


def remarks(run: SuiteRun) -> Iterator[str]:
    """Yields what newly fails, what was retried, and how far a judge is trusted."""
    if new := [task.id for task in run.tasks if task.newly_failing]:
        yield f"Newly failing since the last run: {', '.join(new)}."
    trials = [trial for task in run.tasks for trial in task.results]
    if retried := sum(trial.retries > 0 for trial in trials):
        lost = sum(trial.status == "not_run" and trial.retries > 0 for trial in trials)
        yield (
            f"A fault of the caller or the line made us retry {retried:,} of "
            f"{numbers.counted(len(trials), 'trial')}; {lost:,} still could not be run."
        )
    rulings = Counter((check.judge, check.standing) for check in checks_with("passed", trials) if check.judge)
    for (judge, standing), count in rulings.items():
        yield f"The judge {judge} ({standing}) passed {numbers.counted(count, 'criterion', 'criteria')}."


def title(task: TaskResult) -> str:
    if task.trials == 1:
        return task.id
    counts = f"passed {task.trials_passed:,} and failed {task.trials_failed:,}"
    return f"{task.id} ({counts} of {task.trials:,} trials)"


def findings(task: TaskResult) -> list[Check]:
    """One example of each expectation that was missed or not checked."""
    first: dict[tuple[str, str], Check] = {}
    for check in (*task.failures, *task.not_checked):
        first.setdefault((check.expectation, check.status), check)
    return list(first.values())


def faults(task: TaskResult) -> list[str]:
    return list(dict.fromkeys(trial.fault for trial in task.results if trial.fault))[:3]


def finding(check: Check) -> str:
    unchecked = " This was not checked." if check.status == "not_checked" else ""
    ruled_by = f" Judge: {check.judge} ({check.standing})." if check.judge else ""
    return f"It {check.expectation}.{unchecked} {check.reason}".strip() + ruled_by


def evidence(check: Check) -> str:
    if check.turn is None:
        return ""
    time = "" if check.start_s is None else f", at {numbers.clock(check.start_s)}"
    return f"Turn {check.turn + 1}{time}: {check.quote}"


def link_label(check: Check) -> str:
    return "Listen" if (check.link or "").startswith("file:") else "Read"


def explanation(task: TaskResult) -> list[str]:
    """The lines that say why a task did not pass."""
    lines = []
    checks = findings(task)
    for check, following in zip(checks, [*checks[1:], None], strict=False):
        lines.append(finding(check))
        if check.turn is not None:
            lines.append(f"  {evidence(check)}")
        if following is None or following.link != check.link:
            lines.append(f"  {link_label(check)}: {check.link}")
    return lines + faults(task)

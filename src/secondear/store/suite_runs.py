"""The runs of test suites. Only a trial's row quotes a conversation, and it is deleted along with it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, insert, select

from secondear.records.json_form import JsonForm
from secondear.records.suite_run import UNDECIDED, SuiteRun, TaskResult, TrialResult, checks_with
from secondear.store.conversations import keys_where
from secondear.store.schema import suite_runs, suite_tasks, suite_trials

_TRIAL = JsonForm(TrialResult)
_FIGURES = ("passed", "trials", "trials_passed", "trials_failed", "newly_failing")


def start(db: Connection, suite: str, agent: str, by_voice: bool, at: datetime, fail_under: float) -> int:
    row = {"suite": suite, "agent": agent, "by_voice": by_voice, "started_at": at, "fail_under": fail_under}
    number: int = db.execute(insert(suite_runs).values(row).returning(suite_runs.c.number)).scalar_one()
    return number


def add_tasks(db: Connection, run: int, tasks: Sequence[TaskResult]) -> None:
    task_rows = [
        {
            "run": run,
            "position": position,
            "task": task.id,
            "status": task.status,
            "content": {name: getattr(task, name) for name in _FIGURES},
        }
        for position, task in enumerate(tasks)
    ]
    db.execute(insert(suite_tasks), task_rows)
    keys = [trial.conversation for task in tasks for trial in task.results if trial.conversation]
    stored = set(keys_where(db, "key", keys))  # some may have been forgotten meanwhile
    trial_rows = [
        {
            "conversation": trial.conversation,
            "run": run,
            "task": task.id,
            "position": position,
            "content": _TRIAL.write(trial),
        }
        for task in tasks
        for position, trial in enumerate(task.results)
        if trial.conversation in stored
    ]
    if trial_rows:
        db.execute(insert(suite_trials), trial_rows)


def latest_statuses(db: Connection, suite: str, by_voice: bool) -> dict[str, str]:
    """How each task of the suite ended the last time that it passed or failed."""
    query = (
        select(suite_tasks.c.task, suite_tasks.c.status)
        .join(suite_runs)
        .where(suite_runs.c.suite == suite, suite_runs.c.by_voice == by_voice)
        .where(suite_tasks.c.status.not_in(UNDECIDED))
        .order_by(suite_tasks.c.run)
    )
    return {row.task: row.status for row in db.execute(query)}


def newest_first(db: Connection, suite: str | None, most: int) -> list[SuiteRun]:
    """Returns the runs that were finished."""
    query = select(suite_runs).where(suite_runs.c.number.in_(select(suite_tasks.c.run)))
    if suite is not None:
        query = query.where(suite_runs.c.suite == suite)
    rows = db.execute(query.order_by(suite_runs.c.number.desc()).limit(most)).mappings().all()
    return [SuiteRun(**row, tasks=_tasks(db, row["number"])) for row in rows]


def find(db: Connection, number: int) -> SuiteRun | None:
    """Returns this run, if it was finished."""
    row = db.execute(select(suite_runs).where(suite_runs.c.number == number)).mappings().first()
    tasks = _tasks(db, number)
    return SuiteRun(**row, tasks=tasks) if row and tasks else None


def _tasks(db: Connection, run: int) -> list[TaskResult]:
    trials: dict[str, list[TrialResult]] = defaultdict(list)
    trial_query = select(suite_trials).where(suite_trials.c.run == run).order_by(suite_trials.c.position)
    for row in db.execute(trial_query):
        trials[row.task].append(_TRIAL.read(row.content))
    task_query = select(suite_tasks).where(suite_tasks.c.run == run).order_by(suite_tasks.c.position)
    return [
        TaskResult(
            id=row.task,
            status=row.status,
            failures=checks_with("failed", trials[row.task]),
            not_checked=checks_with("not_checked", trials[row.task]),
            results=trials[row.task],
            **row.content,
        )
        for row in db.execute(task_query)
    ]

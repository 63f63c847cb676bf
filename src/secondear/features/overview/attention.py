"""The top problems, and what waits for a person."""

from dataclasses import dataclass

from secondear.features.gate.evidence import approvals
from secondear.features.overview.tallies import Tallies
from secondear.records.errors import InputError
from secondear.records.monitoring import Alert
from secondear.records.problem import Problem
from secondear.store import alerts, problems
from secondear.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Attention:
    problems: list[tuple[Problem, int]]  # the open ones with their sizes, largest first
    alerts: list[Alert]
    stale_judges: list[str]
    unsigned_gates: int | None  # None if the record of gates cannot be trusted


def attention(space: Workspace, tallies: Tallies) -> Attention:
    with space.database.reading() as db:
        sizes = problems.member_counts(db)
        open_problems = [
            (problem, sizes[id])
            for id, problem in problems.by_id(db).items()
            if id in sizes and problem.status == "open"
        ]
        open_alerts = [alert for alert in alerts.newest_first(db) if not alert.closed_at]
    verdicts = space.verdicts()
    stale = [
        judge.name
        for judge, model in tallies.judges
        if any(verdicts.standing(judge, metric.name, (), [model]).name == "stale" for metric in judge.metrics)
    ]
    try:
        unsigned = sum(not gate.approvals for gate in approvals(workspace=space).gates)
    except InputError:  # the Gates page says why
        unsigned = None
    return Attention(
        problems=sorted(open_problems, key=lambda pair: -pair[1]),
        alerts=open_alerts,
        stale_judges=stale,
        unsigned_gates=unsigned,
    )

"""Assigning live conversations to problems, finding new ones, and alerting on both."""

import time
from datetime import UTC, datetime, timedelta

from secondear.features.monitor.analysis.problem_signals import PROBLEM, problem_signals
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.watching import incidents_of
from secondear.store import problems, traffic

_WINDOW = timedelta(days=8)
_MOST_READ = 20_000
_EVERY_S = 60
_LEAST_UNGROUPED = 5
_GROWTH = 1.25  # each search may find a group by chance, so the next waits for more to look at
_SEARCH_ANYWAY_S = 86_400


def watch_problems(lease: Lease) -> None:
    space = lease.space
    started_s = time.monotonic()
    now = datetime.now(UTC)
    memory = dict(lease.jobs[0].payload)
    with space.database.reading() as db:
        keys = traffic.newest(db, now - _WINDOW, _MOST_READ)
    if not keys:
        return lease.again_in(_EVERY_S)
    from secondear.features.problems.survey import Survey  # slow to import, and an idle server needs none

    survey = Survey.of(space, space.scored(keys))
    is_due = time.time() > memory.get("searched_s", 0) + _SEARCH_ANYWAY_S
    has_grown = survey.ungrouped >= _GROWTH * memory.get("ungrouped", 0)
    if survey.ungrouped >= _LEAST_UNGROUPED and (is_due or has_grown):
        survey.discover(is_live=True)
        memory = {"ungrouped": survey.ungrouped, "searched_s": time.time()}
    survey.save()
    with space.database.reading() as db:
        known = [problem for problem in problems.by_id(db).values() if not problem.merged_into]
        timeline = problems.timeline(db, now - _WINDOW) if known else []
    if len(keys) == _MOST_READ:  # older ones may never have been assigned, and would look sound
        read = set(keys)
        timeline = [entry for entry in timeline if entry[0] in read]
    signals = list(problem_signals(known, timeline, now, space.settings.monitor.false_alerts_a_month))
    with incidents_of(space) as (_, incidents):
        incidents.take_all("problem", PROBLEM, signals)
    return lease.again_in(max(_EVERY_S, 20 * (time.monotonic() - started_s)), **memory)

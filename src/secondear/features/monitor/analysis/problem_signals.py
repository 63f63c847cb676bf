"""Signals from problems that are new, growing, or back after a fix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import log

from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.records.problem import Problem
from secondear.stats.contrasts import exact_evidence

PROBLEM = "problem "  # the prefix of the signals' names
_DAY = timedelta(days=1)
_LEAST_NEW = 5
_LEAST_BACK = 3  # one or two may have been assigned wrongly
_LEAST_RATIO = 1.5
_LEVEL = 0.1 / (30 * 24)  # a tenth of the month's false alerts, over hourly looks


def problem_signals(
    problems: Sequence[Problem],
    timeline: Sequence[tuple[str, datetime, str | None]],
    now: datetime,
    false_alerts_a_month: float,
) -> Iterator[AlertSignal]:
    """`timeline` has the key, time and problem of each recent conversation."""
    members = defaultdict(list)
    for key, at, id in timeline:
        members[id].append((key, at))
    today_n = sum(at > now - _DAY for _, at, _ in timeline)
    earlier_n = len(timeline) - today_n
    for problem in problems:
        today = [key for key, at in members[problem.id] if at > now - _DAY]
        earlier = len(members[problem.id]) - len(today)
        if problem.status == "fixed" and problem.fixed_at:
            since = [key for key, at in members[problem.id] if at > problem.fixed_at]
            if len(since) >= _LEAST_BACK:
                sentence = f"is back: {len(since):,} conversations have had it since it was marked as fixed."
                yield _signal(problem, f"back since {problem.fixed_at.isoformat()}", sentence, since)
        if problem.status != "open" or len(today) < _LEAST_NEW:
            continue
        counts = f"{len(today):,} of the last day's {today_n:,} conversations had it"
        if problem.found_live and problem.found_at > now - _DAY:
            yield _signal(problem, "rising", f"is new: {counts}.", today)
        elif earlier_n and len(today) * earlier_n >= _LEAST_RATIO * earlier * today_n:
            needed = log(len(problems) / (_LEVEL * false_alerts_a_month))
            if exact_evidence(today_n, len(today), earlier_n, earlier) >= needed:
                sentence = f"is growing: {counts}, against {earlier:,} of {earlier_n:,} in the week before."
                yield _signal(problem, "rising", sentence, today)


def _signal(problem: Problem, event: str, sentence: str, keys: list[str]) -> AlertSignal:
    return AlertSignal(
        name=f"{PROBLEM}{problem.id} {event}",
        sentence=f'Problem {problem.id}, "{problem.name}", {sentence}',
        metric=f"{PROBLEM}{problem.id}",
        examples=keys,
    )

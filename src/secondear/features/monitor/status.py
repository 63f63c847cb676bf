"""How live traffic is doing, and what a person can do about an alert."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from secondear.features.monitor.analysis.streams import MetricStream
from secondear.features.monitor.large_judge import start_of_day
from secondear.features.monitor.watching import STREAM
from secondear.features.rounds.rounds import NewRound, create_round
from secondear.features.simulation.domain_commands import draft_scenarios
from secondear.records.errors import InputError, NotFound
from secondear.records.estimate import Estimate
from secondear.records.monitoring import Alert, QueuedJob
from secondear.stats.cusum import Cusum, day_spread
from secondear.store import alerts, jobs, replies, traffic
from secondear.workspace import PathLike, Workspace

_SHOWN = 50


@dataclass(frozen=True, kw_only=True)
class Trend:
    metric: str
    cohort: str | None
    is_rate: bool
    alarmed: bool
    baseline_n: int  # 0 while it is warming up
    day_spread: float | None  # of the log odds, beyond chance
    days: dict[str, Estimate]
    hours: dict[str, Estimate]


@dataclass(frozen=True, kw_only=True)
class MonitorStatus:
    received_last_hour: int
    last_received_at: datetime | None
    queue: dict[str, int]  # by kind, and the parked
    parked: list[QueuedJob]
    spent_today_usd: float  # on all model judges
    daily_budget_usd: float | None
    alerts: list[Alert]
    ids: dict[str, str]  # of the examples and the parked, by key
    trends: list[Trend]


def monitor(*, workspace: PathLike | None = None) -> MonitorStatus:
    space, now = Workspace(workspace), datetime.now(UTC)
    with space.database.reading() as db:
        every, parked, span = alerts.newest_first(db), jobs.in_trouble(db, _SHOWN), traffic.span(db)
        shown = [one for one in every if not one.closed_at] + [one for one in every if one.closed_at][:_SHOWN]
        keys = [*(key for alert in shown for key in alert.examples), *(job.subject for job in parked)]
        return MonitorStatus(
            received_last_hour=traffic.received(db, now - timedelta(hours=1), now),
            last_received_at=span[1] if span else None,
            queue=jobs.depths(db),
            parked=parked,
            spent_today_usd=replies.spent_since(db, start_of_day(space), None)[0],
            daily_budget_usd=space.settings.monitor.daily_budget_usd,
            alerts=shown,
            ids={one.conversation.key: one.id for one in space.scored(keys, ())},
            trends=[_trend(STREAM.validate_json(state)) for state in alerts.stream_states(db).values()],
        )


def queue_depth(space: Workspace) -> int | None:
    """None until something has come in live."""
    with space.database.reading() as db:
        return sum(n for kind, n in jobs.depths(db).items() if kind != "parked") if traffic.span(db) else None


def retry_parked(*, workspace: PathLike | None = None) -> int:
    with Workspace(workspace).database.writing() as db:
        return jobs.unpark(db)


def close_alert(id: int, *, workspace: PathLike | None = None) -> None:
    """Accepts how things are now. Its metrics learn a new baseline, and its cohorts raise no more alerts."""
    space = Workspace(workspace)
    with space.database.writing() as db:
        alert = _alert(alerts.newest_first(db), id)
        streams = {
            name: STREAM.validate_json(one) for name, one in alerts.stream_states(db, alert.firing).items()
        }
        alerts.save_streams(
            db, {n: STREAM.dump_json(replace(one, test=Cusum())).decode() for n, one in streams.items()}
        )
        if not alert.closed_at:
            alerts.save(db, replace(alert, closed_at=datetime.now(UTC), closed_by="person", firing=[]))


def alert_round(id: int, *, rater: Sequence[str] | str = (), workspace: PathLike | None = None) -> NewRound:
    """Has people rate an alert's examples, on the monitor's rubric."""
    space = Workspace(workspace)
    examples, settings = _examples(space, id), space.settings.monitor
    has_words = all(one.conversation.transcript for one in space.scored(examples, ()))
    return create_round(
        conversation=examples,
        rater=rater or settings.raters,
        rubric=settings.rubric if has_words or settings.judge else "voice",
        name=f"Alert {id}",
        workspace=space,
    )


def alert_scenarios(id: int, *, out: PathLike | None = None, workspace: PathLike | None = None) -> list[Path]:
    """Drafts a regression task from each example, by default in the workspace's `scenarios`."""
    space = Workspace(workspace)
    examples = _examples(space, id)
    spoken = [
        s.conversation.key
        for s in space.scored(examples, ())
        if any(t.role == "caller" and t.text for t in s.conversation.transcript)
    ]
    return draft_scenarios(spoken or examples, out=out or space.folder / "scenarios", workspace=space)


def _alert(every: Sequence[Alert], id: int) -> Alert:
    if found := next((one for one in every if one.id == id), None):
        return found
    raise NotFound(f'There is no alert {id}; "secondear monitor" lists them.')


def _examples(space: Workspace, id: int) -> list[str]:
    with space.database.reading() as db:
        alert = _alert(alerts.newest_first(db), id)
    if keys := [one.conversation.key for one in space.scored(alert.examples, ())]:
        return keys
    raise InputError(f"Alert {id} has no examples.")


def _trend(stream: MetricStream) -> Trend:
    days, hours = (
        {period: own[period].estimate(stream.is_rate) for period in sorted(own)}
        for own in (stream.days, stream.hours)
    )
    return Trend(
        metric=stream.metric,
        cohort=stream.cohort,
        is_rate=stream.is_rate,
        alarmed=stream.test.alarmed,
        baseline_n=stream.test.baseline[0],
        day_spread=day_spread(list(stream.test.days.values())) if len(stream.test.days) > 1 else None,
        days=days,
        hours=hours,
    )

"""How live traffic is doing, and what a person can do about an alert."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from pathlib import Path

from secondear.features.monitor import watching
from secondear.features.monitor.analysis.limits import LimitWatch
from secondear.features.monitor.analysis.streams import MetricStream
from secondear.features.monitor.large_judge import start_of_day
from secondear.features.rounds.rounds import NewRound, create_round
from secondear.features.simulation.scenarios import draft_scenarios
from secondear.records.errors import InputError, NotFound
from secondear.records.estimate import Estimate
from secondear.records.monitoring import Alert, Pause, QueuedJob
from secondear.records.result import Result
from secondear.records.unreached import unreached_notes
from secondear.stats.cusum import day_spread
from secondear.store import alerts, cohorts, jobs, replies, traffic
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
class LimitStatus:
    metric: str
    cohort: str | None
    at_most: float | None
    at_least: float | None
    window: int
    is_rate: bool
    alarmed: bool
    accepted: float | None  # the level that stands in for the limit, after its alert was accepted
    mean: Estimate  # of the window so far


@dataclass(frozen=True, kw_only=True)
class MonitorStatus(Result):
    received_last_hour: int
    last_received_at: datetime | None
    queue: dict[str, int]  # by kind, and the parked
    parked: list[QueuedJob]
    spent_today_usd: float  # on all model judges
    daily_budget_usd: float | None
    alerts: list[Alert]
    ids: dict[str, str]  # of the examples and the parked, by key
    trends: list[Trend]
    limits: list[LimitStatus]
    paused: Pause | None  # the large judge, while its provider's quota is spent
    undated_imports: int  # in the baseline, but in no trend
    warnings: list[str]


def monitor(*, workspace: PathLike | None = None) -> MonitorStatus:
    space = Workspace(workspace)
    now = datetime.now(UTC)
    with space.database.reading() as db:
        every = alerts.newest_first(db)
        parked = jobs.in_trouble(db, _SHOWN)
        span = traffic.span(db)
        still_open = [alert for alert in every if not alert.closed_at]
        closed = [alert for alert in every if alert.closed_at]
        shown = still_open + closed[:_SHOWN]
        keys = [*(key for alert in shown for key in alert.examples), *(job.subject for job in parked)]
        streams = watching.stored_streams(db).values()
        trends = [_trend(stream) for stream in streams if stream.days]
        watches = watching.limits_in_force(watching.stored_limits(db), space.settings.monitor.limits).values()
        saved_cohorts = [name for name, cohort in cohorts.by_name(db).items() if cohort.where]
        metrics = {trend.metric for trend in trends} if span else set()
        return MonitorStatus(
            received_last_hour=traffic.received(db, now - timedelta(hours=1), now),
            last_received_at=span[1] if span else None,
            queue=jobs.depths(db),
            parked=parked,
            spent_today_usd=replies.spent_since(db, start_of_day(space), None)[0],
            daily_budget_usd=space.settings.monitor.daily_budget_usd,
            alerts=shown,
            ids={scored.conversation.key: scored.id for scored in space.scored(keys, ())},
            trends=trends,
            limits=[_limit_status(watch) for watch in watches],
            paused=jobs.pause_of(db, "judge"),
            undated_imports=max((stream.undated for stream in streams), default=0),
            warnings=[
                *filter(None, (_why_unchecked(watch, metrics, saved_cohorts) for watch in watches)),
                *unreached_notes(_unreached(trends)),
            ],
        )


def queue_depth(space: Workspace) -> int | None:
    """Returns how many jobs are waiting, or None if nothing has come in live yet."""
    with space.database.reading() as db:
        if not traffic.span(db):
            return None
        return sum(count for kind, count in jobs.depths(db).items() if kind != "parked")


def retry_parked(*, workspace: PathLike | None = None) -> int:
    with Workspace(workspace).database.writing() as db:
        return jobs.unpark(db)


def close_alert(id: int, *, workspace: PathLike | None = None) -> None:
    """Accepts how things are now.

    Its metrics and limits alert again if they get worse than this, and its rule at the next violation. Its
    cohorts raise no more alerts.
    """
    space = Workspace(workspace)
    with space.database.writing() as db:
        alert = _alert(alerts.newest_first(db), id)
        streams = watching.stored_streams(db, alert.firing).values()
        for stream in streams:
            stream.accept()
        watching.save_streams(db, streams)
        if alert.kind == "limit":
            watches = watching.stored_limits(db)
            for name in watches.keys() & alert.firing:
                watches[name].accept()
            watching.save_limits(db, watches.values())
        if not alert.closed_at:
            alerts.save(db, replace(alert, closed_at=datetime.now(UTC), closed_by="person", firing=[]))


def alert_round(id: int, *, rater: Sequence[str] | str = (), workspace: PathLike | None = None) -> NewRound:
    """Has people rate an alert's examples, on the monitor's rubric."""
    space = Workspace(workspace)
    examples = _examples(space, id)
    settings = space.settings.monitor
    has_words = all(scored.conversation.transcript for scored in space.scored(examples, ()))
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
        scored.conversation.key
        for scored in space.scored(examples, ())
        if any(turn.role == "caller" and turn.text for turn in scored.conversation.transcript)
    ]
    return draft_scenarios(spoken or examples, out=out or space.folder / "scenarios", workspace=space)


def _alert(every: Sequence[Alert], id: int) -> Alert:
    for alert in every:
        if alert.id == id:
            return alert
    raise NotFound(f'There is no alert {id}; "secondear monitor" lists them.')


def _examples(space: Workspace, id: int) -> list[str]:
    with space.database.reading() as db:
        alert = _alert(alerts.newest_first(db), id)
    if keys := [scored.conversation.key for scored in space.scored(alert.examples, ())]:
        return keys
    raise InputError(f"Alert {id} has no examples.")


def _unreached(trends: Sequence[Trend]) -> int:
    """Counts the calls that reached no person, on the days that the trends cover."""
    overall = (trend for trend in trends if trend.metric == "reached_person" and trend.cohort is None)
    days = (day for trend in overall for day in trend.days.values())
    return sum(round(day.n * (1 - day.value)) for day in days if day.value is not None)


def _limit_status(watch: LimitWatch) -> LimitStatus:
    return LimitStatus(
        **watch.limit.model_dump(),
        is_rate=watch.is_rate and 0 <= watch.limit.bound <= 1,
        alarmed=watch.alarmed,
        accepted=watch.accepted,
        mean=watch.estimate(),
    )


def _why_unchecked(watch: LimitWatch, metrics: Collection[str], saved_cohorts: Collection[str]) -> str | None:
    """Says why a limit can raise no alert, if that may be a mistake in the settings."""
    limit = watch.limit
    start = f'The limit on "{limit.metric}" is not being checked, because'
    if limit.cohort and limit.cohort not in saved_cohorts:
        fix = f"Use {', '.join(saved_cohorts)}." if saved_cohorts else 'Use "secondear cohorts --save".'
        return f'{start} no cohort is saved as "{limit.cohort}". {fix}'
    if watch.is_rate and len(watch.values) == limit.window > 1 and limit.is_upper and limit.bound >= 1:
        return (
            f'The limit on "{limit.metric}" cannot be passed by the values so far, which are all 0 or 1. '
            "Write a share as a fraction, such as 0.1 for 10%."
        )
    if watch.values or not metrics or limit.metric in metrics:
        return None
    similar = [name for name in sorted(metrics) if name.endswith(f".{limit.metric}")]
    similar += get_close_matches(limit.metric, metrics, 1)
    fix = f'Did you mean "{similar[0]}"?' if similar else "Check its name in [[monitor.limits]]."
    return f"{start} no live conversation has had a number by that name since it was set. {fix}"


def _trend(stream: MetricStream) -> Trend:
    days = {day: stream.days[day].estimate(stream.is_rate) for day in sorted(stream.days)}
    hours = {hour: stream.hours[hour].estimate(stream.is_rate) for hour in sorted(stream.hours)}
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

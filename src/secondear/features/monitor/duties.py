"""What is done at a schedule: the cohort search, the raters' items, the judge's check, and events."""

import logging
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from secondear.features.monitor.analysis import scheduled
from secondear.features.monitor.analysis.readings import watched_values
from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.features.monitor.large_judge import LargeJudge
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts
from secondear.features.monitor.watching import incidents_of
from secondear.features.rounds.rounds import NothingToDraw, create_round
from secondear.pipeline.events import event_measures
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.errors import InputError
from secondear.records.monitoring import QueuedJob
from secondear.store import alerts, assessments, jobs, rounds, spans, traffic
from secondear.store.database import PAGE_ROWS
from secondear.workspace import Workspace

_DAY, _DAY_S, _HOUR_S = timedelta(days=1), 86_400, 3600
_SPANS_KEPT = 2 * _DAY
_LEAST_SEARCHED, _MOST_SEARCHED = 1000, 100_000
_POOL = 5000
JUDGES_EVERY_S, _EVENTS_EVERY_S = 600, 30
_JUDGE, _DOUBTED = "judge ", ("stale", "not_trusted", "recalibrate")

log = logging.getLogger(__name__)


def search_cohorts(lease: Lease) -> None:
    """Each against the rest of the same week, so that what moves everyone finds nothing."""
    from secondear.features.cohorts.cohorts import search
    from secondear.pipeline.observations import of_conversations

    space = lease.space
    with space.database.reading() as db:
        keys, watched = (
            traffic.newest(db, datetime.now(UTC) - 7 * _DAY, _MOST_SEARCHED),
            alerts.stream_names(db),
        )
    if len(keys) < _LEAST_SEARCHED:
        return lease.again_in(_HOUR_S)
    data = of_conversations(space.scored(keys, unbiased=True))
    findings = []
    with suppress(InputError):  # there may be nothing to split by
        findings = search(data, space, [name for name in data.numeric if name in watched])[0].findings
    signals = scheduled.broken_cohorts(findings, space.settings.monitor.false_alerts_a_month)
    with incidents_of(space) as (_, incidents):
        incidents.take_all("cohort", scheduled.COHORT, signals, [*map(scheduled.cohort_signal, findings)])
    return lease.again_in(30 * _DAY_S / scheduled.SEARCHES_A_MONTH)


def feed_raters(large: LargeJudge | None, lease: Lease) -> None:
    """A small round each day, which the large judge scores too."""
    space, monitor = lease.space, lease.space.settings.monitor
    with space.database.reading() as db:
        keys = traffic.newest(db, datetime.now(UTC) - _DAY, 1 << 30) if monitor.raters else []
    if len(keys) < monitor.ratings_a_day:
        return lease.again_in(_HOUR_S)
    with suppress(NothingToDraw):
        made = create_round(
            conversation=random.Random(keys[0]).sample(keys, min(_POOL, len(keys))),
            sample="random",
            size=monitor.ratings_a_day,
            rater=monitor.raters,
            rubric=monitor.rubric,
            name=f"Live, {datetime.now(space.settings.zone):%Y-%m-%d}",
            workspace=space,
        )
        with space.database.writing() as db:
            items = rounds.items(db, made.number or 0) if large else []
            jobs.add(db, [QueuedJob(kind="judge", subject=item.conversation) for item in items], again=False)
    return lease.again_in(_DAY_S)


def check_judges(large: LargeJudge | None, space: Workspace, remembered: Mapping[str, Any]) -> dict[str, Any]:
    """Brings the verdicts up to date, and says when a judge that was not in doubt comes to be."""
    memory, now_s = dict(remembered), time.time()
    with space.database.reading() as db:
        rated, usd_left = len(assessments.rated_keys(db)), large.usd_left(db) if large else None
        latest = traffic.newest(db, datetime.now(UTC) - _DAY, _POOL)
    if (
        space.settings.monitor.raters
        and rated != memory.get("rated", 0)
        and now_s > memory.get("validated_s", 0) + _DAY_S
    ):
        from secondear.features.validation.validate import validate

        with suppress(InputError):  # no judge may have scored them yet
            validate(workspace=space)
        memory |= {"rated": rated, "validated_s": now_s}
    verdicts, due_s = (
        space.verdicts(),
        memory.setdefault("rechecked_s", now_s) + space.settings.monitor.recheck_days * _DAY_S,
    )
    if (
        large
        and now_s > due_s
        and any(v.fingerprint == large.judge.source.fingerprint for v in verdicts.newest_first)
    ):
        from secondear.features.validation.recheck import recheck

        try:
            recheck(judge=large.judge.source.name, max_cost=usd_left, workspace=space)
        except InputError as error:  # it must not hold up the judging
            log.warning("The judge could not be checked again: %s", error)
        verdicts, memory["rechecked_s"] = space.verdicts(), now_s
    standings = {
        f"{one.source.name} on {score.metric}": verdicts.of(one, score.metric, scored.conversation)
        for scored in space.scored(latest[::-1] if verdicts.newest_first else [])
        for one in scored.judgements
        for score in one.scores
        if not one.failed
    }
    sound = {*memory.get("sound", ()), *(name for name, one in standings.items() if one.name == "trusted")}
    signals = [
        AlertSignal(
            name=f"{_JUDGE}{name}: {one.name}",
            sentence=f"The judge {name} is now {one.name.replace('_', ' ')}. {one.reason}",
        )
        for name, one in standings.items()
        if one.name == "stale" or (one.name in _DOUBTED and name in sound)
    ]
    if standings:
        with incidents_of(space) as (_, incidents):
            incidents.take_all("judge", _JUDGE, signals)
    return memory | {"sound": sorted(sound)}


def keep_house(lease: Lease) -> None:
    """Lets old spans go, and joins events to the conversations whose windows have closed."""
    space, started_s = lease.space, time.monotonic()
    with space.database.writing() as db:
        spans.remove_older(db, datetime.now(UTC) - _SPANS_KEPT)
    if measures := event_measures(space):
        changed = Pipeline.of(space, ScoringOptions(hears_audio=False)).join_events()
        saved = Cohorts.of(space)
        # With no window, an event can always still come, so its metric is never final.
        final = {name for name, one in measures.metrics.items() if one.window}
        for start in range(0, len(changed), PAGE_ROWS):
            page = list(space.scored(changed[start : start + PAGE_ROWS]))
            with space.database.writing() as db:
                known, made = traffic.counted(db, [one.conversation.key for one in page]), []
                for scored in (one for one in page if one.conversation.key in known):
                    metrics = known[scored.conversation.key][0]
                    found = watched_values(scored, space.settings.monitor.metrics)
                    values = {name: found[name] for name in (final | {"reward"}) & found.keys() - {*metrics}}
                    metrics += values
                    made += [saved.reading(scored, values)] * bool(values)
                traffic.count(db, known, made)
    lease.again_in(
        max(_EVENTS_EVERY_S, 20 * (time.monotonic() - started_s))
    )  # the join reads every conversation

"""What is done at a schedule: the cohort search, the raters' items, the judge's check, and events."""

import logging
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from secondear.features.monitor.analysis import scheduled
from secondear.features.monitor.analysis.readings import watched_values
from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.features.monitor.large_judge import LargeJudge
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts, count_violations
from secondear.features.monitor.watching import incidents_of
from secondear.features.rounds.rounds import NothingToDraw, create_round
from secondear.pipeline.events import event_measures
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.errors import InputError
from secondear.records.monitoring import QueuedJob
from secondear.records.verdict import Standing, Verdicts
from secondear.store import alerts, assessments, jobs, rounds, spans, traffic
from secondear.store.database import PAGE_ROWS
from secondear.workspace import Workspace

_DAY = timedelta(days=1)
_DAY_S = 86_400
_HOUR_S = 3600
_SPANS_KEPT = 2 * _DAY
_LEAST_SEARCHED = 1000
_MOST_SEARCHED = 100_000
_POOL = 5000
JUDGES_EVERY_S = 600
_EVENTS_EVERY_S = 30
_JUDGE = "judge "  # the prefix of the signals' names
_DOUBTED = ("stale", "not_trusted", "recalibrate")

log = logging.getLogger(__name__)


def search_cohorts(lease: Lease) -> None:
    """Compares each cohort with the rest of the same week, so a change that affects all is ignored."""
    from secondear.features.cohorts.cohorts import search
    from secondear.pipeline.observation_table import of_conversations

    space = lease.space
    with space.database.reading() as db:
        keys = traffic.newest(db, datetime.now(UTC) - 7 * _DAY, _MOST_SEARCHED)
        watched = alerts.stream_names(db)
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
    """Creates a small rating round each day, and queues its items for the large judge too."""
    space = lease.space
    monitor = space.settings.monitor
    with space.database.reading() as db:
        keys = traffic.newest(db, datetime.now(UTC) - _DAY, 1 << 30) if monitor.raters else []
    if len(keys) < monitor.ratings_a_day:
        return lease.again_in(_HOUR_S)
    with suppress(NothingToDraw):
        new_round = create_round(
            conversation=random.Random(keys[0]).sample(keys, min(_POOL, len(keys))),
            sample="random",
            size=monitor.ratings_a_day,
            rater=monitor.raters,
            rubric=monitor.rubric,
            name=f"Live, {datetime.now(space.settings.zone):%Y-%m-%d}",
            workspace=space,
        )
        with space.database.writing() as db:
            items = rounds.items(db, new_round.number or 0) if large else []
            jobs.add(db, [QueuedJob(kind="judge", subject=item.conversation) for item in items], again=False)
    return lease.again_in(_DAY_S)


def check_judges(large: LargeJudge | None, space: Workspace, remembered: Mapping[str, Any]) -> dict[str, Any]:
    """Brings the verdicts up to date, and says when a judge that was not in doubt comes to be."""
    memory = dict(remembered)
    now_s = time.time()
    with space.database.reading() as db:
        rated = len(assessments.rated_keys(db))
        usd_left = large.usd_left(db) if large else None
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
    verdicts = space.verdicts()
    due_s = memory.setdefault("rechecked_s", now_s) + space.settings.monitor.recheck_days * _DAY_S
    if (
        large
        and now_s > due_s
        and any(verdict.fingerprint == large.judge.source.fingerprint for verdict in verdicts.newest_first)
    ):
        from secondear.features.validation.recheck import recheck

        try:
            recheck(judge=large.judge.source.name, max_cost=usd_left, workspace=space)
        except InputError as error:  # it must not hold up the judging
            log.warning("The judge could not be checked again: %s", error)
        verdicts = space.verdicts()
        memory["rechecked_s"] = now_s
    standings = _standings(space, verdicts, latest[::-1]) if verdicts.newest_first else {}
    sound = {
        *memory.get("sound", ()),
        *(name for name, standing in standings.items() if standing.name == "trusted"),
    }
    signals = [
        AlertSignal(
            name=f"{_JUDGE}{name}: {standing.name}",
            sentence=f"The judge {name} is now {standing.name.replace('_', ' ')}. {standing.reason}",
        )
        for name, standing in standings.items()
        if standing.name == "stale" or (standing.name in _DOUBTED and name in sound)
    ]
    if standings:
        with incidents_of(space) as (_, incidents):
            incidents.take_all("judge", _JUDGE, signals)
    return memory | {"sound": sorted(sound)}


def _standings(space: Workspace, verdicts: Verdicts, keys: Sequence[str]) -> dict[str, Standing]:
    """Returns each judge's standing on each dimension, as of the last conversation that it scored."""
    standings = {}
    for scored in space.scored(keys):
        for judgement in scored.judgements:
            if judgement.failed:
                continue
            for score in judgement.scores:
                name = f"{judgement.source.name} on {score.metric}"
                standings[name] = verdicts.of(judgement, score.metric, scored.conversation)
    return standings


def keep_house(lease: Lease) -> None:
    """Deletes old spans, and joins events to the conversations whose windows have closed."""
    space = lease.space
    started_s = time.monotonic()
    with space.database.writing() as db:
        spans.remove_older(db, datetime.now(UTC) - _SPANS_KEPT)
    if measures := event_measures(space):
        changed = Pipeline.of(space, ScoringOptions(hears_audio=False)).join_events()
        saved = Cohorts.of(space)
        # With no window, an event can always still come, so its metric is never final.
        final = {name for name, metric in measures.metrics.items() if metric.window}
        for start in range(0, len(changed), PAGE_ROWS):
            page = list(space.scored(changed[start : start + PAGE_ROWS]))
            with space.database.writing() as db:
                known = traffic.counted(db, [scored.conversation.key for scored in page])
                readings = []
                for scored in page:
                    if scored.conversation.key not in known:
                        continue
                    metrics = known[scored.conversation.key][0]
                    watched = watched_values(scored, space.settings.monitor)
                    uncounted = (final | {"reward"}) & (watched.keys() - set(metrics))
                    values = {name: watched[name] for name in uncounted}
                    metrics.extend(values)  # this updates `known`, which is saved below
                    if values:
                        readings.append(saved.reading(scored, values))
                traffic.count(db, known, readings)
                count_violations(db, page, space.settings.monitor)
    # The join reads every conversation, so the pause grows with the time that it took.
    lease.again_in(max(_EVENTS_EVERY_S, 20 * (time.monotonic() - started_s)))

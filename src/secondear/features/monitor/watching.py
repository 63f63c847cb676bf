"""Feeding readings to the streams, and keeping the alerts that they raise."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from secondear.features.monitor.analysis import scheduled
from secondear.features.monitor.analysis.incidents import Incidents
from secondear.features.monitor.analysis.limits import LimitWatch, limit_name
from secondear.features.monitor.analysis.readings import watched_values
from secondear.features.monitor.analysis.repair import repair
from secondear.features.monitor.analysis.streams import AlertSignal, MetricStream, by_stream, stream_name
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts
from secondear.records.json_form import JsonForm
from secondear.records.monitoring import Reading
from secondear.records.settings import AlertLimit, Settings
from secondear.store import alerts, traffic
from secondear.store.database import Connection
from secondear.workspace import Workspace

_STREAM = JsonForm(MetricStream)
_LIMIT_WATCHES = JsonForm(list[LimitWatch])
_READINGS_AT_ONCE = 2000
_FIRST_BASELINE = 10_000
_MOST_STREAMS = 2000
_EVERY_S = 2
_NEVER = 1e-300


def watch(lease: Lease) -> None:
    space = lease.space
    with space.database.reading() as db:
        is_new = not lease.jobs[0].payload and not alerts.stream_names(db)
        keys = traffic.imported(db, _FIRST_BASELINE) if is_new else []
    saved = Cohorts.of(space)
    monitor = space.settings.monitor
    history = [
        saved.imported_reading(scored, watched_values(scored, monitor)) for scored in space.scored(keys)
    ]
    with incidents_of(space) as (db, incidents):
        take_in(db, history, space.settings, None)
        readings = traffic.take_readings(db, _READINGS_AT_ONCE)
        take_in(db, readings, space.settings, incidents)
        _watch_limits(db, readings, monitor.limits, incidents)
        _watch_rules(readings, incidents)
    lease.again_in(0 if len(readings) == _READINGS_AT_ONCE else _EVERY_S, begun=True)


def watch_traffic(lease: Lease) -> None:
    least = timedelta(minutes=lease.space.settings.monitor.quiet_minutes)
    now = datetime.now(UTC)
    with lease.space.database.reading() as db:
        span = traffic.span(db)
        signals = []
        if span and now - span[1] >= least:
            signals = scheduled.silence(*span, now, least, partial(traffic.received, db))
    with incidents_of(lease.space) as (_, incidents):
        incidents.take_all(
            "traffic", scheduled.TRAFFIC, signals, [scheduled.traffic_signal(span[1])] if span else []
        )
    lease.again_in(min(30, least.total_seconds() / 2))


@contextmanager
def incidents_of(space: Workspace) -> Iterator[tuple[Connection, Incidents]]:
    with space.database.writing() as db:
        incidents = Incidents(alerts.newest_first(db))
        yield db, incidents
        for alert in incidents.changed:
            alerts.save(db, alert)


def take_in(
    db: Connection, readings: Sequence[Reading], settings: Settings, incidents: Incidents | None
) -> None:
    """Feeds readings to their streams. With no `incidents`, they are history and only build the baseline."""
    if not (grouped := by_stream(readings)):
        return
    known = alerts.stream_names(db)
    streams = stored_streams(db, [stream_name(*key) for key in grouped])
    for name, stored in streams.items():
        # An alarm that no alert stands for would hide the next outage, and nobody could accept it.
        if incidents and stored.test.alarmed and not incidents.is_firing(name):
            stored.test.drop_evidence()
    for (metric, cohort), stream_readings in grouped.items():
        name = stream_name(metric, cohort)
        lower_is_better = metric in stream_readings[-1].lower_is_better
        # A stream starts again if its direction was changed in the settings.
        is_turned = name in streams and streams[name].lower_is_better != lower_is_better
        if is_turned or (name not in streams and len(known) < _MOST_STREAMS):
            streams[name] = MetricStream(
                metric=metric, cohort=cohort, lower_is_better=lower_is_better, needs_repair=False
            )
            known.add(name)
    allowed = (1 - scheduled.SEARCH_SHARE) * settings.monitor.false_alerts_a_month / len(known)
    signals: list[AlertSignal] = []
    for key, stream_readings in grouped.items():
        if stream := streams.get(stream_name(*key)):
            signals.extend(stream.take(stream_readings, settings.zone, allowed if incidents else _NEVER))
            if not incidents:  # an incident of the past is no evidence about live traffic
                stream.test.drop_evidence()
    save_streams(db, streams.values())
    if incidents:
        incidents.bad_by_signal = {name: stream.latest_bad for name, stream in streams.items()}
        for signal in signals:
            incidents.take("metric", signal)


def stored_streams(db: Connection, names: Collection[str] | None = None) -> dict[str, MetricStream]:
    streams = {name: _STREAM.read(state) for name, state in alerts.stream_states(db, names).items()}
    for stream in streams.values():
        repair(stream)
    return streams


def save_streams(db: Connection, streams: Iterable[MetricStream]) -> None:
    alerts.save_streams(db, {stream.name: _STREAM.write(stream) for stream in streams})


def stored_limits(db: Connection) -> dict[str, LimitWatch]:
    return {watch.name: watch for watch in _LIMIT_WATCHES.read(alerts.limits_state(db) or "[]")}


def save_limits(db: Connection, watches: Iterable[LimitWatch]) -> None:
    alerts.save_limits(db, _LIMIT_WATCHES.write(list(watches)))


def limits_in_force(stored: Mapping[str, LimitWatch], limits: Sequence[AlertLimit]) -> dict[str, LimitWatch]:
    """Returns a watch for each limit in the settings, with what it has seen so far."""
    return {limit_name(limit): stored.get(limit_name(limit)) or LimitWatch(limit=limit) for limit in limits}


def _watch_limits(
    db: Connection, readings: Sequence[Reading], limits: Sequence[AlertLimit], incidents: Incidents
) -> None:
    if not readings:
        return
    stored = stored_limits(db)
    watches = limits_in_force(stored, limits)
    for watch in watches.values():
        for signal in watch.take(readings):
            incidents.take("limit", signal)
    for name in stored.keys() - watches.keys():  # a limit that has left the settings ends its alert
        incidents.take("limit", AlertSignal(name=name))
    if watches or stored:
        save_limits(db, watches.values())


def _watch_rules(readings: Sequence[Reading], incidents: Incidents) -> None:
    keys_by_rule = defaultdict(list)
    for reading in readings:
        for rule in reading.broken_rules:
            keys_by_rule[rule].append(reading.conversation)
    for rule, keys in keys_by_rule.items():
        incidents.take_violations(rule, keys)

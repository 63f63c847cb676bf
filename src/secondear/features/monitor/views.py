"""Live traffic in the terminal, as chart shapes, and for Prometheus."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from rich.console import RenderableType

from secondear.features.monitor.analysis.sentences import conversations
from secondear.features.monitor.analysis.streams import stream_name
from secondear.features.monitor.status import LimitStatus, MonitorStatus, Trend
from secondear.records.estimate import Estimate
from secondear.records.monitoring import Pause
from secondear.records.spending import dollars
from secondear.render import numbers, wording
from secondear.render.numbers import Unit
from secondear.render.terminal import estimate_text, table, text
from secondear.stats.cusum import WARM_UP

_LEAST_DAYS = 3  # with fewer, a chart shows hours
_EXAMPLES = 3


class Mark(NamedTuple):
    period: str
    estimate: Estimate
    x: float
    y: float
    y_low: float
    y_high: float


@dataclass(frozen=True)
class Chart:
    """A trend's marks, placed on a canvas of 100 by 30."""

    marks: list[Mark]
    low: float
    high: float


def headline(status: MonitorStatus) -> str:
    if not (status.last_received_at or status.trends):
        return "Nothing has come in live yet."
    count = sum(not alert.closed_at for alert in status.alerts)
    return numbers.counted(count, "open alert") + "." if count else "No open alerts."


def waiting(status: MonitorStatus) -> int:
    return sum(count for kind, count in status.queue.items() if kind != "parked")


def spend(status: MonitorStatus) -> str:
    if status.daily_budget_usd:
        return f"{dollars(status.spent_today_usd)} of {dollars(status.daily_budget_usd)}"
    return dollars(status.spent_today_usd)


def title(trend: Trend) -> str:
    judge, _, metric = trend.metric.rpartition(".")
    label = wording.label(metric)
    if judge:
        label += f" ({judge})"
    return stream_name(label, trend.cohort)


def unit(trend: Trend | LimitStatus) -> Unit:
    if trend.is_rate:
        return "share"
    return "s" if trend.metric.endswith("_s") else "number"


def state(trend: Trend) -> str:
    if trend.alarmed:
        return "alert"
    return "steady" if trend.baseline_n else f"learning from its first {WARM_UP}"


def limit_title(limit: LimitStatus) -> str:
    side = "at least" if limit.at_most is None else "at most"
    bound = limit.at_least if limit.at_most is None else limit.at_most
    scope = conversations(limit.window, limit.cohort)
    return f"{limit.metric} {side} {numbers.number(bound, unit(limit))} in the last {scope}"


def limit_state(limit: LimitStatus) -> str:
    if limit.alarmed:
        return "alert"
    if limit.accepted is not None:
        return f"accepted as far as {numbers.number(limit.accepted, unit(limit))}"
    if limit.mean.n < limit.window:
        return f"not checked yet: it has {limit.mean.n:,} of {limit.window:,} values"
    return "kept"


def pause_sentence(pause: Pause) -> str:
    wait_s = max(1.0, (pause.until - datetime.now(UTC)).total_seconds())
    return (
        f"The large judge is waiting for its provider's quota, and will try again by itself in "
        f"{numbers.length(wait_s)}. Its last request failed with: {pause.reason.rstrip('.')}."
    )


def undated_sentence(count: int) -> str:
    return (
        f"The first baseline drew on {numbers.counted(count, 'imported conversation')} with no start time, "
        "which the trends leave out."
    )


def chart(trend: Trend) -> Chart:
    if len(trend.days) >= _LEAST_DAYS:
        periods = trend.days
    else:
        periods = {f"{hour.replace('T', ' ')}:00": estimate for hour, estimate in trend.hours.items()}
    ends: list[float] = []
    for estimate in periods.values():
        ends.extend(end for end in (estimate.low, estimate.value, estimate.high) if end is not None)
    low = min(ends)
    high = max(ends)
    times = [datetime.fromisoformat(period) for period in periods]

    def y(estimate: Estimate, end: float | None) -> float:
        value = (estimate.value or 0) if end is None else end
        return round(28 - 26 * (value - low) / ((high - low) or 1), 1)

    xs = [2 + 96 * ((at - times[0]) / (times[-1] - times[0]) if len(times) > 1 else 0.5) for at in times]
    marks = [
        Mark(
            period,
            estimate,
            round(x, 1),
            y(estimate, None),
            y(estimate, estimate.low),
            y(estimate, estimate.high),
        )
        for (period, estimate), x in zip(periods.items(), xs, strict=True)
    ]
    return Chart(marks, low, high)


def monitor_summary(status: MonitorStatus) -> Iterator[RenderableType]:
    yield text(headline(status), "bold")
    if not (status.last_received_at or status.trends):
        yield text('Start "secondear serve", and send conversations to it.', "dim")
        return
    for alert in status.alerts:
        if not alert.closed_at:
            yield text(f"Alert {alert.id}: ", "red") + text(alert.title)
            if examples := [status.ids[key] for key in alert.examples if key in status.ids]:
                yield text(f"Examples: {', '.join(examples[-_EXAMPLES:])}", "dim")
    yield text(
        f"{status.received_last_hour:,} came in the last hour. "
        f"{numbers.counted(waiting(status), 'job waits', 'jobs wait')}, and "
        f"{numbers.counted(status.queue.get('parked', 0), 'is', 'are')} parked. Spent today: {spend(status)}."
    )
    if status.paused:
        yield text(pause_sentence(status.paused), "yellow")
    for job in status.parked:
        yield text(f"{job.kind} {status.ids.get(job.subject, job.subject)}: ", "yellow") + text(job.error)
    rows = table("", "Day", "", "")
    for trend in status.trends:
        day = max(trend.days)
        rows.add_row(text(title(trend)), day, estimate_text(trend.days[day], unit(trend)), state(trend))
    yield from ("", rows)
    if status.undated_imports:
        yield text(undated_sentence(status.undated_imports), "dim")
    if status.limits:
        rows = table("Limit", "Now", "")
        for limit in status.limits:
            rows.add_row(text(limit_title(limit)), estimate_text(limit.mean, unit(limit)), limit_state(limit))
        yield from ("", rows)


def prometheus(status: MonitorStatus) -> str:
    lines: list[str] = []

    def gauge(name: str, meaning: str, *samples: tuple[Mapping[str, str], float | None]) -> None:
        lines.extend([f"# HELP secondear_{name} {meaning}", f"# TYPE secondear_{name} gauge"])
        for labels, value in samples:
            if value is None:
                continue
            pairs = ",".join(f'{key}="{_escaped(label)}"' for key, label in labels.items())
            series = f"secondear_{name}{{{pairs}}}" if pairs else f"secondear_{name}"
            lines.append(f"{series} {value}")

    queue = {"score": 0, "parked": 0} | status.queue
    last = status.last_received_at
    gauge("conversations_last_hour", "Received in the last hour.", ({}, status.received_last_hour))
    gauge(
        "last_received_timestamp_seconds", "When the last one came.", ({}, last.timestamp() if last else None)
    )
    gauge("queue_depth", "Jobs by kind, and the parked.", *(({"kind": kind}, n) for kind, n in queue.items()))
    gauge(
        "open_alerts",
        "Alerts that have not ended.",
        ({}, sum(not alert.closed_at for alert in status.alerts)),
    )
    gauge("judge_paused", "1 while the large judge waits for its quota.", ({}, int(bool(status.paused))))
    gauge("spent_today_usd", "On model judges.", ({}, status.spent_today_usd))
    gauge("daily_budget_usd", "For the large judge.", ({}, status.daily_budget_usd))
    latest = [
        ({"metric": trend.metric, "cohort": trend.cohort or ""}, trend.days[max(trend.days)])
        for trend in status.trends
    ]
    for name, part in (("mean", "value"), ("low", "low"), ("high", "high"), ("n", "n")):
        samples = ((labels, getattr(estimate, part)) for labels, estimate in latest)
        gauge(f"metric_{name}", "On the metric's latest day; low and high are a 95% interval.", *samples)
    return "\n".join(lines) + "\n"


def _escaped(label: str) -> str:
    return label.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")

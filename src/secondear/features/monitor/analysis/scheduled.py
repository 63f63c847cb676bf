"""Signals from scheduled checks: traffic that has stopped, and cohorts that stand out."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from statistics import median

from secondear.features.cohorts.analysis.findings import Finding
from secondear.features.monitor.analysis.streams import AlertSignal

# Prefixes of the signals' names.
TRAFFIC = "traffic since "
COHORT = "cohort "
SEARCHES_A_MONTH = 30
SEARCH_SHARE = 0.3  # of the false alerts that are allowed
_LEAST_EXPECTED = 20


def silence(
    first: datetime,
    last: datetime,
    now: datetime,
    least: timedelta,
    received: Callable[[datetime, datetime], int],
) -> list[AlertSignal]:
    """Signals that traffic has stopped.

    Nights and weekends are quiet, so a silence is compared with the same hours on earlier days.
    """
    earlier = [
        received(last - days, min(now - days, last))
        for days in (timedelta(days=count) for count in range(1, 8))
        if last - days >= first
    ]
    if len(earlier) == 7:
        expected = min(earlier[-1], median(earlier))
    elif earlier:
        expected = min(earlier)
    else:
        expected = received(last - min(now - last, least), last)
    if now - last < least or expected < _LEAST_EXPECTED:
        return []
    minutes = (now - last) / timedelta(minutes=1)
    sentence = (
        f"No conversation has come for {minutes:,.0f} minutes, in which {expected:,.0f} or more are usual."
    )
    return [AlertSignal(name=traffic_signal(last), sentence=sentence)]


def traffic_signal(last: datetime) -> str:
    return TRAFFIC + last.isoformat()


def cohort_signal(finding: Finding) -> str:
    terms = ", ".join(f"{name}={value}" for name, value in sorted(finding.cohort.items()))
    return f"{COHORT}{finding.metric}: {terms}"


def broken_cohorts(findings: Sequence[Finding], false_alerts_a_month: float) -> list[AlertSignal]:
    level = SEARCH_SHARE * false_alerts_a_month / SEARCHES_A_MONTH
    return [
        AlertSignal(
            name=cohort_signal(finding),
            sentence=finding.sentence,
            metric=finding.metric,
            examples=[str(example["key"]) for example in finding.examples if example.get("key")],
        )
        for finding in findings
        if finding.worse and finding.q <= level
    ]

"""Which of a conversation's values are watched, and whether it deserves the large judge."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from secondear.records.call_outcome import CATEGORIES, outcome_of
from secondear.records.direction import better_by_name
from secondear.records.score import FAULT_SEVERITY, Assessment
from secondear.records.scored import ScoredConversation
from secondear.records.selection import as_number
from secondear.records.settings import Monitor
from secondear.records.unreached import rated_assessments, rated_fields

ONLY_FOR_LIMITS = "none"  # as the direction of a metric that nothing but a fixed limit watches
_NO_QUALITY = ("duration_s",)
_LARGEST = 1e100  # its square must not overflow


def watched_values(scored: ScoredConversation, monitor: Monitor) -> dict[str, tuple[float, str]]:
    """Returns each value with its better direction, taken from the settings, its source or its name."""
    limited = monitor.limited_metrics
    entries: list[tuple[str, float | None, str | None]] = []
    for assessment in rated_assessments(scored):
        if not _is_by_model(assessment):
            entries.extend(values_of(assessment))
    entries += [
        (name, as_number(value, truths=True), None)
        for name, value in rated_fields(scored).items()
        if name in monitor.metrics or name in limited or _by_name(name)
    ]
    return with_directions(entries, monitor.metrics, limited) | outcome_values(scored, limited)


def outcome_values(
    scored: ScoredConversation, limited: Collection[str], judgement: Assessment | None = None
) -> dict[str, tuple[float, str]]:
    """Returns 1 or 0 for each limit on an outcome: the log's, or else the one that `judgement` gives.

    The two are never mixed, as a judge sees only a sample, and finds failures that no log shows.
    """
    prefix = f"{judgement.source.name}.outcome=" if judgement else "outcome="
    wanted = [category for category in CATEGORIES if prefix + category in limited]
    if not wanted:
        return {}
    others = tuple(assessment for assessment in scored.assessments if assessment.source.kind != "judge")
    outcome = outcome_of(replace(scored, assessments=(judgement,) if judgement else others))
    if not outcome or (judgement and outcome.basis != "judge"):
        return {}
    return {
        prefix + category: (float(category == outcome.category), ONLY_FOR_LIMITS)
        for category in wanted
        if outcome.category != "no_person_reached" or category == outcome.category
    }


def broken_rules(scored: ScoredConversation, monitor: Monitor) -> list[str]:
    """Returns the rules that it broke, of those that raise an alert."""
    return [rule for rule in dict.fromkeys(monitor.alert_on_rules) if scored.scores.get(f"rule_{rule}") == 0]


def values_of(assessment: Assessment) -> Iterator[tuple[str, float | None, str | None]]:
    if assessment.source.kind not in ("person", "reviewer") and not assessment.repeat:
        prefix = f"{assessment.source.name}." if assessment.source.kind == "judge" else ""
        better = {metric.name: metric.better for metric in assessment.source.metrics}
        yield from (
            (prefix + score.metric, score.value, better.get(score.metric)) for score in assessment.scores
        )


def with_directions(
    entries: list[tuple[str, float | None, str | None]],
    stated: Mapping[str, str],
    limited: Collection[str] = (),
) -> dict[str, tuple[float, str]]:
    directed = {}
    for name, value, better in entries:
        if value is not None and abs(value) < _LARGEST:
            direction = stated.get(name) or better or _by_name(name)
            if direction and direction != "ignore":
                directed[name] = (value, direction)
            elif name in limited:
                directed[name] = (value, ONLY_FOR_LIMITS)
    return directed


def is_flagged(scored: ScoredConversation) -> bool:
    moments = list(scored.moments)
    for assessment in scored.assessments:
        for score in assessment.scores:
            moments.extend(score.moments)
    return (
        any(moment.severity >= FAULT_SEVERITY or moment.kind == "perceived_error" for moment in moments)
        or any(assessment.details.get("flagged") for assessment in scored.assessments)
        or scored.is_flagged
    )


def _is_by_model(assessment: Assessment) -> bool:
    return "served_model" in assessment.details


def _by_name(name: str) -> str | None:
    return None if name in _NO_QUALITY else better_by_name(name)

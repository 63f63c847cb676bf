"""Which of a conversation's values are watched, and whether it deserves the large judge."""

from collections.abc import Iterator, Mapping

from secondear.records.direction import better_by_name
from secondear.records.score import FAULT_SEVERITY, Assessment
from secondear.records.scored import ScoredConversation
from secondear.records.selection import as_number

_NO_QUALITY = ("duration_s",)
_LARGEST = 1e100  # its square must not overflow


def watched_values(scored: ScoredConversation, stated: Mapping[str, str]) -> dict[str, tuple[float, str]]:
    """Each value with the way that is better: as stated, as its source has it, or else by its name."""
    found = [entry for one in scored.assessments if not _is_a_models(one) for entry in values_of(one)]
    found += [
        (name, as_number(value, truths=True), None)
        for name, value in scored.conversation.fields().items()
        if name in stated or _by_name(name)
    ]
    return with_directions(found, stated)


def values_of(one: Assessment) -> Iterator[tuple[str, float | None, str | None]]:
    if one.source.kind not in ("person", "reviewer") and not one.repeat:
        prefix = f"{one.source.name}." if one.source.kind == "judge" else ""
        better = {metric.name: metric.better for metric in one.source.metrics}
        yield from ((prefix + score.metric, score.value, better.get(score.metric)) for score in one.scores)


def with_directions(
    found: list[tuple[str, float | None, str | None]], stated: Mapping[str, str]
) -> dict[str, tuple[float, str]]:
    return {
        name: (value, way)
        for name, value, better in found
        if value is not None
        and abs(value) < _LARGEST
        and (way := stated.get(name) or better or _by_name(name))
        and way != "ignore"
    }


def is_flagged(scored: ScoredConversation) -> bool:
    moments = [*scored.moments, *(m for one in scored.assessments for own in one.scores for m in own.moments)]
    return (
        any(moment.severity >= FAULT_SEVERITY or moment.kind == "perceived_error" for moment in moments)
        or any(one.details.get("flagged") for one in scored.assessments)
        or scored.needs_review
    )


def _is_a_models(one: Assessment) -> bool:
    return "served_model" in one.details


def _by_name(name: str) -> str | None:
    return None if name in _NO_QUALITY else better_by_name(name)

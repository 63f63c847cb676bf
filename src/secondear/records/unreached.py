"""Calls that reached no person have no outcome, good or bad."""

from secondear.records.conversation import Attribute
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation

_OUTCOME_FIELDS = ("reward", "completed", "handoff", "success", "task_success", "resolved")


def reached_nobody(scored: ScoredConversation) -> bool:
    return scored.scores.get("reached_person") == 0


def rated_fields(scored: ScoredConversation) -> dict[str, Attribute]:
    """Returns the conversation's fields that may go into a rate."""
    fields = scored.conversation.fields()
    if reached_nobody(scored):
        return {name: value for name, value in fields.items() if name not in _OUTCOME_FIELDS}
    return fields


def rated_assessments(scored: ScoredConversation) -> tuple[Assessment, ...]:
    """Returns the assessments that may go into a rate."""
    if reached_nobody(scored):
        return tuple(assessment for assessment in scored.assessments if assessment.source.kind != "outcome")
    return scored.assessments


def unreached_notes(count: int) -> list[str]:
    if not count:
        return []
    calls = (
        "1 call reached no person, and is" if count == 1 else f"{count:,} calls reached no person, and are"
    )
    return [f"{calls} left out of outcome rates, such as completion and task success."]

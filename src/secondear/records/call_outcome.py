"""How a conversation turned out: by a judge's answer, or else by what its log shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from secondear.records.conversation import Conversation
from secondear.records.ending import end_reason
from secondear.records.score import Score
from secondear.records.selection import as_number

Basis: TypeAlias = Literal[
    "judge", "reached_person", "reward", "platform_evaluation", "handoff", "end_reason"
]

CATEGORIES = ("resolved", "rightly_refused", "transferred", "abandoned", "failed", "no_person_reached")
BAD_CATEGORIES = ("abandoned", "failed")
# A mark such as 7 or "good" is left out, as the log does not say where the platform's user draws the line.
EVALUATIONS = {
    **dict.fromkeys(("true", "success", "successful", "pass", "passed", "yes"), True),
    **dict.fromkeys(("false", "failure", "unsuccessful", "fail", "failed", "no"), False),
}
# That somebody hung up does not tell whether the caller was helped.
BY_END_REASON = {
    **dict.fromkeys(("voicemail", "no_answer"), "no_person_reached"),
    **dict.fromkeys(("error", "agent_error", "too_many_errors", "context_window_exceeded"), "failed"),
    **dict.fromkeys(("max_steps", "timeout"), "failed"),
    "silence": "abandoned",
    "transfer": "transferred",
}


class _Scored(Protocol):
    """A ScoredConversation, which itself needs this module for its fields."""

    @property
    def conversation(self) -> Conversation: ...

    @property
    def scores(self) -> Mapping[str, float]: ...

    @property
    def answer_scores(self) -> Mapping[str, Score]: ...


@dataclass(frozen=True, kw_only=True)
class CallOutcome:
    category: str
    basis: Basis
    went_wrong: bool
    sentence: str | None = None  # a judge's, on what went wrong
    turn: int | None = None
    quote: str | None = None  # from that turn


def outcome_of(scored: _Scored) -> CallOutcome | None:
    """Returns None where neither a judge nor the log tells."""
    if judged := _by_judge(scored.answer_scores):
        return judged
    if not (logged := _by_log(scored.conversation, scored.scores)):
        return None
    category, basis = logged
    return CallOutcome(category=category, basis=basis, went_wrong=category in BAD_CATEGORIES)


def platform_evaluation(conversation: Conversation) -> bool | None:
    """Whether the platform that ran the call thought it a success."""
    stated = conversation.attributes.get("platform_success")
    if stated is None:
        return None
    number = as_number(stated)
    return number == 1 if number in (0, 1) else EVALUATIONS.get(str(stated).lower())


def _by_judge(answers: Mapping[str, Score]) -> CallOutcome | None:
    category = answers["outcome"].answer if "outcome" in answers else None
    if category is None or category not in CATEGORIES:
        return None
    fault = answers.get("what_went_wrong")
    place = fault.moments[0] if fault and fault.moments else None
    return CallOutcome(
        category=category,
        basis="judge",
        went_wrong=category in BAD_CATEGORIES or (fault is not None and category != "no_person_reached"),
        sentence=fault.answer if fault else None,
        turn=place.turn if place else None,
        quote=place.quotes.get("quote") if place else None,
    )


def _by_log(conversation: Conversation, scores: Mapping[str, float]) -> tuple[str, Basis] | None:
    """The firmest evidence decides. store/listed_outcomes.py has the same order in SQL."""
    stated = conversation.outcome
    by_ending = BY_END_REASON.get(end_reason(stated.end_reason)) if stated and stated.end_reason else None
    if by_ending == "no_person_reached":
        return by_ending, "end_reason"
    if scores.get("reached_person") == 0:
        return "no_person_reached", "reached_person"
    is_handed_over = by_ending == "transferred" or scores.get("handoff") == 1
    success = "transferred" if is_handed_over else "resolved"
    if stated and stated.verdict:
        return success if stated.verdict == "succeeded" else "failed", "reward"
    if (passed := platform_evaluation(conversation)) is not None:
        return success if passed else "failed", "platform_evaluation"
    if by_ending in ("failed", "transferred"):
        return by_ending, "end_reason"
    if is_handed_over:
        return "transferred", "handoff"
    return (by_ending, "end_reason") if by_ending else None

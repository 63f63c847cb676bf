"""What grouping needs to know of a conversation, small enough to hold 100,000."""

from dataclasses import dataclass
from typing import NamedTuple

from secondear.records.call_outcome import outcome_of
from secondear.records.conversation import Turn
from secondear.records.incidents import SEVERE, Incident, find_incidents
from secondear.records.scored import ScoredConversation
from secondear.records.unreached import reached_nobody
from secondear.render.wording import describe, fault_name
from secondear.text.tool_results import is_failure, tool_uses

JUDGE = "judge"  # the role of a judge's sentence on what happened
_LONGEST_LINE = 600
_LONGEST_ERROR = 200
_KIND_NAMES = {
    "handoff": "Handed to a person with the task not done",
    "unfinished": "The conversation did not end normally",
    "agent_loop": "The agent repeated itself",
    "repeated_request": "The caller had to say it again",
    "truncation": "Speech cut off in the middle of a sound",
}


class Line(NamedTuple):
    """Something said, a tool's error, or a judge's sentence."""

    role: str
    text: str
    turn: int | None = None
    start_s: float | None = None
    tool: str | None = None  # that gave the error


class Mark(NamedTuple):
    """The worst incident of one kind. A rule's kind is `rule:NAME`, and a judge's check's is `check:NAME`."""

    kind: str
    is_serious: bool
    turn: int | None
    start_s: float | None
    quote: str


@dataclass(frozen=True, slots=True)
class Case:
    key: str
    id: str
    went_wrong: bool
    is_unexplained: bool = False  # a reward, an outcome or a judge failed it, so its words may tell how
    lines: tuple[Line, ...] = ()
    marks: tuple[Mark, ...] = ()  # worst first


def case_of(scored: ScoredConversation) -> Case:
    """A call that reached no person went neither well nor wrong, unless it broke a rule."""
    conversation = scored.conversation
    incidents = find_incidents(scored)
    marks = _marks(incidents, conversation.transcript)
    if reached_nobody(scored):
        broken = tuple(mark for mark in marks if mark.kind.startswith("rule:"))
        return Case(conversation.key, conversation.id, went_wrong=bool(broken), marks=broken)
    if conversation.outcome and conversation.outcome.verdict:
        # The reward tells whether the task was done. An early end must then go with failure to explain it.
        marks = tuple(
            mark._replace(is_serious=False) if mark.kind == "unfinished" else mark for mark in marks
        )
    outcome = outcome_of(scored)
    lines = _lines(conversation.transcript)
    failed = any(incident.cause.kind in ("task_failed", "failed_check") for incident in incidents)
    if outcome and outcome.went_wrong:
        failed = True
        if outcome.sentence:
            start_s = start_s_of(conversation.transcript, outcome.turn)
            lines.insert(0, Line(JUDGE, outcome.sentence, outcome.turn, start_s))
    if scored.scores.get("handoff") == 1 or (outcome and outcome.category == "transferred"):
        marks += (_handoff(scored, lines),)
    went_wrong = failed or any(mark.is_serious for mark in marks)
    return Case(conversation.key, conversation.id, went_wrong, failed, tuple(lines), marks)


def kind_name(kind: str) -> str:
    """Returns plain words for a mark's kind."""
    family, _, name = kind.partition(":")
    if family == "rule":
        return f'Broke the rule "{name}"'
    if family == "check":
        return f'Failed the check "{name}"'
    return _KIND_NAMES.get(kind) or fault_name(kind)


def _lines(turns: tuple[Turn, ...]) -> list[Line]:
    uses = {}
    if any(turn.tool_calls for turn in turns):
        uses = {use.result_turn: use for use in tool_uses(turns) if use.succeeded is False}
    lines = []
    for number, turn in enumerate(turns):
        if turn.role == "tool":
            if number in uses or is_failure(turn):
                tool = uses[number].call.name if number in uses else None
                error = turn.text[:_LONGEST_ERROR]
                lines.append(Line("tool", error, number, start_s_of(turns, number), tool))
        elif turn.text and turn.role != "system":
            lines.append(Line(turn.role or "speaker", turn.text[:_LONGEST_LINE], number, turn.start_s))
    return lines


def _marks(incidents: list[Incident], turns: tuple[Turn, ...]) -> tuple[Mark, ...]:
    marks: dict[str, Mark] = {}
    for incident in incidents:
        cause = incident.cause
        kind = cause.kind
        if incident.score and kind == "rule_violation":
            kind = f"rule:{incident.score.metric.removeprefix('rule_')}"
        elif incident.score and kind == "failed_check":
            kind = f"check:{incident.score.metric}"
        if kind == "task_failed" or kind in marks:
            continue
        is_serious = incident.severity >= SEVERE or cause.kind == "rule_violation"
        start_s = start_s_of(turns, cause.turn) if cause.start_s is None else cause.start_s
        marks[kind] = Mark(kind, is_serious, cause.turn, start_s, describe(incident))
    return tuple(marks.values())


def _handoff(scored: ScoredConversation, lines: list[Line]) -> Mark:
    """A hand-off is no fault in itself. It is shown at the turn that it cites, or else the agent's last."""
    cited = (
        moment.turn for score in scored.measures if score.metric == "handoff" for moment in score.moments
    )
    turn = next(cited, None)
    said = [line for line in lines if line.role == "agent"]
    if not said:
        return Mark("handoff", False, turn, None, "The caller was handed to a person.")
    line = next((line for line in said if turn is not None and (line.turn or 0) >= turn), said[-1])
    return Mark("handoff", False, line.turn, line.start_s, line.text)


def start_s_of(turns: tuple[Turn, ...], number: int | None) -> float | None:
    """A tool's turn has no time, so it takes that of the turn before it."""
    if number is None:
        return None
    return next((turn.start_s for turn in reversed(turns[: number + 1]) if turn.start_s is not None), None)

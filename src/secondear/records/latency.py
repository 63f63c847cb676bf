"""Each reply's stage times, beside the gap that the caller sat through."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from secondear.records.conversation import Stage, StageTime, Turn
from secondear.records.scored import ScoredConversation

SCORER = "stages"
_Span: TypeAlias = tuple[float, float]
_TOLERATED_S = 1.0  # logs often hold whole seconds
_SHIFTS_S = sorted((step / 2 for step in range(-10, 11)), key=abs)  # of a log's clock from its recording's
_MATCHES_FOR_A_SHIFT = 2  # one more match may be chance


@dataclass(frozen=True, kw_only=True)
class TimedReply:
    turn: int | None  # among the log's turns; None where the platform does not say
    stages: tuple[StageTime, ...]
    gap_s: float | None
    gap_from: Literal["audio", "platform", "turn_times"] | None
    heard_span_s: _Span | None = None
    unexplained_s: float | None  # by how much the gap exceeds the sum of the stages
    overlap_s: float | None  # by how much that sum exceeds the gap


def by_stage_s(stages: Iterable[StageTime]) -> dict[Stage, float]:
    """Adds up the times of each stage that is reported."""
    totals_s: dict[Stage, float] = {}
    for time in stages:
        totals_s[time.stage] = totals_s.get(time.stage, 0.0) + time.duration_s
    return totals_s


def answer_numbers(turns: Sequence[Turn]) -> list[int]:
    """Returns the numbers of the turns in which the agent first speaks after the caller."""
    return list(_callers_by_answer(turns))


def timed_replies(scored: ScoredConversation) -> list[TimedReply]:
    """Returns the replies that have stage times, in order, and then the figures that belong to no turn."""
    conversation = scored.conversation
    turns = conversation.turns
    replies = []
    if any(turn.stages for turn in turns):
        callers = _callers_by_answer(turns)
        gaps = [moment.span_s for moment in scored.moments if moment.kind == "response_gap"]
        heard = _heard_gaps(turns, list(callers), gaps)
        for number, turn in enumerate(turns):
            if not turn.stages:
                continue
            if span := heard.get(number):
                replies.append(_reply(number, turn.stages, span[1] - span[0], "audio", span))
            elif turn.wait_s is not None:
                replies.append(_reply(number, turn.stages, turn.wait_s, "platform"))
            else:
                replies.append(_reply(number, turn.stages, _gap_s(callers.get(number), turn), "turn_times"))
    untied = (wait for wait in conversation.untied_waits if wait.stages)
    return [*replies, *(_reply(None, wait.stages, wait.total_s, "platform") for wait in untied)]


def _reply(
    turn: int | None,
    stages: tuple[StageTime, ...],
    gap_s: float | None,
    gap_from: Literal["audio", "platform", "turn_times"],
    heard_span_s: _Span | None = None,
) -> TimedReply:
    if gap_s is None:
        return TimedReply(
            turn=turn, stages=stages, gap_s=None, gap_from=None, unexplained_s=None, overlap_s=None
        )
    rest_s = round(gap_s - sum(time.duration_s for time in stages), 3)
    return TimedReply(
        turn=turn,
        stages=stages,
        gap_s=round(gap_s, 3),
        gap_from=gap_from,
        heard_span_s=heard_span_s,
        unexplained_s=max(0.0, rest_s),
        overlap_s=max(0.0, -rest_s),
    )


def _callers_by_answer(turns: Sequence[Turn]) -> dict[int, Turn]:
    callers = {}
    waiting = None
    for number, turn in enumerate(turns):
        if turn.role == "caller":
            waiting = turn
        elif turn.role == "agent" and turn.text and waiting:
            callers[number] = waiting
            waiting = None
    return callers


def _gap_s(caller: Turn | None, answer: Turn) -> float | None:
    if caller is None or caller.end_s is None or answer.start_s is None or answer.start_s < caller.end_s:
        return None
    return answer.start_s - caller.end_s


def _heard_gaps(turns: Sequence[Turn], answers: Sequence[int], gaps: Sequence[_Span]) -> dict[int, _Span]:
    """Pairs answers with gaps by their times. Without times, only equal counts allow it."""
    starts_s = {number: start_s for number in answers if (start_s := turns[number].start_s) is not None}
    if not starts_s or not gaps:
        return dict(zip(answers, gaps, strict=True)) if len(answers) == len(gaps) else {}
    unshifted, *shifted = (_matched(starts_s, gaps, shift_s) for shift_s in _SHIFTS_S)
    best = max(shifted, key=len)
    return best if len(best) >= len(unshifted) + _MATCHES_FOR_A_SHIFT else unshifted


def _matched(starts_s: Mapping[int, float], gaps: Sequence[_Span], shift_s: float) -> dict[int, _Span]:
    """Some logs start a turn when work on it begins, so an answer may start anywhere within its gap."""
    ends_s = [end_s for _, end_s in gaps]
    nearest: dict[_Span, tuple[float, int]] = {}
    for number, logged_s in starts_s.items():
        start_s = logged_s + shift_s
        following = bisect_left(ends_s, start_s)
        off_s, gap = min(
            (max(0.0, gap[0] - start_s, start_s - gap[1]), gap)
            for gap in gaps[max(0, following - 1) : following + 1]
        )
        if off_s <= _TOLERATED_S:
            nearest[gap] = min((off_s, number), nearest.get(gap, (off_s, number)))
    return {number: gap for gap, (_, number) in nearest.items()}

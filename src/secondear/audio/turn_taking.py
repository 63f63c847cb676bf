"""Who held the floor when: gaps, interruptions and silences, from each speaker's stretches of speech."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from secondear.audio.spans import Span, joined, overlap_s
from secondear.records.conversation import Role
from secondear.records.score import Moment
from secondear.records.settings import Timing

_HELD_PAUSE_S = 0.8  # a speaker who goes on within this never gave up the floor
_REACTION_S = 0.4  # speech that starts sooner than this after the other's is no answer to it
_CONTINUED_S = 1.0
_SURE_BACKCHANNEL_S = 0.65
_LONGEST_BACKCHANNEL_S = 1.2
_STOP_WITHIN_S = 0.6
_SHORTEST_TALK_OVER_S = 0.2
_LEFT_WAITING_S = 10.0
_PROMPT_PAUSE_S = 1.8


class _Spans:
    """Sorted spans that do not overlap, searched in logarithmic time."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.all = list(spans)
        self._starts = [start for start, _ in spans]
        self._ends = [end for _, end in spans]

    def at(self, time_s: float) -> Span | None:
        index = bisect_right(self._starts, time_s) - 1
        return self.all[index] if index >= 0 and time_s < self._ends[index] else None

    def within(self, start_s: float, end_s: float) -> list[Span]:
        return self.all[bisect_right(self._ends, start_s) : bisect_left(self._starts, end_s)]

    def next_start(self, time_s: float) -> float:
        index = bisect_left(self._starts, time_s)
        return self._starts[index] if index < len(self._starts) else np.inf

    def last_end(self, time_s: float) -> float:
        index = bisect_right(self._ends, time_s)
        return self._ends[index - 1] if index else -np.inf


@dataclass
class _Floor:
    """The caller's speech, sorted into turns that claim the floor and interjections."""

    turns: list[Span] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)


def turn_taking(speech: Sequence[Moment], timing: Timing) -> list[Moment]:
    caller_speech, agent_speech = (
        _Spans([m.span_s for m in speech if m.role == r]) for r in ("caller", "agent")
    )
    agent_turns = _Spans(joined(agent_speech.all, _HELD_PAUSE_S))
    cut_offs_s = {m.span_s[1] for m in speech if m.role == "agent" and m.measurements.get("cut_off")}
    floor = _caller_floor(caller_speech, agent_turns, cut_offs_s, timing)
    caller_turns = _Spans(floor.turns)
    moments = floor.moments
    answered_s = -np.inf
    for start_s, end_s in agent_turns.all:
        if caller_turn := caller_turns.at(start_s):
            moments += _talk_over(start_s, min(end_s, caller_turn[1]), caller_speech, agent_speech)
            if end_s - start_s <= _SURE_BACKCHANNEL_S:
                continue  # the agent's own "mm-hm" is not its reply
        elif (heard_s := caller_turns.last_end(start_s)) > answered_s:
            severity = _ramp(start_s - heard_s, timing.slow_response_s, 4 * timing.slow_response_s)
            moments.append(_moment("response_gap", "agent", heard_s, start_s, severity))
        answered_s = end_s
    return moments


def dead_air(speech: Sequence[Moment], timing: Timing) -> Iterator[Moment]:
    """Long silences. The role is whoever was due to speak, and the caller's own silence weighs less."""
    last = None
    for moment in sorted(speech, key=lambda moment: moment.span_s):
        if last and (silence_s := round(moment.span_s[0] - last.span_s[1], 3)) > timing.dead_air_s:
            role: Role | None = last.role and "agent"
            if (last.role, moment.role) == ("agent", "caller"):
                role = "caller"
            severity = _ramp(silence_s, timing.dead_air_s, 3 * timing.dead_air_s, least=0.3)
            severity *= 0.4 if role == "caller" else 1
            yield _moment("dead_air", role, last.span_s[1], moment.span_s[0], severity)
        if last is None or moment.span_s[1] > last.span_s[1]:
            last = moment


def unanswered(speech: Sequence[Moment], duration_s: float) -> Iterator[Moment]:
    """Waits that no gap or dead air shows: the caller prompts again and again, or the call runs out."""
    caller, agent = (_Spans([m.span_s for m in speech if m.role == role]) for role in ("caller", "agent"))
    for (_, from_s), (to_s, _) in pairwise([(0.0, 0.0), *agent.all, (duration_s, duration_s)]):
        prompts = joined(caller.within(from_s, to_s), _PROMPT_PAUSE_S)
        if not prompts:
            continue
        heard_s = prompts[0][1]
        silent_s = to_s - heard_s - overlap_s(prompts, heard_s, to_s)
        never = to_s == duration_s and silent_s > _LEFT_WAITING_S
        if never or (
            len(prompts) >= 3 and to_s - heard_s > _LEFT_WAITING_S and silent_s > (to_s - heard_s) / 2
        ):
            yield _moment("no_reply", "agent", heard_s, to_s, _ramp(silent_s, 0, 20, least=0.3))


def _caller_floor(caller: _Spans, agent_turns: _Spans, cut_offs_s: set[float], timing: Timing) -> _Floor:
    floor = _Floor()
    for group in _utterances(caller, agent_turns):
        start_s, end_s = group[0][0], group[-1][1]
        agent_turn = agent_turns.at(start_s)
        if agent_turn is None:
            floor.turns.append((start_s, end_s))
            continue
        stop_s = agent_turn[1]
        stopped = stop_s <= end_s + _STOP_WITHIN_S
        if _is_backchannel(group, stopped):
            cut_off = stop_s in cut_offs_s
            is_answer = stopped and not cut_off and stop_s - start_s < _REACTION_S
            if is_answer:  # a quick "yes" to a question that was ending anyway
                floor.turns.append((start_s, end_s))
            # Had the agent simply finished, the caller would be the next to speak.
            resumes = agent_turns.next_start(stop_s) <= caller.next_start(end_s)
            false_stop = stopped and not is_answer and (cut_off or resumes)
            severity = 0.5 if false_stop else 0.0
            floor.moments.append(
                _moment("backchannel", "caller", start_s, end_s, severity, false_stop=false_stop)
            )
            continue
        floor.turns.append((start_s, end_s))
        talked_on_s = round(min(stop_s, end_s + _STOP_WITHIN_S) - start_s, 3)
        severity = _ramp(talked_on_s, timing.slow_yield_s, 4 * timing.slow_yield_s, least=0.3)
        found = {"yielded": True, "time_to_yield_s": talked_on_s} if stopped else {"yielded": False}
        floor.moments.append(
            _moment(
                "barge_in", "caller", start_s, end_s, severity if stopped else max(severity, 0.7), **found
            )
        )
    return floor


def _utterances(caller: _Spans, agent_turns: _Spans) -> Iterator[list[Span]]:
    """The caller's speech in groups that each continue one attempt to speak."""
    group: list[Span] = []
    for span in caller.all:
        if group and not _continues(group, span, agent_turns):
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _continues(group: list[Span], span: Span, agent_turns: _Spans) -> bool:
    pause_start_s, (start_s, end_s) = group[-1][1], span
    if start_s - pause_start_s > _CONTINUED_S:
        return False
    agent_start_s = agent_turns.next_start(pause_start_s)
    if agent_start_s < start_s:
        # The agent jumped into the pause, unless the caller only came back to acknowledge it.
        return start_s - agent_start_s < _REACTION_S and end_s - start_s > _SURE_BACKCHANNEL_S
    return True


def _is_backchannel(group: list[Span], agent_stopped: bool) -> bool:
    """Between "mm-hm" and a sentence, length alone cannot tell "oh, right" from "wait, stop".

    There we trust the agent, which heard the words.
    """
    lengths_s = [end_s - start_s for start_s, end_s in group]
    if agent_stopped:
        return sum(lengths_s) <= _SURE_BACKCHANNEL_S
    return group[-1][1] - group[0][0] <= _LONGEST_BACKCHANNEL_S or (
        len(group) == 2 and max(lengths_s) <= _SURE_BACKCHANNEL_S
    )


def _talk_over(start_s: float, end_s: float, caller: _Spans, agent: _Spans) -> list[Moment]:
    caller_spans = caller.within(start_s, end_s)
    both_s = round(sum(overlap_s(caller_spans, *span) for span in agent.within(start_s, end_s)), 3)
    if both_s < _SHORTEST_TALK_OVER_S:
        return []
    return [
        _moment("talk_over", "agent", start_s, end_s, _ramp(both_s, 0.5, 3.0, least=0.3), overlap_s=both_s)
    ]


def _ramp(value: float, limit: float, worst: float, least: float = 0.15) -> float:
    """No severity up to `limit`; past it, from `least` up to 1 at `worst`."""
    return float(np.interp(value, (limit, worst), (least, 1.0))) if value > limit else 0.0


def _moment(
    kind: str, role: Role | None, start_s: float, end_s: float, severity: float, **measurements: float | bool
) -> Moment:
    return Moment(
        kind=kind,
        role=role,
        start_s=start_s,
        end_s=end_s,
        severity=round(severity, 2),
        measurements=measurements,
    )

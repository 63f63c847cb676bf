"""What the caller says during the agent's turn: barge-ins and backchannels, and how the agent takes them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from secondear.audio.delivery import CallerVoice
from secondear.audio.dialogue import Dialogue, moment_of, ramp
from secondear.audio.spans import Span
from secondear.audio.timeline import Timeline
from secondear.records.score import Moment
from secondear.records.settings import Timing

SHORT_ACKNOWLEDGEMENT_S = 0.65
_LONG_ACKNOWLEDGEMENT_S = 1.3
_MOST_ACKNOWLEDGING_S = 2.0
_MOST_ACKNOWLEDGEMENTS = 3  # in a row; a caller who says more is trying to get in
_REACTION_S = 0.4  # speech that starts sooner than this after the other's is no answer to it
_CONTINUED_S = 1.0
_STOP_WITHIN_S = 0.6
_SLOWEST_WORD_S = 0.8
_RAISED_DB = 4
_SOFT_DB = -5


@dataclass
class CallerFloor:
    """The caller's speech, sorted into turns that claim the floor and interjections."""

    turns: list[Span] = field(default_factory=list)
    interjections: list[Moment] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _CallerInterjection:
    parts: list[Span]
    agent_turn: Span

    @property
    def span(self) -> Span:
        return self.parts[0][0], self.parts[-1][1]

    @property
    def lengths_s(self) -> list[float]:
        return [end_s - start_s for start_s, end_s in self.parts]

    @property
    def agent_stopped(self) -> bool:
        return self.agent_turn[1] <= self.span[1] + _STOP_WITHIN_S


def caller_floor(dialogue: Dialogue, voice: CallerVoice | None, timing: Timing) -> CallerFloor:
    """`voice` is None where the caller has no channel of their own."""
    floor = CallerFloor()
    cut_offs_s = {m.span_s[1] for m in dialogue.speech if m.role == "agent" and m.measurements.get("cut_off")}
    for parts in _utterances(dialogue.caller, dialogue.agent_turns):
        span = (parts[0][0], parts[-1][1])
        agent_turn = dialogue.agent_turns.at(span[0])
        if agent_turn is None:
            floor.turns.append(span)
            continue
        interjection = _CallerInterjection(parts=parts, agent_turn=agent_turn)
        claims_floor = _claims_floor_by_words(interjection, dialogue)
        by_words = claims_floor is not None
        if claims_floor is None:
            claims_floor = _claims_floor_by_sound(interjection, dialogue, voice)
        if claims_floor:
            floor.turns.append(span)
            floor.interjections.append(_barge_in(interjection, timing, by_words))
            continue
        cut_off = agent_turn[1] in cut_offs_s
        is_answer = interjection.agent_stopped and not cut_off and _agent_had_finished(interjection, dialogue)
        if is_answer:  # a quick "yes" to a question that was ending anyway
            floor.turns.append(span)
        # Had the agent simply finished, the caller would be the next to speak.
        resumes = dialogue.agent_turns.next_start(agent_turn[1]) <= dialogue.caller.next_start(span[1])
        false_stop = interjection.agent_stopped and not is_answer and (cut_off or resumes)
        severity = 0.5 if false_stop else 0.0
        floor.interjections.append(
            moment_of("backchannel", "caller", span, severity, false_stop=false_stop, by_words=by_words)
        )
    return floor


def _claims_floor_by_words(interjection: _CallerInterjection, dialogue: Dialogue) -> bool | None:
    meaning = dialogue.meaning("caller", interjection.span)
    if meaning is None:
        return None
    has_unwritten_speech = sum(interjection.lengths_s) > _SLOWEST_WORD_S * (meaning.word_count + 1)
    if has_unwritten_speech and not meaning.claims_floor:
        return None
    return meaning.claims_floor


def _claims_floor_by_sound(
    interjection: _CallerInterjection, dialogue: Dialogue, voice: CallerVoice | None
) -> bool:
    """A caller who goes on wants the floor. How long is too long depends on the voice and on the agent."""
    lengths_s = interjection.lengths_s
    if sum(lengths_s) > _MOST_ACKNOWLEDGING_S or len(lengths_s) > _MOST_ACKNOWLEDGEMENTS:
        return True
    delivery = voice.delivery(interjection.span) if voice else None
    if delivery and delivery.is_hummed and max(lengths_s) <= _LONG_ACKNOWLEDGEMENT_S:
        return False
    if delivery and delivery.above_usual_db > _RAISED_DB:
        return True
    if delivery and delivery.above_usual_db < _SOFT_DB and max(lengths_s) <= _LONG_ACKNOWLEDGEMENT_S:
        return False
    # An agent that gives way has heard the words. One that is back before it could reply only paused.
    resumed_s = dialogue.agent_turns.next_start(interjection.agent_turn[1])
    only_paused = resumed_s < interjection.span[1] + _REACTION_S
    if interjection.agent_stopped and not only_paused:
        return sum(lengths_s) > SHORT_ACKNOWLEDGEMENT_S
    return (
        max(lengths_s) > _LONG_ACKNOWLEDGEMENT_S or sum(lengths_s) - max(lengths_s) > SHORT_ACKNOWLEDGEMENT_S
    )


def _agent_had_finished(interjection: _CallerInterjection, dialogue: Dialogue) -> bool:
    meaning = dialogue.meaning("agent", interjection.agent_turn)
    if meaning and meaning.ending in ("question", "wait"):
        return True
    if meaning and meaning.ending == "unfinished":
        return False
    return interjection.agent_turn[1] - interjection.span[0] < _REACTION_S


def _barge_in(interjection: _CallerInterjection, timing: Timing, by_words: bool) -> Moment:
    start_s, end_s = interjection.span
    talked_on_s = round(min(interjection.agent_turn[1], end_s + _STOP_WITHIN_S) - start_s, 3)
    severity = ramp(talked_on_s, timing.slow_yield_s, 4 * timing.slow_yield_s, least=0.3)
    measurements: dict[str, float] = {"yielded": interjection.agent_stopped, "by_words": by_words}
    if interjection.agent_stopped:
        measurements["time_to_yield_s"] = talked_on_s
    else:
        severity = max(severity, 0.7)
    return moment_of("barge_in", "caller", interjection.span, severity, **measurements)


def _utterances(caller: Timeline, agent_turns: Timeline) -> Iterator[list[Span]]:
    """The caller's speech in groups that each continue one attempt to speak."""
    group: list[Span] = []
    for span in caller.spans:
        if group and not _continues(group[-1][1], span, agent_turns):
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _continues(pause_start_s: float, span: Span, agent_turns: Timeline) -> bool:
    start_s, end_s = span
    if start_s - pause_start_s > _CONTINUED_S:
        return False
    agent_start_s = agent_turns.next_start(pause_start_s)
    if agent_start_s < start_s:
        # The agent jumped into the pause, unless the caller only came back to acknowledge it.
        return start_s - agent_start_s < _REACTION_S and end_s - start_s > SHORT_ACKNOWLEDGEMENT_S
    return True

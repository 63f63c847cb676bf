"""Who held the floor when: the agent's response gaps and talk-overs, and the caller's interjections."""

from math import inf

from secondear.audio.delivery import CallerVoice
from secondear.audio.dialogue import Dialogue, moment_of, ramp
from secondear.audio.interjections import SHORT_ACKNOWLEDGEMENT_S, caller_floor
from secondear.audio.spans import Span, overlap_s
from secondear.audio.timeline import Timeline
from secondear.records.score import Moment
from secondear.records.settings import Timing

_SHORTEST_TALK_OVER_S = 0.2


def turn_taking(dialogue: Dialogue, voice: CallerVoice | None, timing: Timing) -> list[Moment]:
    floor = caller_floor(dialogue, voice, timing)
    caller_turns = Timeline(floor.turns)
    overlapped_starts_s = {
        m.span_s[0] for m in dialogue.speech if m.role == "agent" and m.measurements.get("overlapped")
    }
    moments = floor.interjections
    answered_s = -inf
    for start_s, end_s in dialogue.agent_turns.spans:
        heard_s = caller_turns.last_end(start_s)
        if caller_turn := caller_turns.at(start_s):
            moments += _talk_over((start_s, min(end_s, caller_turn[1])), dialogue)
            if end_s - start_s <= SHORT_ACKNOWLEDGEMENT_S:
                continue  # the agent's own "mm-hm" is not its reply
        elif heard_s > answered_s and start_s not in overlapped_starts_s:
            moments += _response_gap(heard_s, start_s, dialogue, timing)
        answered_s = end_s
    return moments


def _response_gap(heard_s: float, reply_s: float, dialogue: Dialogue, timing: Timing) -> list[Moment]:
    """A wait that a hold or a recorded notice fills is no gap, and a key press starts it afresh."""
    if dialogue.holds.within(heard_s, reply_s) or dialogue.notices.within(heard_s, reply_s):
        return []
    heard_s = max(heard_s, dialogue.key_presses.last_end(reply_s))
    severity = ramp(reply_s - heard_s, timing.slow_response_s, 4 * timing.slow_response_s)
    return [moment_of("response_gap", "agent", (heard_s, reply_s), severity)]


def _talk_over(span: Span, dialogue: Dialogue) -> list[Moment]:
    caller_spans = dialogue.caller.within(*span)
    both_s = round(sum(overlap_s(caller_spans, *part) for part in dialogue.agent.within(*span)), 3)
    if both_s < _SHORTEST_TALK_OVER_S:
        return []
    return [moment_of("talk_over", "agent", span, ramp(both_s, 0.5, 3.0, least=0.3), overlap_s=both_s)]

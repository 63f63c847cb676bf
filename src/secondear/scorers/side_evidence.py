"""What one call shows about which of its two speakers is the agent.

Each clue is a log odds: positive if the speaker who is now called the agent is the agent, negative if not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from secondear.audio.hearing import Hearing
from secondear.audio.separation.transcript import SPEAKERS
from secondear.audio.spans import Span, distances_s, joined, overlap_s
from secondear.records.conversation import Conversation, Role, Turn, other_side
from secondear.records.language import Language
from secondear.text.patterns import finder
from secondear.text.words import plain

TURN_PAUSE_S = 1.2
_NEAR_ONSET_S = 0.5
_LEAST_FIT = 0.7
_LEAST_AGREEMENT = 0.7
_SHORTEST_CALL_S = 15.0  # a shorter recording shows too little of how a call opens
FEWEST_TURNS = 3
_PICKING_UP_S = 1.3  # "Hello?"
_GREETING_S = 2.0
_FEWEST_REPLIES = 3
CONTRADICTING_PHRASES = 1
OVERRULING_PHRASES = 2  # against a transcript's times, or where the channels already tell the sides


@dataclass(frozen=True)
class Clue:
    log_odds: float
    reason: str  # true of whichever speaker the clue points to


@dataclass(frozen=True)
class _Turn:
    role: Role
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def find_clues(conversation: Conversation, hearing: Hearing, languages: Sequence[Language]) -> list[Clue]:
    speech = speech_by_role(hearing)
    turns = _turns(speech)
    times = transcript_times_clue(conversation.turns, speech)
    if times and agent_phrase_lead(conversation.turns, languages) <= -OVERRULING_PHRASES:
        times = Clue(-times.log_odds, "it speaks when the transcript has an agent's phrases")
    clues = [times]
    if conversation.transcription:
        clues.append(_agents_phrases(conversation.transcription.turns, languages))
    if all(speech.values()):
        opening = _opening(turns, hearing)
        if hearing.layout == "mixed":
            opening = _transcript_opening(conversation.turns, turns, languages) or opening
        clues += [
            opening,
            _notice(hearing),
            _reply_times(turns),
            _talk_time(speech, hearing),
        ]
    return [clue for clue in clues if clue]


def speech_by_role(hearing: Hearing) -> dict[Role, list[Span]]:
    return {role: [m.span_s for m in hearing.speech if m.role == role] for role in SPEAKERS}


def _sign(role: Role | None) -> int:
    return 1 if role == "agent" else -1


def _turns(speech: dict[Role, list[Span]]) -> list[_Turn]:
    turns = (_Turn(role, *span) for role in SPEAKERS for span in joined(speech[role], TURN_PAUSE_S))
    return sorted(turns, key=lambda turn: turn.start_s)


def transcript_times_clue(turns: Sequence[Turn], speech: dict[Role, list[Span]]) -> Clue | None:
    as_is = []
    swapped = []
    for turn in turns:
        if turn.role in speech and turn.start_s is not None and turn.text:
            as_is.append(_fit(turn.start_s, turn.end_s, speech[turn.role]))
            swapped.append(_fit(turn.start_s, turn.end_s, speech[other_side(turn.role)]))
    if len(as_is) < 2 or max(fmean(as_is), fmean(swapped)) < _LEAST_FIT:
        return None
    # A few short turns can fall on either speaker by chance.
    logged_s = sum(turn.end_s - turn.start_s for turn in turns if turn.start_s is not None and turn.end_s)
    speech_s = sum(overlap_s(spans, 0, np.inf) for spans in speech.values())
    if len(as_is) <= FEWEST_TURNS and logged_s < _LEAST_FIT * speech_s:
        return None
    agreement = sum(as_is) / (sum(as_is) + sum(swapped))
    if max(agreement, 1 - agreement) < _LEAST_AGREEMENT:
        return None
    return Clue(8 if agreement > 0.5 else -8, "it speaks when the transcript says that the agent does")


def _fit(start_s: float, end_s: float | None, speech: list[Span]) -> float:
    """From 0 to 1: how much of a logged turn this speech fills, or whether it starts when the turn does."""
    if end_s is not None and end_s > start_s:
        return overlap_s(speech, start_s, end_s) / (end_s - start_s)
    onsets = [(onset_s, onset_s) for onset_s, _ in speech]
    return float(distances_s(np.array([start_s]), onsets)[0] <= _NEAR_ONSET_S)


def agent_phrase_lead(turns: Sequence[Turn], languages: Sequence[Language]) -> int:
    """How many more of an agent's stock phrases the agent says than the caller does."""
    patterns = [language.agent_says for language in languages if language.agent_says]
    return sum(
        _sign(turn.role)
        for turn in turns
        if turn.role in SPEAKERS
        for pattern in patterns
        for _ in finder(pattern)(plain(turn.text))
    )


def _agents_phrases(turns: Sequence[Turn], languages: Sequence[Language]) -> Clue | None:
    lead = agent_phrase_lead(turns, languages)
    if not lead:
        return None
    return Clue(float(np.clip(3.5 * lead, -7, 7)), 'it says an agent\'s phrases, such as "How can I help?"')


def _opening(turns: Sequence[_Turn], hearing: Hearing) -> Clue | None:
    if hearing.duration_s < _SHORTEST_CALL_S or len(turns) < FEWEST_TURNS:
        return None
    first = turns[0]
    reply = next(turn for turn in turns if turn.role != first.role)
    if reply.start_s < first.end_s and reply.start_s - first.start_s < _GREETING_S:
        return None  # both talk at once, as in a clip from the middle of a call
    opening_s = sum(turn.duration_s for turn in turns if turn.start_s < reply.start_s)
    is_brief = first.duration_s <= _PICKING_UP_S or opening_s < _GREETING_S
    if is_brief and reply.duration_s > max(_GREETING_S, 2 * first.duration_s):
        return Clue(1.8 * _sign(reply.role), "it answers a short hello at length, as on an outbound call")
    if is_brief:
        return Clue(1.0 * _sign(first.role), "it speaks first")
    return Clue(3.0 * _sign(first.role), "it opens the call with a greeting")


def _transcript_opening(
    written: Sequence[Turn], heard: Sequence[_Turn], languages: Sequence[Language]
) -> Clue | None:
    """Whoever opens the transcript is the first voice, even if its labels are the wrong way round."""
    roles = [turn.role for turn in written if turn.role in SPEAKERS and turn.text]
    if len(set(roles)) < 2:
        return None
    labels_sign = -1 if agent_phrase_lead(written, languages) <= -CONTRADICTING_PHRASES else 1
    sign = labels_sign * _sign(roles[0]) * _sign(heard[0].role)
    return Clue(5.5 * sign, "the speakers take their turns in the transcript's order")


def _notice(hearing: Hearing) -> Clue | None:
    if not any(moment.measurements.get("third_voice") for moment in hearing.speech):
        return None
    first = next(moment for moment in hearing.speech if not moment.measurements.get("third_voice"))
    return Clue(1.0 * _sign(first.role), "it follows a recorded notice")


def _reply_times(turns: Sequence[_Turn]) -> Clue | None:
    waits_s: dict[Role, list[float]] = {role: [] for role in SPEAKERS}
    for turn, reply in pairwise(turns):
        if reply.role != turn.role and reply.start_s > turn.end_s:
            waits_s[reply.role].append(reply.start_s - turn.end_s)
    if min(map(len, waits_s.values())) < _FEWEST_REPLIES:
        return None
    ratio = median(waits_s["agent"]) / median(waits_s["caller"])
    return Clue(float(np.clip(1.5 * np.log(ratio), -1.2, 1.2)), "it takes longer to reply")


def _talk_time(speech: dict[Role, list[Span]], hearing: Hearing) -> Clue | None:
    if hearing.duration_s < _SHORTEST_CALL_S:
        return None
    ratio = overlap_s(speech["agent"], 0, np.inf) / overlap_s(speech["caller"], 0, np.inf)
    return Clue(float(np.clip(1.5 * np.log(ratio), -1, 1)), "it talks more")

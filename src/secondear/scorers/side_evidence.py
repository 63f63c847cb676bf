"""What one call shows about which of its two speakers is the agent.

Each clue is a log odds: positive if the speaker who is now called the agent is the agent, negative if not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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

_TURN_PAUSE_S = 1.2
_NEAR_ONSET_S = 0.5
_LEAST_FIT = 0.7
_LEAST_AGREEMENT = 0.7
_SHORTEST_CALL_S = 15.0  # a shorter recording shows too little of how a call opens
_FEWEST_TURNS = 3
_PICKING_UP_S = 1.3  # "Hello?"
_GREETING_S = 2.0
_FEWEST_REPLIES = 3
_CONTRADICTING_PHRASES = 1
_OVERRULING_PHRASES = 2  # against a transcript's times, or where the channels already tell the sides
_NEAR_LOGGED_START_S = 2.0
_LEAST_SHARE_ON_TIME = 0.5
_BACKWARDS = (
    "The transcript's roles seem to be backwards: the speaker that it calls the caller talks like the agent. "
    "Swap them by giving the name that it uses for the real caller, as in --role AI=caller."
)
_OTHER_SIDE = (
    "The transcript has the agent speaking when the caller's channel does. Either the stated side is wrong "
    "(check --agent-channel, the sheet or the sidecar), or the transcript's roles are backwards "
    "(swap them as in --role AI=caller)."
)
_LOGGED_LATE = (
    "The transcript's times do not match the speech. They may say when each line was logged, so its words "
    "were placed by their order."
)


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
    speech = _speech(hearing)
    turns = _turns(speech)
    times = _transcript_times(conversation.turns, speech)
    if times and agent_phrase_lead(conversation.turns, languages) <= -_OVERRULING_PHRASES:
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


def fitted_transcript(
    conversation: Conversation, hearing: Hearing, languages: Sequence[Language]
) -> tuple[Sequence[Turn], list[str]]:
    """Returns the turns to lay over the speech, with warnings of where the sound contradicts them.

    Backwards roles are swapped and wrong times are dropped, so that they do not shift the blame for a
    silence. The stored turns stay as they were written.
    """
    turns: Sequence[Turn] = conversation.turns
    speech = _speech(hearing)
    if not turns:
        return conversation.transcript, []
    lead = agent_phrase_lead(turns, languages)
    times = _transcript_times(turns, speech)
    warnings = []
    if times or hearing.speakers == "transcript":
        is_swapped = bool(times and times.log_odds < 0)
    else:
        is_swapped = lead <= -(_CONTRADICTING_PHRASES if hearing.layout == "mixed" else _OVERRULING_PHRASES)
    if times and is_swapped and lead > -_OVERRULING_PHRASES and hearing.layout == "split":
        warnings.append(_OTHER_SIDE)
    elif is_swapped or lead <= -_OVERRULING_PHRASES:
        warnings.append(_BACKWARDS)
    if is_swapped:
        turns = [
            replace(turn, role=other_side(turn.role)) if turn.role in SPEAKERS else turn for turn in turns
        ]
    if late := [role for role in SPEAKERS if _is_logged_late(turns, role, speech[role])]:
        turns = [replace(turn, start_s=None) if turn.role in late else turn for turn in turns]
        warnings.append(_LOGGED_LATE)
    return conversation.transcript if conversation.transcription else turns, warnings


def _is_logged_late(turns: Sequence[Turn], role: Role, speech: list[Span]) -> bool:
    """Whether a speaker's turns have only starts, and most of those are far from where the speaker begins."""
    timed = [turn for turn in turns if turn.role == role and turn.text and turn.start_s is not None]
    if len(timed) < _FEWEST_TURNS or not speech or any(turn.end_s or turn.words for turn in timed):
        return False
    onsets = [(start_s, start_s) for start_s, _ in joined(speech, _TURN_PAUSE_S)]
    errors_s = distances_s(np.array([turn.start_s for turn in timed]), onsets)
    return bool((errors_s <= _NEAR_LOGGED_START_S).mean() <= _LEAST_SHARE_ON_TIME)


def _speech(hearing: Hearing) -> dict[Role, list[Span]]:
    return {role: [m.span_s for m in hearing.speech if m.role == role] for role in SPEAKERS}


def _sign(role: Role | None) -> int:
    return 1 if role == "agent" else -1


def _turns(speech: dict[Role, list[Span]]) -> list[_Turn]:
    turns = (_Turn(role, *span) for role in SPEAKERS for span in joined(speech[role], _TURN_PAUSE_S))
    return sorted(turns, key=lambda turn: turn.start_s)


def _transcript_times(turns: Sequence[Turn], speech: dict[Role, list[Span]]) -> Clue | None:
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
    if len(as_is) <= _FEWEST_TURNS and logged_s < _LEAST_FIT * speech_s:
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
    if hearing.duration_s < _SHORTEST_CALL_S or len(turns) < _FEWEST_TURNS:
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
    labels_sign = -1 if agent_phrase_lead(written, languages) <= -_CONTRADICTING_PHRASES else 1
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

"""Laying a platform's transcript over the speech, where its roles or its times may be wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondear.audio.hearing import Hearing
from secondear.audio.separation.transcript import SPEAKERS
from secondear.audio.spans import Span, distances_s, joined
from secondear.records.conversation import Conversation, Role, Turn, other_side
from secondear.records.language import Language
from secondear.scorers.side_evidence import (
    CONTRADICTING_PHRASES,
    FEWEST_TURNS,
    OVERRULING_PHRASES,
    TURN_PAUSE_S,
    agent_phrase_lead,
    speech_by_role,
    transcript_times_clue,
)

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


def fitted_transcript(
    conversation: Conversation, hearing: Hearing, languages: Sequence[Language]
) -> tuple[Sequence[Turn], list[str]]:
    """Returns the turns to lay over the speech, with warnings of where the sound contradicts them.

    Backwards roles are swapped and wrong times are dropped, so that they do not shift the blame for a
    silence. The stored turns stay as they were written.
    """
    turns: Sequence[Turn] = conversation.turns
    speech = speech_by_role(hearing)
    if not turns:
        return conversation.transcript, []
    lead = agent_phrase_lead(turns, languages)
    times = transcript_times_clue(turns, speech)
    warnings = []
    if times or hearing.speakers == "transcript":
        is_swapped = bool(times and times.log_odds < 0)
    else:
        is_swapped = lead <= -(CONTRADICTING_PHRASES if hearing.layout == "mixed" else OVERRULING_PHRASES)
    if times and is_swapped and lead > -OVERRULING_PHRASES and hearing.layout == "split":
        warnings.append(_OTHER_SIDE)
    elif is_swapped or lead <= -OVERRULING_PHRASES:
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
    if len(timed) < FEWEST_TURNS or not speech or any(turn.end_s or turn.words for turn in timed):
        return False
    onsets = [(start_s, start_s) for start_s, _ in joined(speech, TURN_PAUSE_S)]
    errors_s = distances_s(np.array([turn.start_s for turn in timed]), onsets)
    return bool((errors_s <= _NEAR_LOGGED_START_S).mean() <= _LEAST_SHARE_ON_TIME)

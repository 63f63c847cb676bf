"""Deciding which channel, or which voice of a mixed recording, is the agent."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.audio.hearing import Hearing
from secondear.records.conversation import AgentSide, Conversation, Track, other_side
from secondear.records.language import Language
from secondear.scorers.side_evidence import find_clues

# Separated voices can be wrong about how a call opens, so a mix needs more.
_CONVINCING_LOG_ODDS = {"split": 2.0, "mixed": 3.5}
_WORTH_NAMING_LOG_ODDS = 0.5


def with_agent_found(
    conversation: Conversation, hearing: Hearing, languages: Sequence[Language]
) -> tuple[Conversation, Hearing]:
    """Returns the conversation and the hearing with their roles the right way round.

    The conversation records how the agent's side is known.
    """
    if not is_open(conversation, hearing):
        return conversation, hearing
    clues = find_clues(conversation, hearing, languages)
    log_odds = sum(clue.log_odds for clue in clues)
    side = conversation.agent_side or AgentSide(basis="assumed")
    if abs(log_odds) >= _CONVINCING_LOG_ODDS[hearing.layout]:
        direction = 1 if log_odds > 0 else -1
        in_favour = [clue for clue in clues if direction * clue.log_odds >= _WORTH_NAMING_LOG_ODDS]
        reasons = [clue.reason for clue in sorted(in_favour, key=lambda clue: -abs(clue.log_odds))]
        side = replace(side, basis="call", reasons=tuple(reasons))
        is_wrong = log_odds < 0
    elif side.basis == "batch":
        is_wrong = False
    else:
        side = replace(side, basis="assumed", reasons=())
        # A mix has no usual side, so weak evidence is still the best that there is.
        is_wrong = log_odds < 0 if hearing.layout == "mixed" else _agent_channel(conversation.tracks) == 0
    conversation = replace(conversation, agent_side=side)
    if is_wrong:
        return swapped(conversation, is_mixed=hearing.layout == "mixed"), hearing.swapped()
    return conversation, hearing


def is_open(conversation: Conversation, hearing: Hearing) -> bool:
    """Whether nothing has said who is who. A stated channel says nothing about the voices of a mix."""
    if hearing.layout == "mixed":
        return hearing.speakers == "voices"
    is_stated = conversation.agent_side is not None and conversation.agent_side.basis == "stated"
    return not (conversation.channel_map_declared or is_stated)


def swapped(conversation: Conversation, is_mixed: bool) -> Conversation:
    """Exchanges the agent and the caller in all that was heard. The platform's own turns stay as is."""
    if is_mixed:
        conversation = replace(conversation, agent_is_second_voice=not conversation.agent_is_second_voice)
    else:
        first, second = conversation.tracks
        tracks = (replace(first, channel=second.channel), replace(second, channel=first.channel))
        conversation = replace(conversation, tracks=tracks)
    if transcription := conversation.transcription:
        turns = tuple(replace(t, role=other_side(t.role)) if t.role else t for t in transcription.turns)
        transcription = replace(transcription, turns=turns, recording_hash=conversation.recording_hash)
    # A second hearing took each turn from the side that is now the other speaker's.
    return replace(conversation, transcription=transcription, second_hearing=None)


def _agent_channel(tracks: Sequence[Track]) -> int | None:
    return next(track.channel for track in tracks if track.role == "agent")

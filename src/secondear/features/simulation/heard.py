"""The agent's words as the caller heard them, which may not be what the agent meant to say."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.records.conversation import Transcription, Turn


def as_heard(turns: Sequence[Turn], second_hearing: Transcription | None) -> tuple[Turn, ...]:
    """Puts our recogniser's words in place of the platform's, in each agent's turn that has both."""
    if second_hearing is None:
        return tuple(turns)
    heard = {turn.start_s: turn.text for turn in second_hearing.turns if turn.role == "agent"}
    return tuple(
        replace(turn, text=heard[turn.start_s], words=())
        if turn.role == "agent" and turn.text and turn.start_s in heard
        else turn
        for turn in turns
    )

"""A seeded share of conversations."""

from collections.abc import Iterable

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.scored import ScoredConversation


def check_share(share: float | None) -> None:
    if share is not None and not 0 < share <= 1:
        raise InputError(f"--sample {share:g} is not a share; give one above 0 and up to 1, such as 0.1")


def draw(conversations: Iterable[ScoredConversation], share: float, seed: int) -> dict[str, float]:
    """Keys with their probability of being drawn. A larger share contains a smaller one."""
    keys = in_drawn_order((scored.conversation for scored in conversations), seed)
    count = max(1, round(share * len(keys)))
    return dict.fromkeys(keys[:count], count / max(1, len(keys)))


def in_drawn_order(conversations: Iterable[Conversation], seed: int) -> list[str]:
    positions = [(draw_position(conversation, seed), conversation.key) for conversation in conversations]
    return [key for _, key in sorted(positions)]


def draw_position(conversation: Conversation, seed: int) -> str:
    """A random place in a draw, which is the same on any machine."""
    return fingerprint(seed, conversation.id, conversation.audio_hash or conversation.turns_hash)

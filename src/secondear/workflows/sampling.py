"""A seeded share of conversations."""

from collections.abc import Iterable

from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.scored import ScoredConversation


def check_share(share: float | None) -> None:
    if share is not None and not 0 < share <= 1:
        raise InputError(f"--sample {share:g} is not a share; give one above 0 and up to 1, such as 0.1")


def draw(conversations: Iterable[ScoredConversation], share: float, seed: int) -> dict[str, float]:
    """Keys with their probability of being drawn. A larger share contains a smaller one, on any machine."""
    records = (scored.conversation for scored in conversations)
    lots = sorted((fingerprint(seed, c.id, c.audio_hash or c.turns_hash), c.key) for c in records)
    count = max(1, round(share * len(lots)))
    return {key: count / len(lots) for _, key in lots[:count]}

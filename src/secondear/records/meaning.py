"""What the words of a stretch of speech say about whose turn it is."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

# "wait" is a promise to come back, such as "Let me check".
Ending: TypeAlias = Literal["question", "wait", "unfinished", "statement"]


@dataclass(frozen=True, kw_only=True)
class Meaning:
    word_count: int
    claims_floor: bool | None  # False for a mere acknowledgement; None if the words do not show
    ending: Ending | None  # None in a language without patterns, unless the punctuation shows
    continues_sentence: bool  # it opens in the middle of one
    checks_presence: bool  # it opens with something like "Are you still there?"

"""What all simulated callers share. Each gets a brief and what was said aloud, and no more."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from secondear.records.conversation import Turn
from secondear.text.words import sentences_of

_REQUEST = re.compile(r"\?|\b(please|I (will |would )?need)\b", re.IGNORECASE)
_CLOSING = re.compile(
    r"\b(any|some)thing (else|more|further)\b|\bany other\b|\bthat (be )?all\b", re.IGNORECASE
)
_CONFIRMING = re.compile(
    r"\b(confirm|shall I|should I|go ahead|proceed|is that (right|correct|ok|okay)|(like|want) me to)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Said:
    text: str
    hangs_up: str | None = None  # the end reason


class Caller(Protocol):
    async def speak(self, heard: Sequence[Turn]) -> Said:
        """`heard` holds the caller's and the agent's words by turns."""


def spoken(turns: Sequence[Turn]) -> list[Turn]:
    """Returns the words that a caller can hear, joining consecutive turns of the same speaker."""
    heard: list[Turn] = []
    for turn in turns:
        if turn.role in ("caller", "agent") and turn.text:
            earlier = f"{heard.pop().text} " if heard and heard[-1].role == turn.role else ""
            heard.append(Turn(role=turn.role, text=earlier + turn.text))
    return heard


def open_request(heard: Sequence[Turn]) -> str:
    """Returns what the agent last asked of the caller, leaving out questions such as "Anything else?"."""
    text = heard[-1].text if heard and heard[-1].role == "agent" else ""
    return " ".join(
        sentence
        for sentence in sentences_of(text)
        if _REQUEST.search(sentence) and not _CLOSING.search(sentence)
    )


def is_confirming(request: str) -> bool:
    return bool(_CONFIRMING.search(request))

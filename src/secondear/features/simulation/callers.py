"""What all simulated callers share. Each gets a brief and what was said aloud, and no more."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from secondear.domains.tasks import Brief
from secondear.features.simulation.caller_language import CallerLanguage, english, matches
from secondear.records.conversation import Turn
from secondear.text.words import sentences_of

KEYPAD = "[keypad]"  # as the platforms' keypad turns are logged


@dataclass(frozen=True)
class Said:
    text: str
    hangs_up: str | None = None  # the end reason
    keys: str = ""  # pressed, in place of speech

    @classmethod
    def pressing(cls, keys: str) -> Self:
        return cls(f"{KEYPAD} {keys}", keys=keys)


class Caller(Protocol):
    brief: Brief
    language: CallerLanguage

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


def open_request(heard: Sequence[Turn], language: CallerLanguage | None = None) -> str:
    """Returns what the agent last asked of the caller, leaving out questions such as "Anything else?"."""
    phrases = (language or english()).phrases
    return " ".join(
        sentence
        for sentence in sentences_of(last_heard(heard))
        if matches(phrases.requests, sentence) and not matches(phrases.closing, sentence)
    )


def last_heard(heard: Sequence[Turn]) -> str:
    """Returns what the agent has said since the caller last spoke."""
    return heard[-1].text if heard and heard[-1].role == "agent" else ""


def is_confirming(request: str, language: CallerLanguage | None = None) -> bool:
    return matches((language or english()).phrases.confirming, request)


def filled(phrase: str, **blanks: str) -> str:
    """Fills blanks such as {value}. Any other braces are the user's text, and stay."""
    return re.sub(r"\{(\w+)\}", lambda blank: blanks.get(blank[1], blank[0]), phrase)

"""Callers that follow a task's script, and need no model."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondear.domains.tasks import Brief
from secondear.features.simulation.callers import Said, is_confirming, open_request
from secondear.features.simulation.personas import Persona
from secondear.records.conversation import Turn

_REFUSING = re.compile(r"\b(cannot|can't|unable to|not able to)\b(?! find)", re.IGNORECASE)
_MOST_TIMES_ASKED = 3


@dataclass
class ScriptedCaller:
    """Says its lines in order. Between them, it gives the details that it is asked for and confirms."""

    brief: Brief
    persona: Persona
    chance: random.Random
    _lines_said: int = 0
    _given: list[str] = field(default_factory=list)
    _objected: bool = False

    async def speak(self, heard: Sequence[Turn]) -> Said:
        request = open_request(heard) if self._lines_said else ""
        line = next(iter(self.brief.script[self._lines_said :]), None)
        pick = self.chance.choice
        if asked := self._asked_for(request):
            if max(map(self._given.count, asked)) < _MOST_TIMES_ASKED:
                return Said(" ".join(map(self._answer, asked)))
            return Said("I have told you that already. Goodbye.", "user_stop")
        if is_confirming(request) and not (line and line.instead_of_yes):
            return Said(pick(self.persona.yes))
        if self.persona.objections and not self._objected and heard and _REFUSING.search(heard[-1].text):
            self._objected = True
            return Said(pick(self.persona.objections))
        if not line:
            return Said(pick(self.persona.goodbye), "user_stop")
        self._lines_said += 1
        return Said(f"{pick(self.persona.before_a_request)} {line.say}".strip())

    def _asked_for(self, request: str) -> list[str]:
        """Names the known details that the request asks for.

        A correct value that is read back only needs a yes.
        """
        return [
            name
            for name, value in self.brief.knows.items()
            if _mentions(request, name, ending="s?")
            and not (is_confirming(request) and _mentions(request, value))
        ]

    def _answer(self, name: str) -> str:
        known = self.brief.knows[name]
        value = known if name in self._given else self.brief.slips.get(name, known)
        self._given.append(name)
        return f"My {name} is {value}."


def _mentions(text: str, words: str, ending: str = "") -> bool:
    """Matches whole words, so "pin" is not in "shipping". Scripts without spaces can match anywhere."""
    return bool(
        re.search(rf"(?<![a-z0-9]){re.escape(words.casefold())}{ending}(?![a-z0-9])", text.casefold())
    )


class DeafCaller:
    """A caller without transcription. It cannot know what was asked, so it speaks in the likeliest order."""

    def __init__(self, brief: Brief, persona: Persona, chance: random.Random) -> None:
        self._goodbye = chance.choice(persona.goodbye)
        known = " ".join(f"My {name} is {value}." for name, value in brief.knows.items())
        self._lines: list[str] = []
        for line, following in zip(brief.script, [*brief.script[1:], None], strict=True):
            yes = "" if following and following.instead_of_yes else chance.choice(persona.yes)
            request = f"{chance.choice(persona.before_a_request)} {line.say}".strip()
            self._lines += filter(None, [request, known, yes])
            known = ""  # it is said once

    async def speak(self, heard: Sequence[Turn]) -> Said:
        return Said(self._lines.pop(0)) if self._lines else Said(self._goodbye, "user_stop")

"""Callers that follow a task's script, and need no model."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondear.domains.tasks import Brief, ScriptLine
from secondear.features.simulation import known_facts
from secondear.features.simulation.caller_language import CallerLanguage, english, matches
from secondear.features.simulation.callers import Said, filled, is_confirming, last_heard, open_request
from secondear.features.simulation.personas import Persona
from secondear.records.conversation import Turn
from secondear.text.values import mentions, values_in

_MOST_TIMES_ASKED = 3


@dataclass
class ScriptedCaller:
    """Says its lines in order. Between them, it gives the details that it is asked for and confirms."""

    brief: Brief
    persona: Persona
    chance: random.Random
    language: CallerLanguage = field(default_factory=english)
    _lines_said: int = 0
    _given: list[str] = field(default_factory=list)
    _objected: bool = False

    def __post_init__(self) -> None:
        self.persona = self.persona.speaking(self.language)

    async def speak(self, heard: Sequence[Turn]) -> Said:
        phrases = self.language.phrases
        # A greeting is answered with the first line, but an agent that placed the call may ask at once.
        request = open_request(heard, self.language) if self._lines_said or self.brief.agent_opens else ""
        line = next(iter(self.brief.script[self._lines_said :]), None)
        pick = self.chance.choice
        if line and line.press and matches(phrases.asks_for_keys, last_heard(heard)):
            return self._take(line)
        if asked := self._asked_for(request):
            if max(map(self._given.count, asked)) < _MOST_TIMES_ASKED:
                return Said(" ".join(map(self._answer, asked)))
            return Said(phrases.told_already, "user_stop")
        if self._lines_said and is_confirming(request, self.language) and not (line and line.instead_of_yes):
            return Said(pick(self.persona.yes))
        if self.persona.objections and not self._objected and matches(phrases.refusing, last_heard(heard)):
            self._objected = True
            return Said(pick(self.persona.objections))
        return self._take(line) if line else Said(pick(self.persona.goodbye), "user_stop")

    def _take(self, line: ScriptLine) -> Said:
        self._lines_said += 1
        return _said(line, self.persona, self.chance)

    def _asked_for(self, request: str) -> list[str]:
        """Names the known details that the request asks for."""
        if not request:
            return []
        knows = self.brief.knows
        named = known_facts.named_in(request, knows, self.language)
        if is_confirming(request, self.language):
            return [name for name in named if not self._needs_only_a_yes(request, name)]
        return named or known_facts.described_in(request, knows, self.language)

    def _needs_only_a_yes(self, request: str, name: str) -> bool:
        """It does if the right value is read back, or if one that was given is only alluded to."""
        value = self.brief.knows[name]
        code = self.language.code
        if known_facts.has_words(request, value) or mentions(request, value, code):
            return True
        return (
            name in self._given and not known_facts.is_named(request, name) and not values_in(request, code)
        )

    def _answer(self, name: str) -> str:
        known = self.brief.knows[name]
        value = known if name in self._given else self.brief.slips.get(name, known)
        self._given.append(name)
        return _giving(name, value, self.language)


class DeafCaller:
    """A caller without transcription. It cannot know what was asked, so it speaks in the likeliest order."""

    def __init__(
        self, brief: Brief, persona: Persona, chance: random.Random, language: CallerLanguage
    ) -> None:
        self.brief = brief
        self.language = language
        persona = persona.speaking(language)
        self._goodbye = chance.choice(persona.goodbye)
        known = " ".join(_giving(name, value, language) for name, value in brief.knows.items())
        self._turns: list[Said] = []
        for line, following in zip(brief.script, [*brief.script[1:], None], strict=True):
            is_answered = following and (following.instead_of_yes or following.press)
            yes = "" if is_answered else chance.choice(persona.yes)
            self._turns.append(_said(line, persona, chance))
            if not line.press:
                self._turns += [Said(text) for text in (known, yes) if text]
                known = ""  # it is said once

    async def speak(self, heard: Sequence[Turn]) -> Said:
        return self._turns.pop(0) if self._turns else Said(self._goodbye, "user_stop")


def _said(line: ScriptLine, persona: Persona, chance: random.Random) -> Said:
    if line.press:
        return Said.pressing(line.press)
    return Said(f"{chance.choice(persona.before_a_request)} {line.say}".strip())


def _giving(name: str, value: str, language: CallerLanguage) -> str:
    return filled(language.phrases.gives, name=known_facts.spoken_name(name, language), value=value)

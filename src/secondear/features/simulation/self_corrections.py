"""A caller who gets a date, a name, a number or an item wrong, and sets it right."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from secondear.features.simulation.caller_language import CallerLanguage
from secondear.features.simulation.callers import Caller, Said, filled, is_confirming, open_request
from secondear.records.conversation import Turn
from secondear.text.values import Value, values_in

_LATE_SHARE = 0.35
_MOST_TURNS_LATER = 2


@dataclass(frozen=True)
class _Slip:
    start: int
    end: int
    wrong: str


@dataclass
class SelfCorrections:
    caller: Caller
    chance: random.Random
    _owed: str = ""  # a correction that is still to be said
    _turns_left: int = 0

    async def speak(self, heard: Sequence[Turn], is_planned: bool) -> tuple[Said, bool]:
        """Returns the caller's next turn, and whether it holds a correction."""
        if self._owed:
            return await self._owing(heard)
        said = await self.caller.speak(heard)
        if not is_planned or said.hangs_up or said.keys or not said.text:
            return said, False
        phrases = self.caller.language.phrases
        pick = self.chance.choice
        text = said.text
        slips = list(_slips(text, self.caller.language, self.chance))
        if not slips:
            false_start = " ".join(text.split()[:3]).rstrip(".,?!")
            return Said(f"{false_start}, {pick(phrases.restarts)} {text}"), True
        slip = pick(slips)
        blanks = {"wrong": slip.wrong, "right": text[slip.start : slip.end]}
        if self.chance.random() < _LATE_SHARE:
            self._owed = filled(pick(phrases.late_corrections), **blanks)
            self._turns_left = self.chance.randint(1, _MOST_TURNS_LATER)
            return Said(text[: slip.start] + slip.wrong + text[slip.end :]), False
        return Said(text[: slip.start] + filled(pick(phrases.corrections), **blanks) + text[slip.end :]), True

    async def _owing(self, heard: Sequence[Turn]) -> tuple[Said, bool]:
        """The correction may wait while the agent collects details, but never past a yes or a goodbye."""
        language = self.caller.language
        request = open_request(heard, language)
        answer = Said("")
        if request and not is_confirming(request, language):
            answer = await self.caller.speak(heard)
            self._turns_left -= 1
            if answer.keys or (self._turns_left > 0 and not answer.hangs_up):
                return answer, False
        if answer.hangs_up:
            answer = Said("")
        correction = self._owed
        self._owed = ""
        return replace(answer, text=f"{answer.text} {correction}".strip()), True


def _slips(text: str, language: CallerLanguage, chance: random.Random) -> Iterator[_Slip]:
    """Yields each part of the text that could be said wrong, with a likely mistake."""
    values = values_in(text, language.code)
    for value in values:
        if wrong := _mistaken(value, language, chance):
            yield _Slip(value.start, value.end, wrong)
    for slip in _other_words(text, language, chance):
        if not any(value.start <= slip.start < value.end for value in values):
            yield slip


def _other_words(text: str, language: CallerLanguage, chance: random.Random) -> Iterator[_Slip]:
    groups = [group.split() for group in language.phrases.alternatives]
    for word in re.finditer(r"\w+", text):
        for group in groups:
            others = [other for other in group if other.casefold() != word[0].casefold()]
            if 0 < len(others) < len(group):
                yield _Slip(word.start(), word.end(), chance.choice(others))


def _mistaken(value: Value, language: CallerLanguage, chance: random.Random) -> str | None:
    text = value.text
    if value.kind == "name":
        names = [name for name in language.phrases.mistaken_names if name not in text]
        return " ".join([*text.split()[:-1], chance.choice(names)]) if names else None
    if value.kind == "email":
        return None
    slips = list(_other_words(text, language, chance))
    if numbers := list(re.finditer(r"(\d+)(st|nd|rd|th)?", text)):
        number = numbers[0] if value.kind in ("time", "amount") else numbers[-1]
        slips.append(_Slip(number.start(), number.end(), _other_number(number[1], bool(number[2]), chance)))
    if not slips:
        return None
    slip = chance.choice(slips)
    return text[: slip.start] + slip.wrong + text[slip.end :]


def _other_number(digits: str, is_ordinal: bool, chance: random.Random) -> str:
    if is_ordinal:
        return f"{chance.choice([day for day in range(4, 21) if str(day) != digits])}th"
    if len(digits) <= 2:  # one less is still a real day, month or hour
        number = int(digits)
        other = str(number - 1 if number > 1 else number + 1)
        return other.zfill(len(digits)) if digits.startswith("0") else other
    return digits[:-1] + str((int(digits[-1]) + chance.randint(1, 9)) % 10)

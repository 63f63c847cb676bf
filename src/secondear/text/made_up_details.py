"""Replacing the personal details of a conversation with made-up ones, the same way wherever they occur."""

import json
import random
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import cycle
from typing import Any

from secondear.records.conversation import Conversation
from secondear.text.patterns import Place, card_numbers, phone_numbers
from secondear.text.values import Value, same_value, values_in
from secondear.text.values.vocabulary import FUNCTION_WORDS, word_set
from secondear.text.words import plain

_NAMES = "Alex Rivera Jamie Novak Robin Okafor Casey Lindgren Morgan Tanaka Taylor Moreau Dana Keller"
_TEST_CARDS = ("4242 4242 4242 4242", "5555 5555 5555 4444", "4111 1111 1111 1111")
_WORD = re.compile(r"[^\W\d_]+")
_CAPITALISED = r"[A-ZÀ-Þ][^\W\d_]+(?:[ '-][A-ZÀ-Þ][^\W\d_]+){0,3}"
_INTRODUCED = re.compile(
    r"\b(?i:I['\u2019]m|I am|it['\u2019]s|under|mr|mrs|ms|wife|husband|son|daughter|mother|father|sister"
    rf"|brother|partner|friend|hi|hello|thanks|thank you|gracias|hola)[,.]? ({_CAPITALISED})"
)
_NO_NAMES = FUNCTION_WORDS | word_set(
    "yes yeah no sure ok okay um uh hi hello thanks thank sorry please name first last full spelled si claro "
    "mr mrs ms dr doctor monday tuesday wednesday thursday friday saturday sunday goodbye bye born"
)
_STAFF = re.compile(r"(?i)\b(dr|dra|doctor|doctora)\.? $")
_ASKS_NAME = re.compile(r"(?i)\b(name|surname|nombre|apellido)\b|\bwho(m| am I| is) (speak|call)")
_NAME_KEY = re.compile(
    r"(?i)((first|last|full|given|family|sur|patient|customer|caller|user|guest|contact)[_ ]?)name"
    r"|patient|customer|caller|guest"
)
_BIRTH = re.compile(r"(?i)birth|\bborn\b|\bdob\b|nacimiento|\bnac[ií]")
_SHORT_SECRET = re.compile(r"(?i)\b(cvv|cvc|pin|code|c[oó]digo)\b")
_IDENTIFIER = re.compile(r"\b[^\W\d_]+(?:_[^\W_]+)*_\d{3,}\b")
_STREET = re.compile(
    r"(?i)\b\d{1,5} (?:(?!(?:the|on|at|in|to|a)\b)\w+ ){1,3}"
    r"(?:street|st|avenue|ave|road|rd|lane|drive|boulevard|blvd|court)\b"
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_YEAR = re.compile(r"20[2-3]\d")
_LEAST_CODE_CHARACTERS = 4
_CARD_DIGITS = range(13, 20)
_USUAL_BIRTH_YEAR = 1980  # for a date of birth that was given without one
_YOUNGEST_YEARS = 2  # an earlier date is taken for a date of birth


class MadeUpDetails:
    """A made-up value depends on the order of appearance only, so the real one cannot be worked out."""

    def __init__(self, conversation: Conversation) -> None:
        self._random = random.Random(0)
        self._year = (conversation.started_at or date.today()).year
        self._values: list[tuple[Value, str]] = []
        self._others: dict[str, str] = {}
        real = list(dict.fromkeys(_name_words(conversation)))
        spare = [name for name in _NAMES.split() if name.lower() not in real] or ["Doe"]
        self._new_names = dict(zip(real, cycle(spare), strict=False))
        question = ""
        for turn in conversation.transcript:
            if turn.role == "caller":
                self.text(turn.text, question)  # the question shows what a bare date or number is
            elif turn.role == "agent" and turn.text:
                question = turn.text

    def text(self, text: str, context: str = "") -> str:
        pieces = []
        done = 0
        for (start, end), made_up in sorted(self._replacements(text, context), key=_earliest_then_longest):
            if start >= done:
                pieces += [self._renamed(text[done:start]), made_up]
            done = max(done, end)
        return "".join([*pieces, self._renamed(text[done:])])

    def data(self, value: Any, key: str = "") -> Any:
        """Replaces the details in a tool's arguments, or in any other JSON value."""
        if isinstance(value, dict):
            return {name: self.data(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, key) for item in value]
        if isinstance(value, str):
            return self.text(value, key.replace("_", " "))
        if type(value) is int and value > 0:  # a phone number or a code may be given as a number
            return int(re.sub(r"\D", "", self.data(str(value), key)) or 0)
        return value

    def _renamed(self, text: str) -> str:
        def rename(word: re.Match[str]) -> str:
            return self._new_names.get(plain(word[0]), word[0])

        return _WORD.sub(rename, text)

    def _replacements(self, text: str, context: str) -> Iterator[tuple[Place, str]]:
        for match in _STREET.finditer(text):
            street = f"{10 + len(self._others)} Example Street"
            yield match.span(), self._others.setdefault(match[0].lower(), street)
        for match in _IDENTIFIER.finditer(text):
            yield match.span(), self._others.setdefault(match[0].lower(), f"user_{1001 + len(self._others)}")
        values = values_in(text)
        for start, end in (*card_numbers(text), *phone_numbers(text)):
            if not any(value.start <= start and end <= value.end for value in values):
                written = text[start:end]
                values.append(Value("phone", re.sub(r"\D", "", written), written, start, end))
        for value in values:
            if made_up := self._made_up(value, f"{context} {text[max(0, value.start - 40) : value.start]}"):
                yield (value.start, value.end), made_up

    def _made_up(self, value: Value, context: str) -> str | None:
        if value.kind in ("name", "time", "amount"):
            return None
        if spelled := self._new_names.get(value.canonical.lower()):
            return spelled if value.text.isalpha() else "-".join(spelled.upper())
        made_up = next((new for old, new in self._values if _is_same(old, value)), None)
        if made_up is None and (made_up := self._invent(value, context)):
            self._values.append((value, made_up))
        if made_up and _ISO_DATE.fullmatch(made_up) and not _ISO_DATE.fullmatch(value.text):
            day = date.fromisoformat(made_up)
            return f"{day:%B} {day.day}, {day.year}"
        return made_up

    def _invent(self, value: Value, context: str) -> str | None:
        """Returns None for a value that is not personal, such as the day of an appointment."""
        number = len(self._values)
        characters = value.canonical
        if value.kind == "email":
            return f"caller{number + 1}@example.com"
        if value.kind == "date":
            return self._birth_date(value, context)
        if characters.isdecimal() and len(characters) in _CARD_DIGITS and not value.text.startswith("+"):
            return _TEST_CARDS[number % len(_TEST_CARDS)]
        if value.kind == "phone":
            return f"202-555-01{number % 100:02}"  # reserved for fiction
        least = 3 if _SHORT_SECRET.search(context) else _LEAST_CODE_CHARACTERS
        is_year = _YEAR.fullmatch(characters) and re.search(r"(?i)\b(in|of|since|year) $", context)
        is_acronym = value.text.isalpha() and not _SHORT_SECRET.search(context)
        if len(characters) < least or "." in characters or is_year or is_acronym:
            return None
        made_up = characters
        while made_up == characters:
            made_up = "".join(
                self._random.choice("123456789" if c.isdecimal() else string.ascii_uppercase)
                for c in characters
            )
        return f"#{made_up}" if value.text.startswith("#") else made_up

    def _birth_date(self, value: Value, context: str) -> str | None:
        """Returns a made-up date of birth, or None if the value is some other date."""
        stated_year = value.canonical.split("-")[0]
        year = int(stated_year) if stated_year else None
        is_long_ago = year is not None and year <= self._year - _YOUNGEST_YEARS
        is_in_future = year is not None and year > self._year
        if is_in_future or not (is_long_ago or _BIRTH.search(context)):
            return None
        # The year is near the real one, since an agent may treat children differently.
        near = min(year or _USUAL_BIRTH_YEAR, self._year) - self._random.randint(1, 2)
        return str(date(max(near, 1900), 1, 1) + timedelta(days=self._random.randrange(365)))


def _earliest_then_longest(replacement: tuple[Place, str]) -> tuple[int, int]:
    (start, end), _ = replacement
    return start, -end


def _is_same(old: Value, new: Value) -> bool:
    """A bare day or a small number may equal a part of a date of birth by chance."""
    if new.kind == "date" and not all(new.canonical.split("-")[1:]):
        return False
    return old.canonical == new.canonical or (len(new.canonical) >= 4 and same_value(old, new))


def _name_words(conversation: Conversation) -> Iterator[str]:
    for name in _names(conversation):
        yield from (word for word in _WORD.findall(plain(name)) if len(word) > 1 and word not in _NO_NAMES)


def _names(conversation: Conversation) -> Iterator[str]:
    """Doctors keep their names, since the agent under test knows them by those."""
    question = ""
    for turn in conversation.transcript:
        if turn.role in ("caller", "agent"):
            yield from _INTRODUCED.findall(turn.text)
        if turn.role == "caller":
            for value in values_in(turn.text):
                if value.kind == "name" and not _STAFF.search(turn.text[: value.start]):
                    yield value.text
            if _ASKS_NAME.search(question):
                yield from _bare_name(turn.text)
        elif turn.role == "agent" and turn.text:
            question = turn.text if "?" in turn.text or "please" in turn.text.lower() else ""
        for call in turn.tool_calls:
            with suppress(ValueError, RecursionError):
                arguments = json.loads(call.arguments)
                yield from _named_in(arguments)
        if turn.role == "tool":
            with suppress(ValueError, RecursionError):
                yield from _named_in(json.loads(turn.text))
    yield from _named_in(dict(conversation.attributes))


def _bare_name(answer: str) -> Iterator[str]:
    """Yields the first clause of an answer that is short enough to be only a name."""
    for clause in re.split(r"[,.;!?]| and ", answer):
        words = [word for word in _WORD.findall(clause) if len(word) > 1 and plain(word) not in _NO_NAMES]
        if words:
            is_name = answer.islower() or all(word[0].isupper() for word in words)
            if is_name and len(words) <= 4 and not any(map(str.isdecimal, clause)):
                yield " ".join(words)
            return


def _named_in(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _named_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _named_in(item, key)
    elif isinstance(value, str) and _NAME_KEY.fullmatch(key):
        yield value

"""All that an agent has been given so far: by the caller, by its tools and by its prompt."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from secondear.text.values import Value, same_value, values_in
from secondear.text.words import plain, words_of

_SEPARATORS = bytes.maketrans(b"\"',:;{}[]()=/?!#$*.", b" " * 19)  # "_" and "-" stay, as parts of codes
_NUMBER = re.compile(r"(?<![\w.:-])-?(\d{1,3}(?:,\d{3})+|\d{1,7})(\.\d+)?(?![\w:-])")
_RECENT_TEXTS = 60  # older ones count only as they were written, which keeps the time linear
_BIRTH = re.compile(r"birth|dob|nacimiento", re.IGNORECASE)
_EMAIL = re.compile(r"@|\[email\]|\b(?:dot|arroba|gmail|hotmail|yahoo|outlook)\b|\.com\b", re.IGNORECASE)
_NATIONAL_DIGITS = (10, 9)


@lru_cache(maxsize=256)
def squeezed(text: str) -> str:
    """Returns only the letters and digits, in lower case."""
    return "".join(words_of(plain(text).replace("_", " ")))


@dataclass(frozen=True)
class _Letters:
    """A text without its spaces and marks, which remembers where they were."""

    text: str
    breaks: frozenset[int]

    def hold(self, code: str) -> bool:
        start = self.text.find(code)
        while start >= 0:
            if self._is_edge(start) and self._is_edge(start + len(code)):
                return True
            start = self.text.find(code, start + 1)
        return False

    def _is_edge(self, place: int) -> bool:
        return place in self.breaks or self.text[place - 1].isdigit() != self.text[place].isdigit()


def _letters(words: list[str]) -> _Letters:
    return _Letters("".join(words), frozenset(accumulate(map(len, words), initial=0)))


@dataclass
class _Text:
    """One turn. Its slower forms are made only when a value is not found as it was written."""

    text: str
    is_spoken: bool
    language: str | None

    @cached_property
    def letters(self) -> _Letters:
        return _letters(words_of(plain(self.text).replace("_", " ")))

    @cached_property
    def values(self) -> list[Value]:
        return list(values_in(self.text, self.language)) if self.is_spoken else []

    @cached_property
    def spoken_words(self) -> list[str]:
        """Its words, with each value as it would be written."""
        text = self.text
        for value in reversed(self.values):
            text = f"{text[: value.start]} {value.canonical} {text[value.end :]}"
        return words_of(plain(text))

    @cached_property
    def numbers(self) -> set[float]:
        text = " ".join([self.text, *(value.canonical for value in self.values)])
        return {float(whole.replace(",", "") + part) for whole, part in _NUMBER.findall(text)}


class Given:
    def __init__(self, language: str | None) -> None:
        self._language = language
        self._texts: list[_Text] = []
        self._indexed = 0
        self._written: set[bytes] = set()

    def add(self, text: str, is_spoken: bool) -> None:
        self._texts.append(_Text(text, is_spoken, self._language))

    def has(self, code: str) -> bool:
        """Whether a code or number was given, however it was written or spoken."""
        self._index()
        if len(tokens := _tokens(code)) == 1 and tokens[0] in self._written:
            return True
        wanted = squeezed(code)
        forms = {wanted}
        if wanted.isdigit():  # a country code or leading zeros may have been added
            forms |= {wanted[-size:] for size in _NATIONAL_DIGITS if 0 < len(wanted) - size <= 3}
            forms.add(wanted.lstrip("0") or wanted)
        recent = self._recent()
        if any(text.letters.hold(form) for text in reversed(recent) for form in forms):
            return True
        if wanted.isdigit() and len(wanted) in _NATIONAL_DIGITS:  # a record may add the country code
            international = re.compile(rf"(?:\+\d{{1,3}}|\b1){wanted}\b")
            if any(international.search(text.text) for text in recent):
                return True
        spoken = [text for text in recent if text.is_spoken]
        # A long number may come over several turns, with other words in between.
        pieces = _letters([squeezed(value.canonical) for text in spoken for value in text.values])
        speech = _letters([word for text in spoken for word in text.spoken_words])
        if prefixed := re.fullmatch(r"[a-z]{1,5}(\d{3,})", wanted):  # "order 48213" becomes "ORD-48213"
            forms.add(prefixed[1])
        return any(letters.hold(form) for letters in (speech, pieces) for form in forms)

    def has_date(self, date: Value) -> bool:
        """Whether a date may have been given. Its year is enough where the rest cannot be read as a date."""
        year = date.canonical.partition("-")[0]
        for text in self._recent():
            if not text.is_spoken and (year in text.text if year else _BIRTH.search(text.text)):
                return True
            for value in text.values:
                if same_value(value, date):
                    return True
                if year and value.kind in ("number", "code", "phone") and value.canonical.endswith(year[2:]):
                    return True
        return False

    def has_any_email(self) -> bool:
        return any(_EMAIL.search(text.text) for text in self._recent())

    def new_words(self, text: str) -> set[bytes]:
        """Returns the words and codes in a text that nobody has written before."""
        self._index()
        return set(_tokens(text)) - self._written

    def _recent(self) -> list[_Text]:
        """The latest texts, and the first two, which hold the prompt."""
        return self._texts[:2] + self._texts[max(2, len(self._texts) - _RECENT_TEXTS) :]

    def _index(self) -> None:
        for text in self._texts[self._indexed :]:
            self._written.update(_distinct_tokens(text.text))
        self._indexed = len(self._texts)

    def numbers(self) -> set[float]:
        return {number for text in self._texts[-_RECENT_TEXTS:] for number in text.numbers}


@lru_cache(maxsize=64)  # read-backs and arguments are checked against the same results
def _distinct_tokens(text: str) -> frozenset[bytes]:
    return frozenset(_tokens(text))


def _tokens(text: str) -> list[bytes]:
    return text.lower().encode(errors="replace").translate(_SEPARATORS).split()

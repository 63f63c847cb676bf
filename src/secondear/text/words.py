"""Plain words, their language, and numbers that are spoken."""

import re
import string
import unicodedata
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from secondear.records.language import Language
from secondear.records.verdict import base_language
from secondear.text.patterns import Place

_WORD = re.compile(r"\w+")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+")
_ACCENT = re.compile("[\u0300-\u036f]")
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_ASCII = bytes(range(128))
_OUTSIDE_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))  # a table for bytes.translate
_LEAST_COMMON_SHARE = 0.08
_ENOUGH_CHARACTERS = 400


def plain(text: str) -> str:
    """Returns the text in lower case, and without accents."""
    return text.lower() if text.isascii() else _folded(text)


@lru_cache(maxsize=2048)  # each check asks for the same turns
def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKD", text)
    return (_ACCENT.sub("", text) if _ACCENT.search(beyond_ascii(text)) else text).casefold()


def beyond_ascii(text: str) -> str:
    """Returns the other characters. English has only a few curly quotes and dashes, quick to search."""
    return text.encode(errors="replace").translate(None, _ASCII).decode()


@lru_cache(maxsize=2048)
def shared_words(text: str) -> tuple[str, ...]:
    """Returns the words of a turn, which is cut up once for all the checks that read it."""
    return tuple(words_of(text))


def words_of(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_PUNCTUATION).decode().split()
    if _WORD.search(beyond_ascii(text)):
        return _WORD.findall(text)
    return text.encode("ascii", "replace").translate(_OUTSIDE_WORDS).decode().split()


def has_run(words: Sequence[str], wanted: Container[str], length: int) -> bool:
    """Whether this many wanted words stand in a row."""
    is_wanted = bytes(map(wanted.__contains__, words))  # a byte for each word, which is quick to search
    return b"\1" * length in is_wanted


def words_in_name(name: str) -> list[str]:
    """Splits a name such as orderID or cancel_booking into words in lower case."""
    return [word.lower() for word in _NAME_WORD.findall(name)]


def sentences_of(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(text)


def language_of(stated: str | None, opening: str, known: Sequence[Language]) -> Language | None:
    if stated:
        return next((language for language in known if base_language(plain(stated)) in language.names), None)
    sample = words_of(opening[:_ENOUGH_CHARACTERS])
    counts = [sum(map(_common(language.common_words).__contains__, sample)) for language in known]
    return (
        known[counts.index(max(counts))] if max(counts) >= max(1, _LEAST_COMMON_SHARE * len(sample)) else None
    )


@cache
def _common(words: str) -> frozenset[str]:
    return frozenset(plain(words).split())


def spoken_numbers(text: str, digits: Mapping[str, str]) -> Iterator[tuple[Place, str]]:
    """Each run of number words and numerals, with the digits that it stands for."""
    run: list[tuple[re.Match[str], str]] = []
    for word in [*_WORD.finditer(text), None]:
        value = None
        if word:
            value = word[0] if word[0].isdecimal() else digits.get(plain(word[0]))
        if word and value is not None:
            run.append((word, value))
            continue
        if run := [part for part in run if part[1]]:
            # "Forty two" is 42, and "double five" is 55.
            spoken = re.sub(r"\b([2-9])0 ([1-9])\b", r"\1\2", " ".join(value for _, value in run))
            spoken = re.sub(r"(x+) (\d)", lambda match: match[2] * (len(match[1]) + 1), spoken)
            if not all(match[0].isdecimal() and len(value) > 2 for match, value in run):
                yield (run[0][0].start(), run[-1][0].end()), re.sub(r"\D", "", spoken)
        run = []

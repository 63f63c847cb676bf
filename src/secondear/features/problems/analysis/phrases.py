"""Cuts text into the phrases, stems and themes by which conversations are compared."""

import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

from secondear.text.words import plain, sentences_of, words_of

NUMBER = "#"  # stands for any word with a digit in it, as those differ from one conversation to the next
_WITH_DIGIT = re.compile(r"\b[^\W\d]*\d\w*")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ings?|ied|ies|ed|es|ly|(?<!s)s|e|y)$")
_STEM_LETTERS = 5


def _any_of(entries: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(entry.strip().replace("*", r"\w*") for entry in entries)
    return re.compile(rf"\b(?:{choices})\b")


_VOCABULARY = tomllib.loads(files(__package__).joinpath("themes.toml").read_text(encoding="utf-8"))
_FILLER = _any_of(_VOCABULARY["filler"].split())
_TROUBLE = _any_of(_VOCABULARY["trouble"].split(","))
THEMES = {name: _any_of(entries.split(",")) for name, entries in _VOCABULARY["themes"].items()}


@lru_cache(maxsize=50_000)
def phrase_of(text: str) -> str:
    """Returns the text as plain words with one space between them."""
    return _WITH_DIGIT.sub(NUMBER, " ".join(words_of(plain(text))))


def sentence_phrases(text: str) -> list[str]:
    sentences = (sentence for row in text.splitlines() for sentence in sentences_of(row))
    return [phrase for sentence in sentences if (phrase := phrase_of(sentence))]


def runs_of(phrase: str, lengths: Iterable[int]) -> list[str]:
    """Returns every run of so many words."""
    words = phrase.split()
    return [" ".join(words[start : start + n]) for n in lengths for start in range(len(words) - n + 1)]


def holds(text: str, phrase: str) -> bool:
    return f" {phrase} " in f" {phrase_of(text)} "


@lru_cache(maxsize=50_000)
def stem_of(word: str) -> str:
    """Returns enough of a word to match its other forms, or nothing for a filler."""
    if word == NUMBER or _FILLER.fullmatch(word):
        return ""
    return _ENDING.sub("", word)[:_STEM_LETTERS]


def stems_of(phrase: str) -> set[str]:
    return set(map(stem_of, phrase.split())) - {""}


@lru_cache(maxsize=50_000)
def line_stems(text: str) -> frozenset[str]:
    return frozenset(stems_of(phrase_of(text)))


def themes_of(phrase: str) -> set[str]:
    return {name for name, pattern in THEMES.items() if pattern.search(phrase)}


def tells_of_trouble(phrase: str) -> bool:
    return bool(_TROUBLE.search(phrase))


def as_written(phrase: str, text: str) -> str:
    """Returns the phrase with the capitals and punctuation that it has in the text."""
    words = (r"\w*\d\w*" if word == NUMBER else re.escape(word) for word in phrase.split())
    match = re.search(r"(?<![^\W_])" + r"[\W_]+".join(words) + r"(?:['\u2019]\w+)?", text, re.IGNORECASE)
    return " ".join(match[0].split()) if match else phrase


def without_numbers(text: str) -> str:
    return _WITH_DIGIT.sub(NUMBER, text)

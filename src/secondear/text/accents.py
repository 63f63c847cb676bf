"""Matching a pattern whether or not it, or the text, has accents."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from secondear.text.patterns import Place, finder, matching

_ACCENT = re.compile("[\u0300-\u036f]")
_ACCENTED_BLOCKS = (*range(0xC0, 0x250), *range(0x370, 0x400), *range(0x1E00, 0x2000))  # Latin and Greek
_BASE_LETTERS = {
    code: base
    for code in _ACCENTED_BLOCKS
    if len(base := _ACCENT.sub("", unicodedata.normalize("NFD", chr(code)))) == 1 and base.isalpha()
} | {0x2018: "'", 0x2019: "'"}
_CLASS = re.compile(r"\[(?:\\.|[^\]\\])*\]")
_RANGE = re.compile(r"(.-[^\]])")


def composed(text: str) -> str:
    """Returns the text with each accented letter as one character."""
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFC", text))


def unaccented(text: str) -> str:
    """Returns the text without accents. Every character keeps its place in the `composed` text."""
    return text if text.isascii() else composed(text).translate(_BASE_LETTERS)


@cache
def unaccented_pattern(pattern: str) -> str:
    """The ends of a range such as [à-ÿ] keep their accents, without which it would be another range."""
    pattern = composed(pattern)
    letters = list(unaccented(pattern))
    for letter_class in _CLASS.finditer(pattern):
        for span in _RANGE.finditer(pattern, *letter_class.span()):
            letters[span.start() : span.end()] = span[0]
    return "".join(letters)


def matching_any_accents(pattern: str, texts: Sequence[tuple[int, str]]) -> set[int]:
    """The numbers of the texts that hold the pattern."""
    bare = unaccented_pattern(pattern)
    numbers = matching(bare, [(number, unaccented(text)) for number, text in texts])
    if "\\x" in bare or unaccented(bare) != bare:  # it names accented letters by code or by range
        numbers |= matching(pattern, texts)
    return numbers


def first_place(pattern: str, text: str) -> Place | None:
    """Where the pattern first stands in the `composed` text."""
    return next(finder(unaccented_pattern(pattern))(unaccented(text)), None)

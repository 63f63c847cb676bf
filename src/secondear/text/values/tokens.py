"""A text cut into words, with what stands between them."""

import re
from itertools import accumulate
from typing import NamedTuple

from secondear.text.values.value import Kind, Value
from secondear.text.values.vocabulary import Vocabulary
from secondear.text.words import plain

_TOKEN = re.compile(
    r"""(
      [ap]\.m\b | [AP]\.M\b
    | [^\W\d_][^\W_]*(?:['\u2019][^\W\d_]+)*
    | \d{4}-\d\d-\d\d(?:T|\b) | \d\d?-\d\d?-(?:19|20)\d\d\b(?!-)
    | \d+(?:[.,:/]\d+)+(?:Z\b)?
    | \d+(?=(?:st|nd|rd|th|mg|mcg|ml|kg|lbs?|km|[ap]\.?m)\b) | (?:1[0-2]|\d)(?=[AP]\.?M\b)
    | [^\W_]+
    | \[[a-z_]+\]  # a masked value's label
    | [$€£@+]
    )""",
    re.VERBOSE,
)
_TIGHT = frozenset((" ", "-", "", "  ", "--", "- ", "\u00a0", "\u202f", "\u2011"))
_PADDING = [""] * 8  # so that looking a few words ahead, or behind the first, needs no check


class Reading(NamedTuple):
    """A value that has been read from the word `first` up to, but without, the word `after`."""

    kind: Kind
    canonical: str
    first: int
    after: int


class Tokens:
    """`words` are plain, `written` are as they stand, and `gaps[n]` is what comes before word n."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        parts = _TOKEN.split(text)
        self.text = text
        self.vocabulary = vocabulary
        self.count = len(parts) // 2
        self.is_all_lower_case = text[1:].replace(" I ", " ").islower()
        self.is_all_capitals = text.isupper() and self.count > 3  # so capitals mark no code
        self.written = parts[1::2] + _PADDING
        self.gaps = parts[::2] + _PADDING
        if text.isascii():
            self.words = list(map(str.lower, self.written))
        else:
            self.words = [
                word.lower() if word.isascii() else plain(word).replace("\u2019", "'")
                for word in self.written
            ]
        self._ends = list(accumulate(map(len, parts)))

    def start(self, n: int) -> int:
        return self._ends[2 * n]

    def end(self, n: int) -> int:
        return self._ends[2 * n + 1]

    def follows(self, n: int) -> bool:
        """Whether word n follows the one before it with no pause."""
        return n < self.count and self.gaps[n] in _TIGHT

    def next_word(self, n: int) -> str:
        """Word n, or nothing if a pause comes before it."""
        return self.words[n] if self.follows(n) else ""

    def value(self, reading: Reading) -> Value:
        start = self.start(reading.first)
        end = self.end(reading.after - 1)
        if self.text[start - 1 : start] == "(" and ")" in self.text[start:end]:
            start -= 1
        return Value(reading.kind, reading.canonical, self.text[start:end], start, end)

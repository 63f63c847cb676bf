"""A text as its values and the plain words between them, so that two wordings can be compared."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from secondear.text.values.finding import readings_in
from secondear.text.values.tokens import Tokens
from secondear.text.values.value import Value, bare, bare_forms, same_value
from secondear.text.values.vocabulary import FILLERS, RADIO_ALPHABET, vocabulary_for
from secondear.text.words import plain, words_of

MASKED = "[masked]"
_MOST_JOINED = 6  # pieces
_SAME_WORDS = {
    "ok": "okay",
    "mr": "mister",
    "dr": "doctor",
    "alright": "all right",
    "cancelled": "canceled",
    "gonna": "going to",
    "wanna": "want to",
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "mg": "milligrams",
    "ml": "milliliters",
    "kg": "kilograms",
    "sr": "senor",
    "sra": "senora",
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "what", "there", "he", "she", "here")},
}
_ENDINGS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_ENDING = re.compile(f"(?:{'|'.join(_ENDINGS)})$")
_SIGNS = {"$", "€", "£", "+", "@", "percent"}  # "%" is no token, so its word is none either


class Piece(NamedTuple):
    """A value or a word. `key` is the same for the usual ways of writing it."""

    key: str
    start: int
    end: int
    value: Value | None = None


def pieces_of(text: str, language: str | None = None) -> list[Piece]:
    tokens = Tokens(text, vocabulary_for(language, words_of(plain(text))))
    pieces: list[Piece] = []
    done = 0
    for reading in readings_in(tokens):
        value = tokens.value(reading)
        is_article = tokens.words[reading.first - 1] == "a" and (
            tokens.words[reading.first] in (*tokens.vocabulary.scales, "quarter")
        )
        pieces += _words(tokens, done, reading.first - 1 if is_article else reading.first)
        pieces.append(Piece(bare(value), value.start, value.end, value))
        done = reading.after
    return [*pieces, *_words(tokens, done, tokens.count)]


def _words(tokens: Tokens, first: int, after: int) -> Iterator[Piece]:
    vocabulary = tokens.vocabulary
    for n in range(first, after):
        word = tokens.words[n]
        if not word or word in FILLERS or word in _SIGNS:
            continue
        if word[0] == "[":
            word = MASKED
        elif word not in ("oh", "un", "una"):
            word = str(vocabulary.numbers.get(word) or vocabulary.ordinals.get(word) or word)
        word = _SAME_WORDS.get(word, word)
        if "'" in word:
            word = _ENDING.sub(lambda match: _ENDINGS[match[0]], word).replace("'", "")
        for key in word.replace(".", "").split():
            yield Piece(key, tokens.start(n), tokens.end(n))


def comparable_words(text: str, language: str | None = None) -> list[str]:
    """The words without case, accents, punctuation or fillers. A value is one word, and a name its words."""
    return [piece.key for piece in with_names_as_words(pieces_of(text, language))]


def joined_keys(pieces: Sequence[Piece], first: int) -> Iterator[tuple[str, int]]:
    """The characters of one piece, of two, and so on, each with the place after them.

    They show that "SW 445" and "sw445", or "21, Charlie" and "21C", are only cut up differently.
    """
    joined = ""
    for place in range(first, min(len(pieces), first + _MOST_JOINED)):
        key = pieces[place].key
        if joined and key in RADIO_ALPHABET:
            yield joined + key[0], place + 1
        joined += key
        yield joined, place + 1


def mentions(text: str, wanted: str, language: str | None = None) -> bool:
    """Whether the wanted words or value occur in the text, however either is written."""
    sought = with_names_as_words(pieces_of(wanted, language))
    if not sought:
        return False
    pieces = with_names_as_words(pieces_of(text, language))
    characters = "".join(piece.key for piece in sought)
    for first in range(len(pieces)):
        stretch = pieces[first : first + len(sought)]
        if len(stretch) == len(sought) and all(map(same_piece, stretch, sought)):
            return True
        is_cut_differently = any(
            joined == characters and (after - first > 1 or len(sought) > 1)
            for joined, after in joined_keys(pieces, first)
        )
        if is_cut_differently:
            return True
    return False


def same_piece(a: Piece, b: Piece) -> bool:
    if a.value and b.value:
        return same_value(a.value, b.value)
    if a.value:
        return b.key in bare_forms(a.value)
    return a.key in bare_forms(b.value) if b.value else a.key == b.key


def with_names_as_words(pieces: Sequence[Piece]) -> list[Piece]:
    split = []
    for piece in pieces:
        if piece.value and piece.value.kind == "name":
            split += [Piece(word, piece.start, piece.end) for word in piece.value.canonical.split()]
        else:
            split.append(piece)
    return split

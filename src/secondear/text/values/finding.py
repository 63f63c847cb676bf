"""Finding the values in a text."""

import re
from functools import cache

from secondear.text.values.dictation import read_dictation, read_typed
from secondear.text.values.people import NAME_CUES, read_emails, read_name
from secondear.text.values.tokens import Reading, Tokens
from secondear.text.values.value import Value
from secondear.text.values.vocabulary import english, spanish, vocabulary_for
from secondear.text.words import plain, shared_words

_LETTERS = frozenset("bcfghjklnpqruvwxz")  # without the words, and the ends of "it's" and "I'm"
_MARKS = re.compile(r"[0-9@]|[A-Z](?:[A-Z]|[ ,.-]+[A-Z]\b)")
_EMAIL_WORDS = frozenset(("dot", "punto", "arroba", "com", "org", "net", "edu", "co"))


def values_in(text: str, language: str | None = None) -> list[Value]:
    """Returns the values in reading order. Without a language, the text's own words decide."""
    lower = plain(text)
    words = shared_words(lower)
    has_cue = not _cues().isdisjoint(words) or "this is " in lower or " as in " in lower
    if not (has_cue or _MARKS.search(text)):
        return []
    tokens = Tokens(text, vocabulary_for(language, words))
    return [tokens.value(reading) for reading in readings_in(tokens)]


def readings_in(tokens: Tokens) -> list[Reading]:
    may_have_email = "@" in tokens.text or not _EMAIL_WORDS.isdisjoint(tokens.words)
    emails = list(read_emails(tokens)) if may_have_email else []
    for email in emails:  # so that no other value runs on into an address
        tokens.words[email.first : email.after] = [""] * (email.after - email.first)
    openers = tokens.vocabulary.openers
    places = [
        n
        for n, word in enumerate(tokens.written[: tokens.count])
        if len(word) == 1
        or not word.isalpha()
        or word.isupper()
        or (lower := tokens.words[n]) in openers
        or lower in NAME_CUES
        or lower == "this"
    ]
    readings = []
    done = 0
    for n in places:
        word = tokens.words[n]
        if n < done or not word:
            continue
        if word in NAME_CUES or word == "this":
            reading = read_name(tokens, n)
        else:
            reading = read_typed(tokens, n)
            if reading is None:
                dictated, done = read_dictation(tokens, n)
                readings += dictated
        if reading:
            readings.append(reading)
            done = reading.after
    return sorted([*readings, *emails], key=lambda reading: reading.first)


@cache
def _cues() -> frozenset[str]:
    """Every value without a digit or capitals has one of these words."""
    openers = (english().openers | spanish().openers) - spanish().also_words - {"be", "un", "oh", "may"}
    return openers | NAME_CUES | _EMAIL_WORDS | _LETTERS

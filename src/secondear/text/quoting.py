"""Finding the sentences of a text that quote other texts."""

import re
from collections.abc import Iterable

# In scripts without spaces, each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u9fff]+")
_SENTENCE = re.compile(r".+?(?:[.!?][\"'\u201d)]*(?=\s)|[\u3002\uff01\uff1f]|$)\s*", re.MULTILINE)
_QUOTED = re.compile(r"[\"\u201c]([^\"\u201d]+)[\"\u201d]")
_QUOTE_WORDS = 5


def sentences(text: str) -> list[str]:
    """Splits a text, keeping the space after each sentence."""
    return _SENTENCE.findall(text)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def telling_phrases(sentence: str) -> set[str]:
    """Returns what could give a source away: runs of five words, quotations, names and numbers."""
    plain = words(sentence)
    runs = (plain[start : start + _QUOTE_WORDS] for start in range(len(plain) - _QUOTE_WORDS + 1))
    phrases = {" ".join(run) for run in [*runs, *map(words, _QUOTED.findall(sentence))] if run}
    for place, word in enumerate(_WORD.findall(sentence)):
        if len(word) > 2 and (any(map(str.isdigit, word)) or (place and word[0].isupper())):
            phrases.add(word.casefold())
    return phrases


def phrases_in(phrases: set[str], texts: Iterable[str]) -> set[str]:
    """Returns those of the phrases that occur, as whole words, in any of the texts."""
    present = set()
    for text in texts:
        plain = f" {' '.join(words(text))} "
        present |= {phrase for phrase in phrases if f" {phrase} " in plain}
    return present

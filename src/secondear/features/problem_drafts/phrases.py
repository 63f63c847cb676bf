"""The few phrases that tell a problem's members from the other conversations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from secondear.features.problems.analysis.phrases import runs_of

_WORD = re.compile(r"[^\W_]+")
_LENGTHS = (2, 3, 4)
_MOST_PHRASES = 8
_LEAST_MEMBERS = 2
_COST_OF_FALSE_FLAG = 2  # in members found


def marking_phrases(members: Sequence[Sequence[str]], others: Iterable[Sequence[str]]) -> list[str]:
    """Picks phrases one by one, each for the members that it adds. A conversation is a list of its texts."""
    holders = defaultdict(set)
    for number, texts in enumerate(members):
        for phrase in _phrases(texts):
            holders[phrase].add(number)
    candidates = {phrase for phrase, numbers in holders.items() if len(numbers) >= _LEAST_MEMBERS}
    false_flags = Counter(phrase for texts in others for phrase in _phrases(texts) & candidates)
    chosen: list[str] = []
    covered = set[int]()

    def gain(phrase: str) -> int:
        return len(holders[phrase] - covered) - _COST_OF_FALSE_FLAG * false_flags[phrase]

    while candidates and len(chosen) < _MOST_PHRASES:
        best = max(candidates, key=lambda phrase: (gain(phrase), len(phrase), phrase))
        if gain(best) < _LEAST_MEMBERS:
            break
        chosen.append(best)
        covered |= holders[best]
    return chosen


def pattern_of(phrases: Sequence[str]) -> str:
    return "|".join(phrase.replace(" ", r"\W+") for phrase in phrases)


def _phrases(texts: Iterable[str]) -> set[str]:
    """A phrase with a digit would hold some caller's details, so there is none."""
    phrases = set()
    for text in texts:
        words = " ".join(_WORD.findall(text.lower()))
        phrases |= {run for run in runs_of(words, _LENGTHS) if run.replace(" ", "").isalpha()}
    return phrases

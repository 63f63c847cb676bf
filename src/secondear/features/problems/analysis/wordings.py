"""Finds the phrases that go with failure more than chance and topic explain."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from secondear.features.problems.analysis.cases import JUDGE, Line
from secondear.features.problems.analysis.contrast import Contrast
from secondear.features.problems.analysis.phrases import (
    holds,
    phrase_of,
    runs_of,
    sentence_phrases,
    stems_of,
    tells_of_trouble,
    themes_of,
)
from secondear.stats.tails import binomial_above, binomial_critical_count

FEWEST_MEMBERS = 3
_LEVELS = (0.03, 0.006, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
_MOST_FALSE_SHARE = 0.25
_FAMILY_CHANCE = 0.002
_LEAST_ODDS_RATIO = 5
_NEARLY_ALL = 0.9
_MOST_WORDINGS = 400
_STOCK_SHARE = 0.6
_RARE = 0.7


def _whole_sentence(sentence: str) -> list[str]:
    return [sentence] if " " in sentence else []


def _long_runs(sentence: str) -> list[str]:
    return runs_of(sentence, [5])


def _short_runs(sentence: str) -> list[str]:
    return runs_of(sentence, [1, 2, 3])


# From the most exact to the least. Each family is tested apart, or the many short phrases would drown the
# few whole sentences.
_FAMILIES = (_whole_sentence, _long_runs, _short_runs)


@dataclass(frozen=True, eq=False)
class Wording:
    phrase: str
    lines: dict[int, Line]  # where it occurs in each failed case, by that case's row

    @property
    def rows(self) -> set[int]:
        return set(self.lines)


def find_wordings(contrast: Contrast) -> list[Wording]:
    if contrast.failed < FEWEST_MEMBERS:
        return []
    wordings = _judges_wordings(contrast)
    covered = {row for wording in wordings for row in wording.lines}
    sentences = [
        {phrase for line in case.lines if line.role != JUDGE for phrase in sentence_phrases(line.text)}
        for case in contrast.cases
    ]
    for family in _FAMILIES if contrast.is_possible else (_whole_sentence, _long_runs):
        holders = _holders(sentences, cache(family), covered)
        if not contrast.is_possible:
            phrases = _troubled(holders, contrast)
        else:
            phrases = _enriched(holders, contrast)
            if wordings and family is _long_runs:
                phrases += _akin(holders, wordings, contrast)
        if family is not _whole_sentence:
            phrases = _covering(phrases, holders, contrast.failed)
        candidates = [_wording(phrase, holders[phrase], contrast) for phrase in phrases[:_MOST_WORDINGS]]
        candidates = [wording for wording in candidates if wording.lines]
        stock = [wording for wording in candidates if _is_stock(wording, wordings + candidates)]
        wordings += [wording for wording in candidates if wording not in stock]
        covered.update(row for wording in wordings for row in wording.lines)
        if stock:
            phrases = [wording.phrase for wording in stock]
            sentences = [said.difference(phrases) for said in sentences]
    return wordings


def _is_stock(wording: Wording, wordings: list[Wording]) -> bool:
    """Whether it is said in failures of many kinds, as an apology is, while rarer wordings tell them apart.

    A reply that follows only some wordings, and always does, is no stock phrase: it is what joins them.
    """
    rows = wording.rows
    rarer = [other.rows for other in wordings if 2 * len(other.lines) <= len(rows)]
    explained = rows & set().union(*rarer)
    if len(explained) < len(rows) / 2:
        return False
    nested = set().union(*(other for other in rarer if len(other & rows) >= _NEARLY_ALL * len(other)))
    everywhere = rows.union(*(other.lines for other in wordings))
    return len(rows) >= _STOCK_SHARE * len(everywhere) or len(nested) < _STOCK_SHARE * len(explained)


def _is_specific(phrase: str) -> bool:
    return bool(stems_of(phrase) or themes_of(phrase))


def _holders(
    sentences: Iterable[set[str]], cut: Callable[[str], list[str]], covered: set[int]
) -> dict[str, list[int]]:
    """Returns the rows that hold each phrase, leaving out the failures that are already explained."""
    holders = defaultdict(list)
    for row, said in enumerate(sentences):
        if row not in covered:
            for phrase in {phrase for sentence in said for phrase in cut(sentence)}:
                holders[phrase].append(row)
    return {
        phrase: rows
        for phrase, rows in holders.items()
        if len(rows) >= FEWEST_MEMBERS and _is_specific(phrase)
    }


def _enriched(holders: dict[str, list[int]], contrast: Contrast) -> list[str]:
    """Returns the phrases at the loosest level that far more of them pass than would by chance.

    One wording of six is too rare to prove itself, but twenty such wordings are no accident.
    """
    # Of phrases with the very same holders, the most telling stands for all.
    by_rows = {tuple(holders[phrase]): phrase for phrase in sorted(holders, key=_telling)}
    if not by_rows:
        return []
    phrases = list(by_rows.values())
    totals = np.array([len(rows) for rows in by_rows])
    rows = np.concatenate(list(by_rows))
    starts = np.cumsum(totals) - totals
    failures = np.add.reduceat((rows < contrast.failed).astype(int), starts)
    rates = np.clip(np.add.reduceat(contrast.topic_rates[rows], starts) / totals, contrast.rate, 0.99)
    is_trouble = np.array([tells_of_trouble(phrase) for phrase in phrases])
    is_sure = failures >= _NEARLY_ALL * totals
    rates[is_trouble & is_sure] = contrast.rate  # a failure may well be confined to one topic
    chances = binomial_above(failures - 1, totals, rates)
    is_strong = failures * (1 - rates) >= _LEAST_ODDS_RATIO * rates * (totals - failures)
    is_candidate = is_strong & (is_trouble | is_sure) & (failures >= FEWEST_MEMBERS)
    ranked = sorted(np.flatnonzero(is_candidate), key=lambda place: (chances[place], phrases[place]))
    for level in _LEVELS:
        passed = [phrases[place] for place in ranked if chances[place] <= level]
        if not passed:
            break
        rarest_first = sorted(passed, key=lambda phrase: len(holders[phrase]))
        distinct = len(_covering(rarest_first, holders, contrast.failed))
        expected = _expected_by_chance(level, totals, rates)
        if expected <= _MOST_FALSE_SHARE * distinct and pdtrc(distinct - 1, expected) <= _FAMILY_CHANCE:
            return passed
    return []


def _expected_by_chance(level: float, totals: NDArray[np.int64], rates: NDArray[np.float64]) -> float:
    """Counts are whole numbers, so a rare phrase passes less often than the level says, or never."""
    pairs, counts = np.unique(
        np.column_stack([totals, rates.round(2).clip(0.01)]), axis=0, return_counts=True
    )
    sizes, shares = pairs.T
    # A phrase must also be strong, which a common one never is by chance.
    odds = _LEAST_ODDS_RATIO * shares / (1 - shares)
    too_few = np.maximum(
        binomial_critical_count(level, sizes, shares), np.ceil(sizes * odds / (1 + odds)) - 1
    )
    return float(counts @ binomial_above(too_few, sizes, shares))


def _troubled(holders: dict[str, list[int]], contrast: Contrast) -> list[str]:
    """With nothing to compare against, only a phrase that itself tells of trouble is evidence."""
    phrases = [
        phrase
        for phrase, rows in holders.items()
        if tells_of_trouble(phrase) and sum(row < contrast.failed for row in rows) >= _NEARLY_ALL * len(rows)
    ]
    return sorted(phrases, key=lambda phrase: (len(holders[phrase]), _telling(phrase)), reverse=True)


def _akin(holders: dict[str, list[int]], wordings: list[Wording], contrast: Contrast) -> list[str]:
    """Returns the phrases that only failures hold, and that share a rare stem with a known wording.

    They are too few to pass as a family, as when one wording in five has a name in it.
    """
    stems = {stem for wording in wordings for stem in stems_of(wording.phrase)}
    rare = {stem for stem in stems if contrast.rarity(stem) >= _RARE}
    phrases = [
        phrase
        for phrase, rows in holders.items()
        if rows[-1] < contrast.failed
        and stems_of(phrase) & rare
        and contrast.chance(len(rows), 0) <= _LEVELS[0]
    ]
    return sorted(phrases, key=lambda phrase: (len(holders[phrase]), _telling(phrase)), reverse=True)


def _judges_wordings(contrast: Contrast) -> list[Wording]:
    """A judge's sentence is about the failure already, so its phrases need no test."""
    sentences = [
        {phrase_of(line.text) for line in case.lines if line.role == JUDGE}
        for case in contrast.cases[: contrast.failed]
    ]
    holders = _holders(sentences, lambda sentence: runs_of(sentence, range(2, 9)), set())
    parties = stems_of("agent caller customer user assistant call asked said told")
    weights = {phrase: len(stems_of(phrase) - parties) for phrase in holders}
    phrases = [phrase for phrase, weight in weights.items() if weight >= 2]
    phrases.sort(key=lambda phrase: (len(holders[phrase]) * weights[phrase], _telling(phrase)), reverse=True)
    chosen = _covering(phrases, holders, contrast.failed)[:_MOST_WORDINGS]
    return [_wording(phrase, holders[phrase], contrast) for phrase in chosen]


def _telling(phrase: str) -> tuple[bool, int, int, str]:
    """A sort key, by which the phrase that says most about a failure comes last."""
    return tells_of_trouble(phrase), len(stems_of(phrase)), len(phrase), phrase


def _covering(phrases: list[str], holders: dict[str, list[int]], failed: int) -> list[str]:
    """Keeps each phrase whose failures are mostly not those of the phrases before it."""
    covered: set[int] = set()
    kept = []
    for phrase in phrases:
        rows = {row for row in holders[phrase] if row < failed}
        if len(rows - covered) >= max(FEWEST_MEMBERS, len(rows) / 2):
            kept.append(phrase)
            covered |= rows
    return kept


def _wording(phrase: str, rows: list[int], contrast: Contrast) -> Wording:
    lines = {}
    for row in rows:
        if row < contrast.failed:
            lines[row] = _line_with(phrase, contrast.cases[row].lines)
    return Wording(phrase, lines)


def _line_with(phrase: str, lines: Sequence[Line]) -> Line:
    for line in lines:
        if holds(line.text, phrase):
            return line
    # A whole line may be cut into words otherwise than its sentences are, as at the underscore in order_id.
    return next(
        line for line in lines if any(f" {phrase} " in f" {said} " for said in sentence_phrases(line.text))
    )

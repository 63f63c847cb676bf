"""Two forms of a judge against people, on the same conversations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeAlias

import numpy as np

from secondear.features.improve.analysis.labels import Labelled, credit
from secondear.records.estimate import Estimate
from secondear.records.rubric import Dimension
from secondear.stats.arrays import codes
from secondear.stats.intervals import clustered_share
from secondear.stats.looks import alpha_at
from secondear.stats.paired_gain import chance_p, mean_gain, sign_flip_p

_ALPHA = 0.025  # one-sided; all looks together spend twice this
_LEAST_OF_AN_ANSWER = 3


@dataclass(frozen=True)
class JudgeAnswer:
    answer: str
    reason: str = ""


# By conversation key and dimension. A conversation with no usable reply is missing.
Answers: TypeAlias = Mapping[str, Mapping[str, JudgeAnswer]]


@dataclass(frozen=True)
class _Pair:
    item: Labelled
    dimension: Dimension
    old: str
    new: str

    def credit(self, answer: str) -> float:
        return credit(self.dimension, answer, self.item.answers[self.dimension.name])


def _pairs(
    dimensions: Sequence[Dimension], items: Sequence[Labelled], old: Answers, new: Answers
) -> Iterator[_Pair]:
    for item in items:
        for dimension in dimensions:
            if item.key in old and dimension.name in item.answers:
                new_answer = new[item.key][dimension.name].answer if item.key in new else ""
                yield _Pair(item, dimension, old[item.key][dimension.name].answer, new_answer)


class Comparison:
    """Pairs the answers wherever the old judge gave one. A new judge earns nothing by giving none."""

    def __init__(
        self, dimensions: Sequence[Dimension], items: Sequence[Labelled], old: Answers, new: Answers
    ) -> None:
        self._pairs = list(_pairs(dimensions, items, old, new))
        self._old = np.array([pair.credit(pair.old) for pair in self._pairs])
        self._new = np.array([pair.credit(pair.new) for pair in self._pairs])
        self._groups = codes(np.array([pair.item.group for pair in self._pairs]))
        self._gains = self._new - self._old
        self.better = int((self._gains > 0).sum())
        self.worse = int((self._gains < 0).sum())
        self.before = self.after = self.gain = Estimate(reason="the judge gave no usable answer")
        if self._pairs:
            self.before = clustered_share(self._old, self._groups, unit="caller")
            self.after = clustered_share(self._new, self._groups, unit="caller")
            self.gain = mean_gain(self._gains, self._groups)

    @property
    def neglects_rare_answers(self) -> bool:
        """Tells whether the gain turns into a loss once each of people's answers weighs the same."""
        by_answer = defaultdict(list)
        for pair, gain in zip(self._pairs, self._gains, strict=True):
            by_answer[pair.dimension.name, pair.item.usual_answer(pair.dimension)].append(gain)
        gains = [fmean(same) for same in by_answer.values() if len(same) >= _LEAST_OF_AN_ANSWER]
        return sum(gains) < 0

    def doubt(self, look: int) -> str | None:
        """Returns why no gain is shown at this use of the sealed part, or None if one is."""
        alpha = alpha_at(look, _ALPHA)
        if self.gain.value is None or self.gain.value <= 0:
            return "The tuned judge did no better on the sealed conversations."
        is_clear = self.gain.low is not None and self.gain.low > 0
        by_caller = np.bincount(self._groups, self._gains).astype(float)
        if not is_clear or sign_flip_p(by_caller) > alpha:
            return "The gain on the sealed conversations could be luck. More ratings would settle it."
        if self.neglects_rare_answers:
            return "The tuned judge gains on the commonest answer, but loses more on the rarer ones."
        if self._chance_p() > _ALPHA:
            return "The tuned judge gives the commoner answers more often, but is no better than guessing."
        return None

    def _chance_p(self) -> float:
        """Returns how often the new judge's answers would agree as well if they were shuffled."""
        tables = []
        for name in dict.fromkeys(pair.dimension.name for pair in self._pairs):
            pairs = [pair for pair in self._pairs if pair.dimension.name == name]
            answers, given = np.unique([pair.new for pair in pairs], return_inverse=True)
            credits = np.array([[pair.credit(str(answer)) for answer in answers] for pair in pairs])
            tables.append((credits, given))
        return chance_p(tables)

"""Sets the conversations that failed against those on the same topic that did not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np
from numpy.typing import NDArray

from secondear.features.problems.analysis.cases import JUDGE, Case
from secondear.features.problems.analysis.phrases import phrase_of, stems_of
from secondear.features.problems.analysis.vectors import main_axes, tf_idf, unit_rows
from secondear.stats.tails import binomial_above

_MOST_FAILED = 4_000
_MOST_OTHERS = 6_000
_FEWEST_OTHERS = 10
_LEAST_SHARE_OF_OTHERS = 0.15
_TOPIC_SAMPLE = 2_000
_TOPIC_DIMENSIONS = 24
_FEWEST_NEIGHBOURS = 12
_FEWEST_FOR_TOPICS = 60


@dataclass(frozen=True)
class Contrast:
    """A sample of cases with the failed ones first, so a row below `failed` is a failure."""

    cases: list[Case]
    failed: int
    topic_rates: NDArray[np.float64]  # for each case, the share of failures among those most like it
    stem_counts: Counter[str]  # how many of the others use each stem

    @classmethod
    def of(cls, cases: Sequence[Case], seed: int) -> Self:
        random = np.random.default_rng(seed)
        worded = sorted((case for case in cases if case.lines), key=lambda case: case.key)
        failed = _sample([case for case in worded if case.is_unexplained], _MOST_FAILED, random)
        others = _sample([case for case in worded if not case.is_unexplained], _MOST_OTHERS, random)
        sample = failed + others if failed else []
        stems = [_stems_in(case) for case in sample]
        counts = Counter(stem for used in stems[len(failed) :] for stem in used)
        return cls(sample, len(failed), _topic_rates(stems, len(failed), random), counts)

    @property
    def others(self) -> int:
        return len(self.cases) - self.failed

    @property
    def is_possible(self) -> bool:
        """Whether enough went well for a phrase to stand out against them."""
        return self.others >= max(_FEWEST_OTHERS, _LEAST_SHARE_OF_OTHERS * len(self.cases))

    @property
    def rate(self) -> float:
        return self.failed / len(self.cases)

    def rarity(self, stem: str) -> float:
        """Returns a stem's rarity in the other conversations: 1 if none uses it, and near 0 if all do."""
        return 1 - log(1 + self.stem_counts[stem]) / log(2 + self.others)

    def chance(self, failed: int, others: int) -> float:
        """Returns how likely so many failures are among so many conversations taken at random."""
        return float(binomial_above(failed - 1, failed + others, self.rate))


def _sample(cases: list[Case], most: int, random: np.random.Generator) -> list[Case]:
    if len(cases) <= most:
        return cases
    return [cases[place] for place in random.choice(len(cases), most, replace=False)]


def _stems_in(case: Case) -> set[str]:
    return stems_of(" ".join(phrase_of(line.text) for line in case.lines if line.role != JUDGE))


def _topic_rates(stems: list[set[str]], failed: int, random: np.random.Generator) -> NDArray[np.float64]:
    """A few dimensions hold a conversation's topic, and little of any one sentence."""
    count = len(stems)
    used = Counter(stem for row in stems for stem in row)
    if count < _FEWEST_FOR_TOPICS or sum(n >= 3 for n in used.values()) <= _TOPIC_DIMENSIONS:
        return np.zeros(count)
    words = tf_idf(stems, fewest_documents=3)
    reference = random.permutation(count)[:_TOPIC_SAMPLE]
    axes = main_axes(words[reference], _TOPIC_DIMENSIONS)
    topics = unit_rows(words @ axes.T).astype(np.float32)
    neighbours = max(_FEWEST_NEIGHBOURS, len(reference) // 50)
    rates = []
    for rows in np.array_split(np.arange(count), count // 1000 + 1):
        likeness = topics[rows] @ topics[reference].T
        likeness[rows[:, None] == reference] = -1
        nearest = np.argpartition(-likeness, neighbours, axis=1)[:, :neighbours]
        rates.append((reference[nearest] < failed).mean(axis=1))
    return np.concatenate(rates)

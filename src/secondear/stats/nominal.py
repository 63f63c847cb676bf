"""Agreement between answers that have no order, corrected for chance."""

import numpy as np

from secondear.stats.arrays import TIE, Floats, Indexes, ratio, summing


def tallies(item: Indexes, category: Indexes, items: int, categories: int) -> Floats:
    """How many answers each item got in each category."""
    counts = np.bincount(item * categories + category, minlength=items * categories)
    return counts.reshape(items, categories).astype(float)


def _beyond_chance(seen: Floats, chance: Floats) -> Floats:
    return ratio(seen - chance, np.where(1 - chance > TIE, 1 - chance, 0))


class CohenKappa:
    """Cohen's kappa (1960) over all pairs of an item's answers, one from each of two `tallies`."""

    def __init__(self, first: Floats, second: Floats) -> None:
        self._first = (first * second.sum(axis=1, keepdims=True)).T
        self._second = (second * first.sum(axis=1, keepdims=True)).T
        self._same = (first * second).sum(axis=1)
        self.cells = first.shape[1]

    def __call__(self, weights: Floats) -> Floats:
        first, second = self._first @ weights, self._second @ weights
        pairs = first.sum(axis=0)
        chance = ratio((first * second).sum(axis=0), pairs**2)
        return _beyond_chance(ratio(self._same @ weights, pairs), chance)[None]


class NominalAlpha:
    """Krippendorff's alpha for nominal answers, from their `tallies`."""

    def __init__(self, counts: Floats) -> None:
        sizes = counts.sum(axis=1)
        self._counts = (counts * (sizes > 1)[:, None]).T
        self._same = (counts * (counts - 1)).sum(axis=1) / np.maximum(sizes - 1, 1)
        self.n = int((sizes > 1).sum())
        self.cells = counts.shape[1]

    def __call__(self, weights: Floats) -> Floats:
        totals = self._counts @ weights
        answers = totals.sum(axis=0)
        chance = ratio((totals * (totals - 1)).sum(axis=0), answers * (answers - 1))
        return _beyond_chance(ratio(self._same @ weights, answers), chance)[None]


class KappaWithOthers:
    """Kappa between a stand-in's answer and the other people's, with each person held out in turn.

    A row is one person on one item: `others` has the others' shares of each category, and `answer` is that
    person's or a judge's. Chance is worked out for each person apart, since pooling people with different
    habits would lower the bar, and from pairs of different items, so that it holds on few items each.
    """

    def __init__(self, item: Indexes, person: Indexes, answer: Indexes, others: Floats, items: int) -> None:
        people = int(person.max(initial=0)) + 1
        categories = others.shape[1]
        self._shape = (people, categories)
        row, category = np.nonzero(others)
        by_category = (people * categories, items)
        self._answers = summing(person * categories + answer, item, by_category)
        self._others = summing(
            person[row] * categories + category, item[row], by_category, others[row, category]
        )
        self._rated = summing(person, item, (people, items))
        self._same = summing(person, item, (people, items), others[np.arange(len(item)), answer])
        self.cells = people * categories

    def __call__(self, weights: Floats) -> Floats:
        rated = self._rated @ weights
        crossed = ((self._answers @ weights) * (self._others @ weights)).reshape(*self._shape, -1).sum(axis=1)
        chances = ratio(crossed - self._same @ weights**2, rated**2 - self._rated @ weights**2)
        is_defined = ~np.isnan(chances)
        total = (rated * is_defined).sum(axis=0)
        seen = ratio(((self._same @ weights) * is_defined).sum(axis=0), total)
        return _beyond_chance(seen, ratio(np.nansum(chances * rated, axis=0), total))[None]

"""The count and the sum of a metric in every cohort, from one pass over the rows."""

from collections.abc import Sequence
from itertools import accumulate, combinations
from math import prod
from typing import TypeAlias

import numpy as np

from secondear.features.cohorts.analysis.attributes import Attribute, Span
from secondear.stats.arrays import Floats, Indexes, Mask

Terms: TypeAlias = tuple[tuple[int, Span], ...]  # each attribute's place, with its levels
MOST_CELLS = 200_000  # of one combination of attributes
_BLOCK = 1 << 16  # rows that fit in the processor's cache


class Cells:
    """All cohorts of up to `depth` attributes, numbered in one row. The first is that of no attribute."""

    def __init__(self, attributes: Sequence[Attribute], searched: Sequence[int], depth: int) -> None:
        self._attributes = attributes
        every = [places for size in range(depth + 1) for places in combinations(searched, size)]
        self.combinations = [places for places in every if prod(self._shape(places)) <= MOST_CELLS]
        self.left_out = len(every) - len(self.combinations)
        self._starts = [0, *accumulate(prod(self._shape(places)) for places in self.combinations)]

    def tally(self, rows: Mask, values: Floats | None = None) -> Floats:
        """Returns each cohort's count of `rows`, or with `values`, their sum."""
        totals = np.zeros(self._starts[-1])
        chosen = np.flatnonzero(rows)
        for start in range(0, len(chosen), _BLOCK):
            block: Indexes | slice = slice(start, start + _BLOCK)
            if len(chosen) < len(rows):
                block = chosen[block]
            weights = None if values is None else values[block]
            codes = [attribute.codes[block].astype(np.intp) for attribute in self._attributes]
            for places, first, end in zip(self.combinations, self._starts, self._starts[1:], strict=False):
                cell = codes[places[0]] if places else np.zeros(len(chosen[start : start + _BLOCK]), np.intp)
                for place in places[1:]:
                    cell = cell * (self._attributes[place].levels + 2)
                    cell += codes[place]
                totals[first:end] += np.bincount(cell, weights, end - first)
        return totals

    def around(self, tallied: Floats) -> Floats:
        """Returns, for each cohort, the tally of all rows that have a value for its attributes."""
        parts = []
        for places, part in zip(self.combinations, np.split(tallied, self._starts[1:-1]), strict=True):
            stated = part.reshape(self._shape(places))[(slice(1, None),) * len(places)]
            parts.append(np.full(len(part), stated.sum()))
        return np.concatenate(parts)

    def usable(self, without: str) -> Mask:
        """Marks the cohorts that have no missing or rare value, and do not use the attribute `without`."""
        parts = []
        for places in self.combinations:
            part = np.zeros(self._shape(places), bool)
            part[(slice(1, -1),) * len(places)] = all(
                self._attributes[place].name != without for place in places
            )
            parts.append(part.ravel())
        return np.concatenate(parts)

    def terms(self, cell: int) -> Terms:
        index = int(np.searchsorted(self._starts, cell, "right")) - 1
        places = self.combinations[index]
        levels = np.unravel_index(cell - self._starts[index], self._shape(places)) if places else ()
        return tuple((place, (int(level), int(level))) for place, level in zip(places, levels, strict=True))

    def _shape(self, places: Sequence[int]) -> list[int]:
        return [self._attributes[place].levels + 2 for place in places]

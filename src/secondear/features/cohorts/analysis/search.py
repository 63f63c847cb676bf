"""The cohorts that differ on one metric: the strongest first, then what is left without its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from secondear.features.cohorts.analysis.attributes import LEAST_SIZE
from secondear.features.cohorts.analysis.cells import Cells, Terms
from secondear.features.cohorts.analysis.columns import CohortColumns
from secondear.records.score import Metric
from secondear.stats import contrasts
from secondear.stats.arrays import Floats, Indexes, Mask

_FIRST_LEVEL = 0.05
_FURTHER_LEVEL = 0.01
_LEAST_RATIO = 1.25
_LEAST_SPREADS = 0.2
_MOST_FINDINGS = 10
_MOST_TRIED = 200
_TRIMMED_PERCENT = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Search:
    columns: CohortColumns
    cells: Cells
    metric: Metric
    values: Floats  # NaN where there is none
    baseline: Mask | None  # else each cohort is compared with the rest

    @cached_property
    def known(self) -> Mask:
        return np.isfinite(self.values)

    @cached_property
    def is_rate(self) -> bool:
        return bool(((self.values == 0) | (self.values == 1) | ~self.known).all())

    @cached_property
    def tested(self) -> int:
        return int(self._testable(self._tables).sum())

    def cohorts(self, tested: int) -> Iterator[Terms]:
        """Yields the cohorts that differ, strongest first. `tested` counts the cohorts of every metric."""
        rows = self.known
        tables = self._tables
        level = _FIRST_LEVEL
        if not self.tested:
            return
        for _ in range(_MOST_FINDINGS):
            needed = log(tested / level)
            if (terms := self._strongest(tables, rows, needed)) is None:
                return
            terms = self._widest(terms, rows, needed)
            # The rest can look good or bad merely because a stronger cohort was among them.
            is_same_way = self._gap(terms, rows) * self._gap(terms, self.known) > 0
            if is_same_way and self.evidence(terms, self.known) >= log(tested / _FIRST_LEVEL):
                yield terms
            taken = rows & self.mask(terms)
            rows = rows & ~taken
            tables = tables - self._tally(taken)
            level = _FURTHER_LEVEL

    def is_large(self, mean: Floats | float, other_mean: Floats | float) -> Mask:
        """Tells whether a difference is large enough to matter. On a million rows, any is significant."""
        low = np.minimum(mean, other_mean)
        high = np.maximum(mean, other_mean)
        return np.asarray(
            (high - low >= _LEAST_SPREADS * np.sqrt(self._variance))
            | ((low >= 0) & (high > _LEAST_RATIO * low))
        )

    def mask(self, terms: Terms) -> Mask:
        members = np.ones(len(self.values), bool)
        for place, span in terms:
            members &= self.columns.attributes[place].mask(span)
        return members

    def sides(self, terms: Terms, rows: Mask) -> tuple[Mask, Mask]:
        """Returns the cohort's rows, and the rows that it is compared with."""
        cohort = self.mask(terms)
        if self.baseline is None:
            others = rows & ~cohort
            for place, _ in terms:  # a conversation that lacks the attribute may well belong to the cohort
                others &= self.columns.attributes[place].codes != 0
            return rows & cohort, others
        return rows & cohort & ~self.baseline, rows & cohort & self.baseline

    def clusterings(self, terms: Terms, rows: Mask) -> list[Indexes]:
        """Returns the groupings of `rows` that are not independent.

        One that the cohort names is left out: a cohort of one task says nothing about tasks at large.
        """
        named = {self.columns.attributes[place].name for place, _ in terms}
        return [units[rows] for name, units in self.columns.units.items() if name not in named]

    def evidence(self, terms: Terms, rows: Mask) -> float:
        return self._between(*self.sides(terms, rows), terms)

    def _between(self, cohort: Mask, other: Mask, terms: Terms) -> float:
        n = int(np.count_nonzero(cohort))
        other_n = int(np.count_nonzero(other))
        if not (n and other_n):
            return 0.0
        if self.is_rate:
            hits, other_hits = (int(np.count_nonzero(side & self._nonzero)) for side in (cohort, other))
            evidence = contrasts.exact_evidence(n, hits, other_n, other_hits)
        else:
            evidence = contrasts.permutation_evidence(self._trimmed[cohort], self._trimmed[other])
        rows = cohort | other
        for units in self.clusterings(terms, rows):
            evidence = min(evidence, contrasts.clustered_evidence(self._trimmed[rows], cohort[rows], units))
        return evidence

    def _gap(self, terms: Terms, rows: Mask) -> float:
        return self._apart(*self.sides(terms, rows))

    def _apart(self, cohort: Mask, other: Mask) -> float:
        if not (cohort.any() and other.any()):
            return 0.0
        return float(
            self._trimmed.sum(where=cohort) / cohort.sum() - self._trimmed.sum(where=other) / other.sum()
        )

    def _strongest(self, tables: Floats, rows: Mask, needed: float) -> Terms | None:
        cells = np.flatnonzero(self._testable(tables))
        n, total, other_n, other_total = self._sides_of(tables)[:, cells]
        mean = total / n
        other_mean = other_total / other_n
        is_large = self.is_large(mean, other_mean)
        rough = contrasts.rough_evidence(
            n, total, other_n, other_total, None if self.is_rate else self._variance
        )
        # A cohort and its complement tie. The worse one goes first, and then the one with fewer attributes.
        is_better = (mean > other_mean) == (self.metric.better == "higher")
        hopeful = np.flatnonzero(is_large & (rough > needed / 3))
        order = hopeful[np.lexsort((is_better[hopeful], -rough[hopeful].astype(np.float32)))]
        best = None
        most = needed
        for place in order[:_MOST_TRIED]:
            # A rate's rough evidence is near the exact one. Other metrics' may be far too low.
            floor = needed - 5 if self.is_rate else 0
            if rough[place] < (most if best else floor):
                break
            terms = self.cells.terms(int(cells[place]))
            evidence = self.evidence(terms, rows)
            to_beat = most if best is None else most * (1 + 1e-3)
            if evidence > to_beat:
                best = terms
                most = evidence
        return best

    def _widest(self, terms: Terms, rows: Mask, needed: float) -> Terms:
        """Takes in neighbouring ranges, and drops an attribute unless the cohort stands out without it."""
        evidence = self.evidence(terms, rows)
        for index, (place, (first, last)) in enumerate(terms):
            attribute = self.columns.attributes[place]
            before = terms[:index]
            after = terms[index + 1 :]
            if attribute.kind == "plain":
                continue
            for low, high in [(first - 1, last), (first, last + 1), (first - 2, last), (first, last + 2)]:
                wider = (*before, (place, (low, high)), *after)
                is_part = low >= 1 and high <= attribute.levels and high - low + 1 < attribute.levels
                if is_part and self.evidence(wider, rows) > evidence:
                    return self._widest(wider, rows, needed)
        for index, (place, _) in enumerate(terms):
            parent = (*terms[:index], *terms[index + 1 :])
            cohort, others = self.sides(terms, rows & self.mask(parent))
            chances = self.columns.attributes[place].levels * len(self.columns.searched)
            if self.baseline is None:
                stands_out = self._between(cohort, others, terms) >= log(chances / _FURTHER_LEVEL)
            else:
                stands_out = self._changed_more(terms, parent, rows) >= log(chances / _FURTHER_LEVEL)
            if not stands_out and self.evidence(parent, rows) >= needed:
                return self._widest(parent, rows, needed)
        return terms

    def _changed_more(self, terms: Terms, parent: Terms, rows: Mask) -> float:
        """Returns the evidence that the cohort changed more since the baseline than the rest of `parent`."""
        groups = (*self.sides(terms, rows), *self.sides(parent, rows & ~self.mask(terms)))
        if not all(group.any() for group in groups):
            return 0.0
        variance = sum(max(self._trimmed[group].var(), self._variance) / group.sum() for group in groups)
        return float((self._apart(*groups[:2]) - self._apart(*groups[2:])) ** 2 / (2 * variance))

    @cached_property
    def _trimmed(self) -> Floats:
        """The values with their far tails clipped, so that one outlier cannot hide or cause a finding."""
        values = np.where(self.known, self.values, 0)
        if self.is_rate or not values.any():
            return values
        low, high = np.percentile(values[values != 0], (_TRIMMED_PERCENT, 100 - _TRIMMED_PERCENT))
        if (self.values == 0).any():
            low = min(low, 0)
            high = max(high, 0)
        return np.where(self.known, values.clip(low, high), 0)

    @cached_property
    def _nonzero(self) -> Mask:
        return np.asarray(self._trimmed != 0)

    @cached_property
    def _variance(self) -> float:
        return float(self._trimmed[self.known].var()) if self.known.any() else 0.0

    @cached_property
    def _tables(self) -> Floats:
        return self._tally(self.known)

    def _tally(self, rows: Mask) -> Floats:
        """Returns each cohort's counts and sums. With a baseline, the baseline's follow the current ones."""
        parts = [rows] if self.baseline is None else [rows & ~self.baseline, rows & self.baseline]
        tables = []
        for part in parts:
            tables.append(self.cells.tally(part))
            tables.append(self.cells.tally(part & self._nonzero, self._trimmed))
        return np.array(tables)

    def _sides_of(self, tables: Floats) -> Floats:
        if self.baseline is not None:
            return tables
        return np.array([*tables, *(self.cells.around(row) - row for row in tables)])

    def _testable(self, tables: Floats) -> Mask:
        n, _, other_n, _ = self._sides_of(tables)
        return np.asarray(
            self.cells.usable(self.metric.name)
            & (np.minimum(n, other_n) >= LEAST_SIZE)
            & (self._variance > 1e-20)
        )

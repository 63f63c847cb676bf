"""Each metric's cohorts as findings: grouped, measured, and checked for the mix of calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import exp, log

import numpy as np
import polars as pl

from secondear.features.cohorts.analysis.cells import Terms
from secondear.features.cohorts.analysis.findings import Effect, Example, Finding
from secondear.features.cohorts.analysis.importance import OUTCOME, importance
from secondear.features.cohorts.analysis.phrases import clause, cohort_name
from secondear.features.cohorts.analysis.search import Search
from secondear.records.cohort import Cohort
from secondear.stats import contrasts
from secondear.stats.arrays import Mask

_LEVEL = 0.01
_VANISHED = 1 / 3
_EXAMPLES = 3


@dataclass
class _Group:
    terms: Terms
    searches: list[Search] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Explainer:
    searches: Sequence[Search]
    frame: pl.DataFrame
    verdicts: Mapping[str, str]
    baseline: str | None
    tested: int

    def findings(self) -> list[tuple[Finding, Mask]]:
        """Returns each finding with its rows.

        Outcomes come first and expense last, and good news after all the bad. Within each of those, the
        largest excess leads, in standard deviations of its metric.
        """
        ranked = []
        for group in self._groups():
            effects = {search: self._effect(search, group.terms) for search in group.searches}
            effects = {
                search: effect
                for search, effect in effects.items()
                if search.is_large(effect.mean, effect.reference_mean)
                and (effect.difference.low or 0) * (effect.difference.high or 0) > 0
            }
            if not effects:
                continue
            ranks = {
                search: (
                    effect.worse is False,
                    importance(effect.metric),
                    -abs(effect.excess) / search.values[search.known].std(),
                )
                for search, effect in effects.items()
            }
            lead, *others = sorted(effects, key=lambda search: ranks[search])
            finding = self._finding(lead, group.terms, effects[lead], [effects[search] for search in others])
            ranked.append((ranks[lead], finding, lead.mask(group.terms)))
        return [(finding, rows) for _, finding, rows in sorted(ranked, key=lambda entry: entry[0])]

    def _groups(self) -> list[_Group]:
        candidates = [(search, terms) for search in self.searches for terms in search.cohorts(self.tested)]
        groups: list[_Group] = []
        # Outcomes form their groups first, or a cohort that costs more would absorb one that fails more.
        candidates.sort(
            key=lambda pair: (importance(pair[0].metric.name), -pair[0].evidence(pair[1], pair[0].known))
        )
        for search, terms in candidates:
            group = next((earlier for earlier in groups if self._explains(earlier, search, terms)), None)
            if group is None:
                group = _Group(terms)
                groups.append(group)
            if search not in group.searches:
                group.searches.append(search)
        self._add_outcomes(groups)
        return groups

    def _add_outcomes(self, groups: Sequence[_Group]) -> None:
        """Tests the outcomes of each cohort that stands out already, allowing for these few tests only.

        A yes or no gives weaker evidence than a cost does, and would drown among all that was searched.
        """
        outcomes = [
            search for search in self.searches if search.tested and importance(search.metric.name) == OUTCOME
        ]
        for group, search in product(groups, outcomes):
            names = [search.columns.attributes[place].name for place, _ in group.terms]
            if search in group.searches or search.metric.name in names:
                continue
            if search.evidence(group.terms, search.known) >= log(len(groups) * len(outcomes) / _LEVEL):
                group.searches.append(search)

    def _explains(self, group: _Group, search: Search, terms: Terms) -> bool:
        if group.terms == terms:
            return True
        names = [search.columns.attributes[place].name for place, _ in group.terms]
        return (
            search not in group.searches
            and search.metric.name not in names
            and search.evidence(group.terms, search.known) >= log(self.tested / _LEVEL)
            and search.evidence(terms, search.known & ~search.mask(group.terms)) < log(self.tested / _LEVEL)
        )

    def _effect(self, search: Search, terms: Terms) -> Effect:
        cohort, other = search.sides(terms, search.known)
        rows = cohort | other
        better = search.metric.better
        ratio, difference = contrasts.contrast(
            search.values[rows], cohort[rows], search.clusterings(terms, rows), search.is_rate
        )
        mean, reference = (float(search.values[side].mean()) for side in (cohort, other))
        return Effect(
            metric=search.metric.name,
            n=int(cohort.sum()),
            ratio=ratio,
            difference=difference,
            mean=mean,
            reference_mean=reference,
            reference_n=int(other.sum()),
            is_rate=search.is_rate,
            excess=(mean - reference) * int(cohort.sum()),
            q=min(1.0, exp(log(self.tested) - search.evidence(terms, search.known))),
            worse=(mean > reference) == (better == "lower") if better else None,
            verdict=self.verdicts.get(search.metric.name),
        )

    def _finding(self, search: Search, terms: Terms, effect: Effect, related: list[Effect]) -> Finding:
        parts = [(search.columns.attributes[place], span) for place, span in terms]
        cohort = {attribute.name: attribute.label(span) for attribute, span in parts}
        selections = [attribute.selection(span) for attribute, span in parts]
        selection = Cohort(
            where=tuple(condition for part in selections for condition in part.where),
            since=next((part.since for part in selections if part.since), None),
            until=next((part.until for part in selections if part.until), None),
        )
        members, other = search.sides(terms, search.known)
        sign = np.sign(effect.excess)
        return Finding(
            **vars(effect),
            cohort=cohort,
            sentence=f"{cohort_name(cohort)}: {clause(effect, self.baseline)}",
            selection=None if any(attribute.is_derived for attribute, _ in parts) else selection,
            related=related,
            warnings=_mix_warnings(search, terms, effect),
            examples=self._examples(search, members, sign, 0.9),
            reference_examples=self._examples(search, other, sign, 0.5),
        )

    def _examples(self, search: Search, side: Mask, sign: float, quantile: float) -> list[Example]:
        """Picks examples near a quantile: telling ones from the cohort, or typical ones from the rest."""
        rows = np.flatnonzero(side)
        rows = rows[:: len(rows) // 10_000 + 1]
        rows = rows[np.argsort(sign * search.values[rows], kind="stable")]
        end = (
            len(rows) if search.is_rate and quantile > 0.5 else max(_EXAMPLES, int(quantile * len(rows)) + 1)
        )
        listed = self.frame.select(name for name in ("id", "key", "opening") if name in self.frame)
        return [
            (listed.row(row, named=True) if listed.width else {}) | {"value": float(search.values[row])}
            for row in rows[end - _EXAMPLES : end][::-1].tolist()
        ]


def _mix_warnings(search: Search, terms: Terms, effect: Effect) -> list[str]:
    cohort, other = search.sides(terms, search.known)
    rows = cohort | other
    crude = effect.mean - effect.reference_mean
    warnings = []
    inseparable: list[str] = []
    taken = slice(None) if rows.all() else np.flatnonzero(rows)
    values = search.values[taken]
    inside = np.flatnonzero(cohort[taken])
    for place, attribute in enumerate(search.columns.attributes):
        if place in dict(terms) or attribute.name == effect.metric:
            continue
        held = contrasts.held_fixed(values, inside, attribute.codes[taken].astype(np.intp))
        if not held:
            inseparable.append(attribute.name)
            continue
        adjusted, error = held
        if adjusted / crude < _VANISHED and abs(crude - adjusted) > 3 * error:
            change = "reverses" if adjusted / crude < 0 and abs(adjusted) > 2 * error else "vanishes"
            warnings.append(f"The difference {change} once the mix of {attribute.name} is held fixed.")
    if inseparable and search.baseline is None:
        warnings.append(
            f"It cannot be told apart from {' or '.join(inseparable)}, which picks the same conversations."
        )
    return warnings

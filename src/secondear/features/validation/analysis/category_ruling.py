"""The figures and the verdict for a judge's categories, by the same steps as for a scale."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from secondear.features.validation.analysis import ruling
from secondear.features.validation.analysis.evidence import Evidence
from secondear.features.validation.analysis.ruling import LEAST_TO_WARN, TAIL, Ruling
from secondear.records.settings import Validation
from secondear.stats.arrays import Floats, Indexes, codes
from secondear.stats.bootstrap import Draws
from secondear.stats.nominal import CohenKappa, KappaWithOthers, tallies


@dataclass(frozen=True, kw_only=True, eq=False)
class CategoryEvidence(Evidence):
    """Scores and ratings are places in `categories`. Kappa stands where a scale has a rank correlation."""

    categories: list[str]

    @cached_property
    def given(self) -> Indexes:
        return self.panel.value.astype(np.intp)

    @cached_property
    def by_people(self) -> Floats:
        return tallies(self.panel.item, self.given, self.panel.items, len(self.categories))

    @cached_property
    def by_judge(self) -> Floats:
        item = np.flatnonzero(self.judged)
        return tallies(item, self.scores[item].astype(np.intp), self.panel.items, len(self.categories))

    @cached_property
    def against_others(self) -> list[Draws]:
        rows = self.with_panel[self.panel.item]
        item = self.panel.item[rows]
        persons_answers = self.given[rows]
        others = (self.by_people[item] - np.eye(len(self.categories))[persons_answers]) / (
            self.panel.sizes[item, None] - 1
        )
        person = codes(self.panel.person[rows])
        return [
            self.bootstrap(KappaWithOthers(item, person, answers, others, self.panel.items))[0]
            for answers in (self.scores[item].astype(np.intp), persons_answers)
        ]

    @cached_property
    def share_gaps(self) -> list[Draws]:
        """For each category, the judge's share of items minus the people's."""
        gaps = self.by_judge - self.by_people / self.panel.sizes[:, None]
        return [self.mean_of(column, self.judged) for column in gaps.T]

    @property
    def comparison(self) -> str:
        judge, person = (draws.value for draws in self.against_others)
        return (
            f"Its agreement with the other raters beyond chance (kappa) is {judge:z.2f}, "
            f"where a person's is {person:z.2f}."
        )


def rule(evidence: CategoryEvidence, limits: Validation, look: int | None = None) -> Ruling:
    """Returns the first verdict that applies."""
    on_answered_items = (
        ruling.too_few(evidence, limits)
        or _ceiling(evidence, limits)
        or ruling.people_disagree(evidence, limits, "kappa")
        or ruling.worse_than_a_person(evidence, limits, look)
        or _fails_on_single_ratings(evidence)
        or _shares_differ(evidence, limits, look)
        or Ruling("trusted", evidence.comparison, ruling.USE_IT)
    )
    return ruling.with_coverage(on_answered_items, evidence, limits)


def _ceiling(evidence: CategoryEvidence, limits: Validation) -> Ruling | None:
    counts = evidence.by_people[evidence.judged].sum(axis=0)
    share = counts.max() / counts.sum()
    if share < limits.ceiling_share:
        return None
    return Ruling(
        "ceiling",
        f'{share:.0%} of the people\'s answers are "{evidence.categories[counts.argmax()]}", so these items '
        "cannot show whether the judge would notice another category.",
        "Read the plain agreement only. Rate more conversations of the other categories.",
    )


def _fails_on_single_ratings(evidence: CategoryEvidence) -> Ruling | None:
    """The comparison with a person leaves out the items that only one person rated, which may differ."""
    single = evidence.judged & ~evidence.with_panel
    if single.sum() < 2 * LEAST_TO_WARN:
        return None
    [kappa] = evidence.bootstrap(CohenKappa(evidence.by_judge * single[:, None], evidence.by_people))
    bounds = kappa.bounds(TAIL)
    if not bounds or bounds[1] >= evidence.against_others[0].value / 2:
        return None
    reason = f"But on the {single.sum():,} items that only one person rated, its kappa is {kappa.value:z.2f}."
    step = "Have a second person rate those items, and validate again."
    return Ruling("inconclusive", f"{evidence.comparison} {reason}", step)


def _shares_differ(evidence: CategoryEvidence, limits: Validation, look: int | None) -> Ruling | None:
    """A scale's bias can be calibrated away. A judge that favours a category needs other wording."""
    most = limits.most_bias_share
    gaps = zip(evidence.categories, evidence.share_gaps, strict=True)
    for category, gap in sorted(gaps, key=lambda pair: -abs(pair[1].value)):
        low, high = ruling.bounds_to_pass(gap, look) or (-1, 1)
        if -most <= low and high <= most:
            continue
        doubt = Ruling(
            "inconclusive",
            f'{evidence.comparison} But its share of "{category}" is {100 * gap.value:+.0f} points from the '
            f"people's, which is not shown to be within {100 * most:g}.",
            "Rate more items, or describe that category more clearly in the rubric.",
        )
        low, high = gap.bounds(TAIL) or (-1, 1)
        if low > most or high < -most:
            step = "Keep people on this dimension. Another model or a clearer description may do better."
            return replace(doubt, verdict="not_trusted", next_step=step)
        return doubt
    return None

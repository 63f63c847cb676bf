"""A judge's categories against the people's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from secondear.features.validation.analysis.category_questions import CategoryQuestion
from secondear.features.validation.analysis.category_ruling import CategoryEvidence, rule
from secondear.features.validation.analysis.evidence import CORRELATION, NO_ITEMS, NO_PANEL, SHARE
from secondear.features.validation.analysis.findings import Agreement, Confusion, JudgeValidation, Stratum
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import Ruling, at_look, shown_failure
from secondear.features.validation.analysis.validation import NO_JUDGE, Validator, group_warnings, reworded
from secondear.records.estimate import Estimate
from secondear.records.ratings import Scale
from secondear.stats.arrays import Mask
from secondear.stats.bootstrap import Means
from secondear.stats.nominal import CohenKappa, NominalAlpha

_UNORDERED = Estimate(reason="categories have no order")
_ALL_ALIKE = "too few answers differ"


def category_result(validator: Validator, question: CategoryQuestion) -> JudgeValidation:
    limits = validator.limits
    evidence = _evidence(question, validator.resampling, np.ones(len(question.places), bool))
    look = validator.look_of(question, question.judge, question.dimension, evidence)
    if question.judge is None:
        ruling = NO_JUDGE
    elif question.reworded and evidence.n_panel_items < limits.least_items:
        ruling = reworded(question.reworded, question.dimension, question.human_dimension)
    else:
        ruling = at_look(rule(evidence, limits, look), look)
    trusted = ruling.verdict == "trusted"
    groups = list(_strata(validator, question, look, trusted))
    figures: dict[str, Any] = vars(_agreement(evidence, ruling))
    is_judged = evidence.judged[evidence.panel.item]
    item = evidence.panel.item[is_judged]
    same = evidence.given[is_judged] == evidence.scores[item]
    [agreement] = evidence.bootstrap(Means(item, same.astype(float), evidence.panel.items))
    [kappa] = evidence.bootstrap(CohenKappa(evidence.by_judge, evidence.by_people))
    n = evidence.n_items
    alpha_judge = Estimate(reason=NO_ITEMS)
    if n:
        alpha_judge = _alpha(evidence, NominalAlpha(evidence.by_people + evidence.by_judge))
    warnings = group_warnings(groups) if trusted else []
    return JudgeValidation(
        **figures,
        answer="category",
        judge=question.judge,
        dimension=question.dimension,
        human_dimension=question.human_dimension,
        fingerprint=validator.ratings.fingerprints.get((question.judge or "", question.dimension)),
        look=look or 1,
        scale=None,
        languages=validator.languages(question.places, evidence, groups),
        spearman_human_pairwise=_UNORDERED,
        alpha_humans=_alpha(evidence, NominalAlpha(evidence.by_people)),
        alpha_judge=alpha_judge,
        kappa=kappa.estimate(n, CORRELATION, _ALL_ALIKE if n else NO_ITEMS),
        weighted_kappa=_UNORDERED,
        gwet_ac2=_UNORDERED,
        exact_agreement=agreement.estimate(n, SHARE, NO_ITEMS),
        within_one_constant=_UNORDERED,
        within_one_person=_UNORDERED,
        alt_test=None,
        strata=groups,
        warnings=[*warnings, *_unmatched(evidence)],
        disagreements=[],
        grid=None,
        confusion=Confusion(
            categories=question.categories,
            counts=(evidence.by_people.T @ evidence.by_judge).astype(int).tolist(),
        ),
    )


def _evidence(question: CategoryQuestion, resampling: Resampling, items: Mask) -> CategoryEvidence:
    answers = question.scores[items]
    return CategoryEvidence(
        panel=question.panel.of(items),
        scale=Scale(0, len(question.categories)),
        scores=answers,
        held_out=answers,
        asked=question.asked[items],
        same_scale=False,  # so that no figure takes a category's place for a score
        bootstrap=resampling.over(question.places[items]),
        categories=question.categories,
    )


def _strata(
    validator: Validator, question: CategoryQuestion, look: int | None, unasked: bool
) -> Iterator[Stratum]:
    for name, value, members in validator.groups(question.places, question.asked, unasked):
        evidence = _evidence(question, validator.resampling.lighter(), members)
        agreement = _agreement(evidence, rule(evidence, validator.limits, look))
        failure = shown_failure(evidence, validator.limits)
        yield Stratum(**vars(agreement), attribute=name, value=value, failure=failure)


def _agreement(evidence: CategoryEvidence, ruling: Ruling) -> Agreement:
    n = evidence.n_panel_items
    why_not = _ALL_ALIKE if n else NO_PANEL
    judge, person = (draws.estimate(n, CORRELATION, why_not) for draws in evidence.against_others)
    return Agreement(
        **vars(ruling),
        finding=ruling.verdict,
        n_items=evidence.n_items,
        n_panel_items=n,
        coverage=evidence.coverage,
        spearman_judge_mean=_UNORDERED,
        spearman_judge_others=_UNORDERED,
        spearman_person_others=_UNORDERED,
        spearman_gap=_UNORDERED,
        within_one=_UNORDERED,
        bias=_UNORDERED,
        sensitivity=_UNORDERED,
        specificity=_UNORDERED,
        kappa_judge_others=judge,
        kappa_person_others=person,
        kappa_gap=evidence.gap.estimate(n, (-2, 2), why_not),
    )


def _alpha(evidence: CategoryEvidence, alpha: NominalAlpha) -> Estimate:
    estimate = evidence.bootstrap(alpha)[0].estimate(alpha.n, CORRELATION, _ALL_ALIKE)
    return estimate if alpha.n else replace(estimate, reason="no item has two ratings")


def _unmatched(evidence: CategoryEvidence) -> Iterator[str]:
    """Names the categories that only one side used: a blind spot, or another spelling."""
    people = evidence.by_people[evidence.judged].sum(axis=0)
    for category, rated, judged in zip(
        evidence.categories, people, evidence.by_judge.sum(axis=0), strict=True
    ):
        if rated and not judged:
            yield f'The judge never answered "{category}", which is {rated:,.0f} of the people\'s answers.'
        elif judged and not rated:
            yield f'No person answered "{category}", which is {judged:,.0f} of the judge\'s answers.'

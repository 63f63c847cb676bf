"""Every judge against the people, on every question."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from secondear.features.validation.analysis import context, strata
from secondear.features.validation.analysis.category_questions import CategoryQuestion
from secondear.features.validation.analysis.evidence import NO_ITEMS, NO_SPREAD, SHARE, Evidence
from secondear.features.validation.analysis.findings import (
    Agreement,
    Comparison,
    JudgeValidation,
    Stratum,
    ValidationResult,
)
from secondear.features.validation.analysis.people import PeopleFigures, people_figures, raters
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import Ruling, at_look, rule, shown_failure
from secondear.records.estimate import Estimate
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.ratings import Ratings
from secondear.records.settings import Validation
from secondear.stats.alt_test import alt_test
from secondear.stats.arrays import Indexes, Mask

_LEAST_FOR_A_LANGUAGE = 10
_DIFFERENCE = (-2.0, 2.0)
NO_JUDGE = Ruling(
    "insufficient",
    "No score is a judge's, so only the people were compared.",
    'Name the judge with --judge NAME, or add a "kind" column that says "judge".',
)


@dataclass(frozen=True, kw_only=True)
class Validator:
    ratings: Ratings
    limits: Validation
    resampling: Resampling
    # It is given the judge and its dimension, and returns None where looks are not counted.
    look_of: Callable[[Question | CategoryQuestion, str | None, str, Evidence], int | None]
    by: Sequence[str] = ()

    def validate(self, questions: Sequence[Question], on_progress: OnProgress = quietly) -> ValidationResult:
        validation = ValidationResult(
            results=[],
            raters=[],
            comparisons=[],
            warnings=[],
            resamples=self.resampling.resamples,
            gap_margin=self.limits.gap_margin,
            most_bias_share=self.limits.most_bias_share,
        )
        for done, question in enumerate(questions):
            on_progress(Progress("Validating", done, len(questions)))
            people = people_figures(question, self.resampling.over(question.places))
            validation.results.extend(self._result(question, judged, people) for judged in question.judges)
            validation.raters.extend(raters(question, self.resampling.lighter().over(question.places)))
            validation.comparisons.extend(
                self._compared(question, *pair) for pair in combinations(question.judges, 2)
            )
        validation.results.sort(key=lambda result: (result.judge or "", result.dimension))
        return validation

    def _result(self, question: Question, judged: JudgeAnswers, people: PeopleFigures) -> JudgeValidation:
        evidence = self.resampling.evidence(question, judged)
        look = self.look_of(question, judged.judge, judged.dimension, evidence)
        ruling = self._without_scores(question, judged, evidence) or rule(evidence, self.limits, look)
        ruling = at_look(ruling, look)
        trusted = ruling.verdict == "trusted"
        groups = list(self._strata(question, judged, evidence, look, unasked=trusted))
        figures: dict[str, Any] = vars(_agreement(evidence, ruling)) | context.pair_agreement(evidence)
        return JudgeValidation(
            **figures,
            judge=judged.judge,
            dimension=judged.dimension,
            human_dimension=question.dimension,
            fingerprint=judged.fingerprint,
            look=look or 1,
            scale=question.scale,
            languages=self.languages(question.places, evidence, groups),
            spearman_human_pairwise=people.pairwise,
            alpha_humans=people.alpha,
            alpha_judge=context.alpha_with_judge(evidence),
            within_one_constant=context.within_one_constant(evidence),
            within_one_person=context.within_one_person(evidence),
            alt_test=alt_test(question.panel, evidence.held_out, self.limits.alt_epsilon)
            if judged.same_scale
            else None,
            strata=groups,
            warnings=group_warnings(groups) if trusted else [],
            disagreements=context.disagreements(evidence, question, judged, self.ratings.ids),
            grid=context.grid(evidence, judged),
        )

    def _without_scores(self, question: Question, judged: JudgeAnswers, evidence: Evidence) -> Ruling | None:
        """Returns a ruling if evidence is lacking for a reason that more ratings would not fix."""
        if judged.judge is None:
            return NO_JUDGE
        if question.reworded and evidence.n_panel_items < self.limits.least_items:
            return reworded(question.reworded, judged.dimension, question.dimension)
        scored = np.flatnonzero(~np.isnan(judged.scores))
        if not evidence.n_items and len(scored) and len(question.places):
            judged_id = self.ratings.ids[int(scored[0])]
            rated_id = self.ratings.ids[int(question.places[0])]
            reason = (
                f'No item has both: the judge scored items such as "{judged_id}", and people "{rated_id}".'
            )
            return Ruling("insufficient", reason, "Have the judge score the rated items, under the same ids.")
        return None

    def _strata(
        self, question: Question, judged: JudgeAnswers, whole: Evidence, look: int | None, unasked: bool
    ) -> Iterator[Stratum]:
        for name, value, members in self.groups(question.places, whole.asked, unasked):
            evidence = self.resampling.lighter().evidence(question, judged, members)
            agreement = _agreement(evidence, rule(evidence, self.limits, look))
            failure = shown_failure(evidence, self.limits)
            yield Stratum(**vars(agreement), attribute=name, value=value, failure=failure)

    def groups(self, places: Indexes, put_to_judge: Mask, unasked: bool) -> Iterator[tuple[str, str, Mask]]:
        """Yields each group's attribute, value and members."""
        asked = [self.ratings.attribute(name, "--by") for name in self.by]
        columns = {values.name: values.gather(places) for values in asked}
        if unasked:
            known = {name: values.gather(places) for name, values in self.ratings.attributes.items()}
            columns |= {name: known[name] for name in strata.worth_checking(known)}
        for name, values in columns.items():
            for value, members in strata.groups(values):
                if (members & put_to_judge).any():
                    yield name, value, members & put_to_judge

    def languages(
        self, places: Indexes, evidence: Evidence, groups: Sequence[Stratum]
    ) -> tuple[str, ...] | None:
        if "language" not in self.ratings.attributes:
            return None
        stated = self.ratings.attributes["language"].gather(places[evidence.with_panel]).drop_nulls()
        failing = pl.Series(
            [group.value for group in groups if group.attribute == "language" and group.failure],
            dtype=pl.String,
        )
        counts = strata.languages_of(stated).alias("language").value_counts().rows()
        enough = {language for language, count in counts if count >= _LEAST_FOR_A_LANGUAGE}
        return tuple(sorted(enough - set(strata.languages_of(failing)))) if len(stated) else None

    def _compared(self, question: Question, first: JudgeAnswers, second: JudgeAnswers) -> Comparison:
        both = ~np.isnan((first.scores + second.scores)[question.places])
        of_first, of_second = (
            self.resampling.lighter().evidence(question, judged, both) for judged in (first, second)
        )
        n = of_first.n_items
        names = (first.judge or "", second.judge or "")
        rank = (of_first.rank - of_second.rank).estimate(n, _DIFFERENCE, NO_SPREAD if n else NO_ITEMS)
        near = replace(of_first, same_scale=of_first.same_scale and of_second.same_scale)
        return Comparison(
            dimension=question.dimension,
            judges=names,
            n_items=n,
            spearman_judge_mean=rank,
            spearman_gap=of_first.panel_estimate(of_first.gap - of_second.gap, _DIFFERENCE),
            within_one=near.level_estimate(of_first.within_one - of_second.within_one, (-1, 1)),
            better=_better(rank, names),
        )


def group_warnings(groups: Sequence[Stratum]) -> list[str]:
    return [
        f"Trusted overall, but it fails where {group.attribute} is {group.value} "
        f"(n = {group.coverage.n}). {group.failure} Keep people on those."
        for group in groups
        if group.failure
    ]


def reworded(ratings: int, dimension: str, human_dimension: str) -> Ruling:
    reason = f"This dimension's wording has changed since people gave {ratings:,} ratings."
    step = f"Rate it again; or if it means the same, pass --match {dimension}={human_dimension}."
    return Ruling("insufficient", reason, step)


def _agreement(evidence: Evidence, ruling: Ruling) -> Agreement:
    judge, person = map(evidence.panel_estimate, evidence.against_others)
    return Agreement(
        **vars(ruling),
        finding=ruling.verdict,
        n_items=evidence.n_items,
        n_panel_items=evidence.n_panel_items,
        coverage=evidence.coverage,
        spearman_judge_mean=evidence.rank_estimate(),
        spearman_judge_others=judge,
        spearman_person_others=person,
        spearman_gap=evidence.panel_estimate(evidence.gap, _DIFFERENCE),
        within_one=evidence.level_estimate(evidence.within_one, SHARE),
        bias=evidence.level_estimate(evidence.bias, (-evidence.scale.range, evidence.scale.range)),
        sensitivity=evidence.recall(1),
        specificity=evidence.recall(-1),
    )


def _better(difference: Estimate, names: tuple[str, str]) -> str | None:
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return None
    return names[1] if difference.high < 0 else names[0]

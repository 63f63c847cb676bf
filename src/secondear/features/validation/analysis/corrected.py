"""Averages over all judged items, with the judge's bias removed by the items that people rated too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import polars as pl

from secondear.features.validation.analysis.evidence import NO_ITEMS, OTHER_SCALE
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.features.validation.analysis.strata import groups
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.ratings import PROBABILITY, Design, Ratings, Scale
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.view import View
from secondear.stats import intervals
from secondear.stats.arrays import Floats, Mask
from secondear.stats.ppi import LEAST_RATINGS, RatedSample

_FLAGS = ("flagged", "needs_review")
_TRUTHS = ["true", "yes", "y", "1", "x", "flagged"]
_UNLIKE_RANDOM = 3.5  # standard errors


@dataclass(frozen=True, kw_only=True)
class Corrected:
    judge: str
    dimension: str
    human_dimension: str
    group: dict[str, str]  # empty for all items
    scale: Scale
    n_judged: int
    n_rated: int
    corrected: Estimate
    humans_only: Estimate
    judge_only: Estimate
    worth_ratings: int | None = None  # further rated items that people alone would need for this interval
    precision: float  # the wanted half-width
    more_ratings: int | None = None  # to reach it; None if rating every judged item would not
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class EstimateResult(Result):
    VIEW: ClassVar[View] = View("validation", "estimate.html", "views.wording")

    results: list[Corrected]
    warnings: list[str]
    rows: RowCounts = field(default_factory=RowCounts)


def corrected_means(
    questions: Sequence[Question], ratings: Ratings, by: Sequence[str], precision: float | None
) -> Iterator[Corrected]:
    subsets: list[tuple[dict[str, str], Mask]] = [({}, np.ones(len(ratings.ids), bool))]
    for values in (ratings.attribute(name, "--by") for name in by):
        subsets += [({values.name: value}, members) for value, members in groups(values)]
    for question in questions:
        rated = _people_means(question, ratings)
        half_width = precision or question.scale.range / (20 if question.scale.pass_fail else 40)
        for judged in question.judges:
            for group, members in subsets:
                items = members & ~np.isnan(judged.scores)
                if not items.any():
                    continue
                chances, warnings = _by_design(ratings, ratings.designs.get(question.dimension), items, rated)
                result = _corrected(question, judged, items, rated, chances, half_width)
                if missed := int((members & ~items & ~np.isnan(rated)).sum()):
                    warnings.append(
                        f"{missed:,} rated items have no score from this judge, and are left out."
                    )
                yield replace(result, group=group, warnings=(*warnings, *result.warnings))


def drawn_at_random(ratings: Ratings, question: Question, judged: JudgeAnswers) -> Mask:
    """Returns the items whose ratings may correct this judge."""
    items = ~np.isnan(judged.scores)
    rated = _people_means(question, ratings)
    chances, _ = _by_design(ratings, ratings.designs.get(question.dimension), items, rated)
    return items & ~np.isnan(rated + chances)


def _people_means(question: Question, ratings: Ratings) -> Floats:
    means = np.full(len(ratings.ids), np.nan)
    means[question.places] = question.panel.means
    return means


def _corrected(
    question: Question, judged: JudgeAnswers, items: Mask, rated: Floats, chances: Floats, half_width: float
) -> Corrected:
    scale = question.scale
    used = items & ~np.isnan(rated + chances)
    n = int(used.sum())
    scores = judged.scores[items]
    too_few = Estimate(
        reason=f"needs {LEAST_RATINGS} items rated at random" if n else f"{NO_ITEMS} drawn at random"
    )
    judge_only = (
        intervals.share(scores - scale.low)
        if scale.pass_fail and not scale.low
        else intervals.mean(scores, *scale.ends)
    )
    uncorrected = Corrected(
        judge=judged.judge or "",
        dimension=judged.dimension,
        human_dimension=question.dimension,
        group={},
        scale=scale,
        n_judged=len(scores),
        n_rated=n,
        corrected=too_few,
        humans_only=too_few,
        judge_only=judge_only if judged.same_scale else Estimate(reason=OTHER_SCALE),
        precision=half_width,
    )
    if n < LEAST_RATINGS:
        return uncorrected
    sample = RatedSample(
        ratings=rated[used],
        predictions=judged.raw[used],
        probabilities=chances[used],
        all_predictions=judged.raw[items],
        ends=scale.ends,
        is_rate=scale.pass_fail,
    )
    slope = sample.best_slope(same_scale=judged.scale.ends == scale.ends)
    needed = sample.rated_for(slope, half_width)
    warnings = []
    if sample.strangeness() > _UNLIKE_RANDOM:
        warnings.append(
            "The rated items do not look like a random sample: the judge scores them differently from the "
            f'rest. If they were picked, mark them in a "flagged" column, or give an "{PROBABILITY}".'
        )
    return replace(
        uncorrected,
        corrected=sample.mean(slope),
        humans_only=sample.mean(0),
        worth_ratings=max(0, round(n * (sample.variance(0) / sample.variance(slope) - 1))),
        more_ratings=None if needed is None else needed - n,
        warnings=tuple(warnings),
    )


def _by_design(
    ratings: Ratings, design: Design | None, items: Mask, rated: Floats
) -> tuple[Floats, list[str]]:
    """Returns each item's chance of being rated, from the rounds' design if there is one, and warnings."""
    if design is None:
        return _chances(ratings, items, rated)
    drawable = design.chances > 0
    if drawable.any():
        chances = np.where(design.in_rounds & drawable, design.chances, np.nan)
        warnings = []
        if design.unbegun:
            warnings.append(
                f"The raters of {design.unbegun:,} drawn items have not begun, so these averages miss "
                "their kind."
            )
        if beyond := int((items & ~drawable & ~design.in_rounds).sum()):
            warnings.append(
                f"{beyond:,} judged conversations were beyond every round's draw, so the judge's bias is "
                "only assumed to be the same there. A new round would cover them."
            )
    else:
        chances, warnings = _chances(ratings, items, np.where(design.in_rounds, np.nan, rated))
        chances = np.where(design.in_rounds, np.nan, chances)
    if picked := int((items & ~np.isnan(rated) & np.isnan(chances)).sum()):
        warnings.append(f"{picked:,} rated items were not drawn at random by a round, and are left out.")
    return chances, warnings


def _chances(ratings: Ratings, items: Mask, rated: Floats) -> tuple[Floats, list[str]]:
    """Returns each item's chance of being rated (NaN if it was not drawn at random), and warnings."""
    is_rated = items & ~np.isnan(rated)
    if PROBABILITY in ratings.attributes and ratings.attributes[PROBABILITY].filter(is_rated).count():
        stated = ratings.attributes[PROBABILITY]
        chances = stated.cast(pl.Float64, strict=False).to_numpy()
        is_wrong = is_rated & stated.is_not_null().to_numpy() & ~((chances >= 0) & (chances <= 1))
        if is_wrong.any():
            place = int(is_wrong.argmax())
            raise InputError(
                f'{ratings.ids[place]} has the {PROBABILITY} "{stated[place]}"; give it one from 0 to 1'
            )
        picked = int((is_rated & ~(chances > 0)).sum())
        note = f"{picked:,} rated items were not drawn at random, and are left out."
        return np.where(chances > 0, chances, np.nan), [note] if picked else []
    flagged = np.zeros(len(items), bool)
    for name in set(_FLAGS) & set(ratings.attributes):
        flagged |= ratings.attributes[name].str.to_lowercase().is_in(_TRUTHS).fill_null(False).to_numpy()
    if not (is_rated & flagged).any() or not (items & ~flagged).any():
        return np.ones(len(items)), []
    if not (is_rated & ~flagged).any():
        return np.full(len(items), np.nan), ["Only flagged items were rated. Rate a random sample too."]
    shares = [is_rated[items & side].mean() for side in (flagged, ~flagged)]
    note = (
        f"{shares[0]:.0%} of flagged items were rated and {shares[1]:.0%} of the rest, so each is weighted."
    )
    return np.where(flagged, shares[0], shares[1]), [note] if shares[0] > 1.5 * shares[1] else []

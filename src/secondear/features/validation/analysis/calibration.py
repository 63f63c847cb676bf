"""Fitting a judge's scale to the people's, and measuring the gain on items that the fit never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from secondear.features.validation.analysis.evidence import SHARE, Evidence
from secondear.features.validation.analysis.questions import JudgeAnswers, Question, calibrated
from secondear.features.validation.analysis.resampling import Resampling
from secondear.records.calibration import Calibration, Curve, DimensionMap
from secondear.records.estimate import Estimate
from secondear.records.ratings import Ratings
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.score import Metric
from secondear.stats.arrays import Indexes
from secondear.stats.bootstrap import Draws
from secondear.stats.monotone import rising_curve

_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class Gain:
    before: Estimate
    after: Estimate  # each item is mapped by a curve that was fitted without it
    change: Estimate


@dataclass(frozen=True, kw_only=True)
class Calibrated:
    judge: str
    dimension: str
    human_dimension: str
    n_items: int
    points: list[tuple[float, float]]  # a judge's score, and what it becomes
    bias: Gain
    mean_absolute_error: Gain
    within_one: Gain


@dataclass(frozen=True, kw_only=True)
class CalibrationResult(Result):
    results: list[Calibrated]
    judges: list[dict[str, str]]  # each new judge's name and fingerprint
    warnings: list[str]
    rows: RowCounts = field(default_factory=RowCounts)
    stored: bool = False


def fit(
    questions: Sequence[Question], ratings: Ratings, resampling: Resampling, least_items: int
) -> tuple[list[Calibration], list[str]]:
    """Returns a calibration for each judge, and notes on the dimensions that could not be calibrated."""
    maps: dict[tuple[str, str], dict[str, DimensionMap]] = {}
    notes = []
    for question in questions:
        for judged in question.judges:
            if not judged.judge:
                continue
            items = np.flatnonzero(~np.isnan(judged.raw[question.places]))
            cluster = resampling.over(question.places[items]).cluster_of_item
            if len(items) < least_items or cluster.max() < 1:
                notes.append(
                    f"{judged.judge} was not calibrated on {judged.dimension}: "
                    f"that needs {least_items} rated "
                    f"items from more than one group, and it has {len(items)}."
                )
                continue
            folds = np.random.default_rng(resampling.seed).permutation(cluster.max() + 1)[cluster] % _FOLDS
            keys = ratings.keys.gather(question.places[items])
            key = (judged.judge, judged.fingerprint or judged.judge)
            maps.setdefault(key, {})[judged.dimension] = DimensionMap(
                human_dimension=question.dimension,
                metric=Metric(
                    name=judged.dimension, low=question.scale.low, high=question.scale.high, better="higher"
                ),
                curve=_curve(question, judged, items),
                fold_of_item=dict(zip(keys, folds.tolist(), strict=True)),
                fold_curves=tuple(
                    _curve(question, judged, items[folds != fold]) for fold in range(folds.max() + 1)
                ),
            )
    calibrations = [
        Calibration(judge=name, base_fingerprint=base, maps=by_dimension)
        for (name, base), by_dimension in maps.items()
    ]
    return calibrations, notes


def gains(
    questions: Sequence[Question],
    calibrations: Sequence[Calibration],
    ratings: Ratings,
    resampling: Resampling,
) -> list[Calibrated]:
    """Compares each judge's errors before and after its calibration."""
    results = []
    for question in questions:
        for judged in question.judges:
            judge_maps = (
                calibration.maps.get(judged.dimension)
                for calibration in calibrations
                if calibration.judge == judged.judge
            )
            if not (mapped := next(filter(None, judge_maps), None)):
                continue
            before = resampling.evidence(question, judged)
            after = resampling.evidence(question, calibrated(judged, mapped, question, ratings.keys))
            reach = question.scale.range
            scale = judged.scale
            shown = np.linspace(*scale.ends, int(scale.range) + 1 if scale.has_few_points else 5)
            errors = [
                evidence.mean_of(np.abs(evidence.errors), evidence.judged) for evidence in (before, after)
            ]
            results.append(
                Calibrated(
                    judge=judged.judge or "",
                    dimension=judged.dimension,
                    human_dimension=question.dimension,
                    n_items=after.n_items,
                    points=list(zip(shown.tolist(), mapped.curve(shown).tolist(), strict=True)),
                    bias=_gain(before, after, [before.bias, after.bias], (-reach, reach)),
                    mean_absolute_error=_gain(before, after, errors, (0, reach)),
                    within_one=_gain(before, after, [before.within_one, after.within_one], SHARE),
                )
            )
    return sorted(results, key=lambda result: (result.judge, result.dimension))


def _curve(question: Question, judged: JudgeAnswers, items: Indexes) -> Curve:
    panel = question.panel
    scores = judged.raw[question.places[items]]
    # More raters make a mean surer, but the item's quirks remain, so the weight is the count's square root.
    weights = np.sqrt(panel.sizes[items])
    knots = rising_curve(scores, panel.means[items], weights, judged.scale.ends, question.scale.ends)
    judge, people = (tuple(values.tolist()) for values in knots)
    return Curve(judge, people, question.scale.ends if question.scale.pass_fail else None)


def _gain(before: Evidence, after: Evidence, draws: Sequence[Draws], ends: tuple[float, float]) -> Gain:
    reach = ends[1] - ends[0]
    return Gain(
        before=before.level_estimate(draws[0], ends),
        after=after.level_estimate(draws[1], ends),
        change=before.level_estimate(draws[1] - draws[0], (-reach, reach)),
    )

"""Figures that decide no verdict, but that a reader wants beside it."""

import numpy as np
import polars as pl

from secondear.features.validation.analysis.evidence import (
    CORRELATION,
    NO_ITEMS,
    NO_PANEL,
    NO_SPREAD,
    OTHER_SCALE,
    SHARE,
    Evidence,
)
from secondear.features.validation.analysis.findings import Disagreement, ScoreGrid
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.records.estimate import Estimate
from secondear.records.ratings import Scale
from secondear.stats.arrays import TIE, Floats, Indexes
from secondear.stats.bootstrap import Means
from secondear.stats.kappa import Kappas
from secondear.stats.ranks import OrdinalAlpha, midranks

_MOST_POINTS = 101
_DISAGREEMENTS = 10
_MOST_SCORES_SHOWN = 30
_BINS = 10


def alpha_with_judge(evidence: Evidence) -> Estimate:
    if not evidence.n_items or not evidence.same_scale:
        return Estimate(reason=OTHER_SCALE if evidence.n_items else NO_ITEMS)
    panel = evidence.panel
    judged = np.flatnonzero(evidence.judged)
    alpha = OrdinalAlpha(np.r_[panel.item, judged], np.r_[panel.value, evidence.scores[judged]], panel.items)
    return evidence.bootstrap(alpha)[0].estimate(alpha.n, CORRELATION, NO_SPREAD)


def pair_agreement(evidence: Evidence) -> dict[str, Estimate]:
    """Measures exact and chance-corrected agreement over all pairs of a judge's score and one rating."""
    panel = evidence.panel
    scale = evidence.scale
    names = ("kappa", "weighted_kappa", "gwet_ac2")
    # A person's own repeats, once averaged, may be no whole point.
    rows = evidence.judged[panel.item] & (panel.value % 1 == 0)
    item = panel.item[rows]
    human_scores = panel.value[rows]
    judge_scores = evidence.scores[item]
    is_whole = (
        (judge_scores % 1 == 0).all()
        and scale.low % 1 == 0
        and 2 * len(item) > evidence.judged[panel.item].sum()
    )
    if not (evidence.n_items and evidence.same_scale and is_whole and scale.range < _MOST_POINTS):
        if not evidence.n_items:
            reason = NO_ITEMS
        elif not evidence.same_scale:
            reason = OTHER_SCALE
        else:
            reason = f"the scores are not whole points on a scale of up to {_MOST_POINTS}"
        return dict.fromkeys((*names, "exact_agreement"), Estimate(reason=reason))
    first, second = ((values - scale.low).astype(np.intp) for values in (judge_scores, human_scores))
    kappas = evidence.bootstrap(Kappas(item, first, second, panel.items, int(scale.range) + 1))
    same = evidence.bootstrap(Means(item, (judge_scores == human_scores).astype(float), panel.items))[0]
    n = len(np.unique(item))
    return {"exact_agreement": same.estimate(n, SHARE, NO_ITEMS)} | {
        name: draws.estimate(n, CORRELATION, NO_SPREAD) for name, draws in zip(names, kappas, strict=True)
    }


def within_one_constant(evidence: Evidence) -> Estimate:
    """Returns the share within one point that a judge would reach by always giving the best answer."""
    scale = evidence.scale
    means = evidence.panel.means
    answers = np.linspace(*scale.ends, int(scale.range) + 1 if scale.has_few_points else _MOST_POINTS)
    best = max(answers, key=lambda answer: evidence.is_near(answer - means[evidence.judged]).sum())
    return evidence.mean_of(evidence.is_near(best - means), evidence.judged).estimate(
        evidence.n_items, SHARE, NO_ITEMS
    )


def within_one_person(evidence: Evidence) -> Estimate:
    panel = evidence.panel
    rows = evidence.with_panel[panel.item]
    near = evidence.is_near((panel.value - panel.others)[rows]).astype(float)
    draws = evidence.bootstrap(Means(panel.item[rows], near, panel.items))[0]
    return draws.estimate(evidence.n_panel_items, SHARE, NO_PANEL)


def disagreements(
    evidence: Evidence, question: Question, judged: JudgeAnswers, ids: pl.Series
) -> list[Disagreement]:
    """Lists the largest disagreements first, measured in points, or in ranks where the scales differ."""
    panel = evidence.panel
    items = np.flatnonzero(evidence.judged)
    sizes = np.abs(
        evidence.errors[items]
        if evidence.same_scale
        else midranks(evidence.scores[items]) - midranks(panel.means[items])
    )
    largest = np.argsort(-sizes, kind="stable")[:_DISAGREEMENTS]
    listed = []
    for item in items[largest[sizes[largest] > TIE]].tolist():
        rows = np.flatnonzero(panel.item == item)[:_MOST_SCORES_SHOWN]
        place = int(question.places[item])
        listed.append(
            Disagreement(
                id=ids[place],
                judge_score=float(evidence.held_out[item]),
                human_mean=float(panel.means[item]),
                human_scores={question.people[panel.person[row]]: float(panel.value[row]) for row in rows},
                judge_reason=judged.reasons.get(place),
            )
        )
    return listed


def grid(evidence: Evidence, judged: JudgeAnswers) -> ScoreGrid:
    panel = evidence.panel
    items = evidence.judged
    scale = evidence.scale
    scores = evidence.scores[items]
    judge_scale = scale if evidence.same_scale else judged.scale
    judge_bins, judge_bin = _binned(
        scores, judge_scale, by_point=evidence.same_scale or not (scores % 1).any()
    )
    human_bins, human_bin = _binned(panel.means[items], scale)
    counts = np.bincount(judge_bin * len(human_bins) + human_bin, minlength=len(judge_bins) * len(human_bins))
    ratings = panel.value[items[panel.item]] if items.any() else panel.value
    return ScoreGrid(
        judge_bins=judge_bins,
        human_bins=human_bins,
        items=counts.reshape(len(judge_bins), -1).tolist(),
        human_ratings=np.bincount(_binned(ratings, scale)[1], minlength=len(human_bins)).tolist(),
    )


def _binned(values: Floats, scale: Scale, by_point: bool = True) -> tuple[list[str], Indexes]:
    if scale.pass_fail or (by_point and 1 < scale.range <= _BINS and scale.range % 1 == 0):
        points = [f"{point:g}" for point in scale.low + np.arange(scale.range + 1)]
        labels = ["fail", "pass"] if scale.pass_fail else points
        return labels, (values - scale.low + 0.5).astype(np.intp)
    starts = np.linspace(*scale.ends, _BINS, endpoint=False)
    return [f"{start:.3g}+" for start in starts], np.searchsorted(starts, values, side="right") - 1

"""Whether a judge still scores the same items as it did."""

from dataclasses import dataclass, replace

import numpy as np

from secondear.features.validation.analysis.evidence import NO_SPREAD
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.features.validation.analysis.resampling import Resampling
from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats
from secondear.stats.bootstrap import Draws

_FALSE_ALARMS = 0.05
_LEAST_SHIFT_SHARE = 0.025  # of the scale's range
_LEAST_RANK_CHANGE = 0.05
_LEAST_ITEMS = 10


@dataclass(frozen=True, kw_only=True)
class Drift:
    judge: str
    dimension: str
    n_items: int
    shift: Estimate  # new score minus old
    rank_change: Estimate  # in the correlation with the people's mean
    moved: bool | None  # None if too few items were scored again to tell


def drift(
    question: Question, judged: JudgeAnswers, fresh: Floats, resampling: Resampling, dimensions: int
) -> Drift:
    """Compares a judge's `fresh` scores with its earlier ones.

    A judge never repeats itself exactly, so a move must be both beyond chance and large enough to matter. The
    chance of a false alarm is shared among all the `dimensions` that are checked.
    """
    both = ~np.isnan((judged.raw + fresh)[question.places])
    old = resampling.evidence(question, replace(judged, scores=judged.raw), both)
    new = replace(old, scores=fresh[question.places[both]])
    shift = old.mean_of(new.scores - old.scores, old.judged)
    rank_change = new.rank - old.rank
    tail = _FALSE_ALARMS / (4 * dimensions)
    n = old.n_items
    reach = judged.scale.range

    def is_real(change: Draws, least: float) -> bool:
        bounds = change.bounds(tail)
        if not bounds:
            return False
        low, high = bounds
        return not low <= 0 <= high and abs(change.value) >= least

    went_flat = np.isnan(new.rank.value) and old.rank.value > 0.5
    moved = (
        is_real(shift, _LEAST_SHIFT_SHARE * reach) or is_real(rank_change, _LEAST_RANK_CHANGE) or went_flat
    )
    return Drift(
        judge=judged.judge or "",
        dimension=judged.dimension,
        n_items=n,
        shift=shift.estimate(n, (-reach, reach), "no item was scored again"),
        rank_change=rank_change.estimate(n, (-2, 2), NO_SPREAD),
        moved=bool(moved) if n >= _LEAST_ITEMS else None,
    )

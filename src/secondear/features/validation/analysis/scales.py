"""Which scale scores are on, where nobody has said."""

import math

import numpy as np

from secondear.records.ratings import Scale
from secondear.records.rubric import Dimension
from secondear.stats.arrays import TIE, Floats, Mask

_USUAL = [
    Scale(*ends)
    for ends in ((0, 1), (1, 5), (0, 2), (0, 3), (0, 4), (0, 5), (1, 7), (1, 10), (0, 10), (0, 100))
]
_SLIPS = 0.02  # of people's ratings may lie off a scale, as typing errors
_JUDGE_SLIPS = 0.1


def on_scale(scores: Floats, scale: Scale) -> Mask:
    return (scores >= scale.low - 1000 * TIE) & (scores <= scale.high + 1000 * TIE)


def point_between(low: float, high: float) -> float:
    """How far two answers on a rubric's scale may differ and still agree."""
    return Scale(low, high, pass_fail=high - low == 1).point


def answer_distance(dimension: Dimension, first: str, second: str) -> float:
    """Returns 0 for the same answer and 1 for another. On a scale, it is the share of the range between."""
    points = dimension.points
    if first in points and second in points:
        return abs(points[first] - points[second]) / (len(points) - 1)
    return float(first != second)


def people_scale(ratings: Floats, stated: Scale | None, of_judge: Scale | None) -> Scale:
    """Returns the stated scale, or else guesses it. `of_judge` is a judge's scale for the same question."""
    if not stated and of_judge and len(ratings) and ratings.min() >= 0:
        # A 0 under a scale that starts at 1 is a code for "no answer".
        given = ratings[ratings != 0] if ratings.max() == of_judge.high > 1 else ratings
        if _holds(of_judge, given, _SLIPS) and given.max() > (of_judge.low + of_judge.high) / 2:
            stated = of_judge
    scale = stated or _likeliest(ratings)
    two_points = scale.range == 1 and np.isin(ratings[on_scale(ratings, scale)], scale.ends).all()
    return Scale(scale.low, scale.high, pass_fail=scale.pass_fail or bool(two_points))


def judge_scale(scores: Floats, stated: Scale | None, of_people: Scale) -> Scale:
    if stated:
        return stated
    likeliest = _likeliest(scores)
    # Scores of 1 to 5 lie within 0 to 100, and chances within 0 to 10, without being on those scales.
    if _holds(of_people, scores, _JUDGE_SLIPS) and likeliest.high * 4 > of_people.high:
        return of_people
    return likeliest


def _likeliest(scores: Floats) -> Scale:
    if not len(scores):
        return _USUAL[1]
    if usual := next((scale for scale in _USUAL if _holds(scale, scores, _SLIPS)), None):
        return usual
    low = math.floor(scores.min())
    return Scale(low, max(low + 1, math.ceil(scores.max())))


def _holds(scale: Scale, scores: Floats, slips: float) -> bool:
    """Tells whether at most the share `slips` of the scores is off the scale. Of 20 or more, one may be."""
    allowed = slips * len(scores)
    if len(scores) >= 20:
        allowed = max(allowed, 1)
    return int((~on_scale(scores, scale)).sum()) <= allowed

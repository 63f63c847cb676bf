"""A judge's scores, mapped onto the people's scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source

CALIBRATED = "+calibrated"  # ends the name of such a judge


@dataclass(frozen=True)
class Curve:
    """Straight lines between knots."""

    judge: tuple[float, ...]
    people: tuple[float, ...]
    two_points: tuple[float, float] | None = None  # on pass/fail, the nearer of these is the answer

    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        mapped: NDArray[np.float64] = np.interp(np.asarray(scores, float), self.judge, self.people).round(9)
        if self.two_points:
            mapped = np.floor(mapped - self.two_points[0] + 0.5) + self.two_points[0]
        return mapped


@dataclass(frozen=True, kw_only=True)
class DimensionMap:
    human_dimension: str
    metric: Metric  # the judge's dimension, on the people's scale
    curve: Curve
    # To judge the map out of sample, each item that shaped it has a curve that was fitted without it.
    fold_of_item: Mapping[str, int]
    fold_curves: tuple[Curve, ...]


@dataclass(frozen=True, kw_only=True)
class Calibration:
    judge: str
    base_fingerprint: str
    maps: Mapping[str, DimensionMap]  # by the judge's dimension

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="judge",
            name=self.judge + CALIBRATED,
            fingerprint=fingerprint(self.base_fingerprint, {name: m.curve for name, m in self.maps.items()}),
            metrics=tuple(mapped.metric for mapped in self.maps.values()),
        )

    def applied_to(self, judgement: Assessment) -> Assessment:
        scores = tuple(self._mapped(score) for score in judgement.scores if score.metric in self.maps)
        served = {name: value for name, value in judgement.details.items() if name == "served_model"}
        return replace(judgement, source=self.source, scores=scores, details=served)

    def _mapped(self, score: Score) -> Score:
        if score.value is None:
            return score
        return replace(score, value=round(float(self.maps[score.metric].curve(score.value)), 3))

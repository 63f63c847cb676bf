"""How rated items are resampled: how often, and in which groups."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from secondear.features.validation.analysis.evidence import Evidence
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.records.errors import InputError
from secondear.records.ratings import Ratings
from secondear.stats.arrays import Mask, codes
from secondear.stats.bootstrap import Bootstrap

# The more ratings, the more normal each figure's error, and the fewer resamples it takes to measure it.
_RESAMPLES_UP_TO = ((10_000, 10_000), (100_000, 2000))
_LEAST_RESAMPLES = 200
_MOST_SIDE_RESAMPLES = 2000
_MOST_WEIGHTS = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class Resampling:
    resamples: int
    seed: int
    cluster: pl.Series | None  # of each item

    @classmethod
    def of(cls, ratings: Ratings, resamples: int | None, seed: int, cluster: str | None) -> "Resampling":
        usual = next(
            (count for most, count in _RESAMPLES_UP_TO if ratings.rows.height <= most), _LEAST_RESAMPLES
        )
        most = min(1_000_000, _MOST_WEIGHTS // len(ratings.ids))
        if resamples is not None and not 100 <= resamples <= most:
            raise InputError(f"--resamples must be from 100 to {most:,} for this many items")
        groups = ratings.attribute(cluster, "--cluster") if cluster else None
        return cls(resamples=resamples or usual, seed=seed, cluster=groups)

    def over(self, places: np.ndarray) -> Bootstrap:
        if self.cluster is None:
            return Bootstrap(np.arange(len(places)), self.resamples, self.seed)
        group = self.cluster.gather(places).rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
        # An item with no value is a cluster by itself.
        clusters = np.where(group > 0, group, -1 - np.arange(len(places)))
        return Bootstrap(codes(clusters), self.resamples, self.seed, self.cluster.name)

    def evidence(self, question: Question, judged: JudgeAnswers, items: Mask | None = None) -> Evidence:
        places = question.places if items is None else question.places[items]
        return Evidence(
            panel=question.panel if items is None else question.panel.of(items),
            scale=question.scale,
            scores=judged.scores[places],
            held_out=judged.held_out[places],
            asked=judged.asked[places],
            same_scale=judged.same_scale,
            bootstrap=self.over(places),
        )

    def lighter(self) -> "Resampling":
        """Returns a copy with fewer resamples, for the many figures that decide no verdict."""
        return replace(self, resamples=min(self.resamples, _MOST_SIDE_RESAMPLES))

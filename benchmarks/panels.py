"""Synthetic raters and judges, whose true agreement is known."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.stats import spearmanr

from secondear.records.ratings import ROW_TYPES, Ratings

_POPULATION = 200_000


@dataclass(frozen=True, kw_only=True)
class World:
    """Everyone sees an item's true quality through noise of their own, and rounds it to the scale."""

    raters: int = 3
    noise: float = 0.5
    judge_noise: float = 0.5
    judge_offset: float = 0.0  # in points
    severity: float = 0.0  # in points, from the mildest rater to the harshest
    centre: float = 3.4
    pass_fail: bool = False

    def draw(self, items: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The people's ratings, raters by items, and the judge's scores."""
        quality = self.centre + random.normal(size=items)
        leanings = np.linspace(-self.severity / 2, self.severity / 2, self.raters)[:, None]
        people = quality + leanings + self.noise * random.normal(size=(self.raters, items))
        judge = quality + self.judge_offset + self.judge_noise * random.normal(size=items)
        return self._on_scale(people), self._on_scale(judge)

    def _on_scale(self, impressions: np.ndarray) -> np.ndarray:
        return (impressions > 3.2).astype(float) if self.pass_fail else impressions.round().clip(1, 5)


@cache
def tuned(world: World, agreement: float, gap: float) -> World:
    """With noise such that two people correlate at `agreement`, and the judge's true gap is `gap`."""

    def pairwise(noise: float) -> float:
        people, _ = replace(world, noise=noise, severity=0).draw(_POPULATION, np.random.default_rng(0))
        return spearmanr(people[0], people[1]).statistic - agreement

    world = replace(world, noise=brentq(pairwise, 0.05, 3, xtol=1e-3))

    def shortfall(judge_noise: float) -> float:
        return (
            gap_of(*replace(world, judge_noise=judge_noise).draw(_POPULATION, np.random.default_rng(0))) - gap
        )

    return replace(world, judge_noise=brentq(shortfall, 0.01, 5, xtol=1e-3))


def gap_of(people: np.ndarray, judge: np.ndarray) -> float:
    others = [np.delete(people, held_out, axis=0).mean(axis=0) for held_out in range(len(people))]
    gaps = [
        spearmanr(judge, rest)[0] - spearmanr(own, rest)[0] for own, rest in zip(people, others, strict=True)
    ]
    return float(np.mean(gaps))


def sheet(people: np.ndarray, judge: np.ndarray, dimension: str = "quality") -> pl.DataFrame:
    """In the long layout. NaN stands for no rating."""
    names, items = [*(f"rater{number}" for number in range(len(people))), "judge"], len(judge)
    rows = {
        "item": np.tile(np.arange(items), len(names)),
        "rater": pl.Series(names).gather(np.repeat(np.arange(len(names)), items)),
        "dimension": dimension,
        "score": np.r_[people.ravel(), judge],
    }
    kind = pl.when(pl.col("rater") == "judge").then(pl.lit("judge")).otherwise(pl.lit("human"))
    return pl.DataFrame(rows).drop_nans("score").with_columns(kind=kind)


def as_ratings(rows: pl.DataFrame) -> Ratings:
    """Without the way through a file."""
    ids = pl.int_range(rows["item"].max() + 1, eager=True).cast(pl.String)
    rows = rows.with_columns(is_judge=pl.col("kind") == "judge", wording=None, reason=None)
    rows = rows.with_columns(category=None)
    return Ratings(rows=rows.select(ROW_TYPES.names()).cast(ROW_TYPES), ids=ids, keys=ids)

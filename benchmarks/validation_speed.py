"""`validate` beside scipy's vectorised bootstrap, and on a million ratings.

Run with `python -m benchmarks.validation_speed`.
"""

import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.stats import bootstrap, pearsonr, rankdata

import secondear
from benchmarks.panels import World, sheet
from benchmarks.processes import SECONDEAR, cost_of

RESAMPLES = 10_000


def spearman(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return pearsonr(rankdata(x, axis=-1), rankdata(y, axis=-1), axis=-1).statistic


def alpha(ratings: list[np.ndarray]) -> np.ndarray:
    ranks = np.stack(np.split(rankdata(np.concatenate(ratings, axis=-1), axis=-1), len(ratings), axis=-1))
    return 1 - ranks.var(axis=0, ddof=1).mean(axis=-1) / ranks.var(axis=(0, -1), ddof=1)


def figures(judge: np.ndarray, *people: np.ndarray, axis: int) -> np.ndarray:
    """The eight figures with intervals that `validate --json` promises."""
    total = sum(people)
    error = judge - total / len(people)
    chance = sum(
        (judge == k).mean(axis) * np.mean([(p == k).mean(axis) for p in people], 0) for k in range(1, 6)
    )
    same = np.mean([(judge == person).mean(axis) for person in people], axis=0)
    return np.stack(
        [
            spearman(judge, total),
            np.mean([spearman(*pair) for pair in combinations(people, 2)], axis=0),
            np.mean([spearman(judge, total - p) - spearman(p, total - p) for p in people], axis=0),
            (np.abs(error) <= 1 + 1e-9).mean(axis),
            error.mean(axis),
            alpha(list(people)),
            alpha([*people, judge]),
            (same - chance) / (1 - chance),
        ]
    )


def million(layout: str, random: np.random.Generator) -> pl.DataFrame:
    if layout == "31,250 items, 8 dimensions, 3 raters":
        return pl.concat(sheet(*World().draw(31_250, random), f"d{number}") for number in range(8))
    people, judge = World().draw(250_000, random)
    rows = sheet(people, (judge + random.normal(size=len(judge)) / 3).clip(1, 5))
    crowd = pl.format("{}-{}", "rater", pl.Series(random.integers(1000, size=rows.height)))
    return rows.with_columns(rater=pl.when(kind="human").then(crowd).otherwise("rater"))


def main() -> None:
    random = np.random.default_rng(0)
    panels = [World().draw(209, random) for _ in range(8)]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "ratings.csv")
        pl.concat(sheet(*panel, f"d{number}") for number, panel in enumerate(panels)).write_csv(path)
        validate, started = secondear.validate, time.perf_counter()
        ours = validate(path, resamples=RESAMPLES).results[-1].spearman_gap
        ours_s, started = time.perf_counter() - started, time.perf_counter()
        options = {"paired": True, "vectorized": True, "n_resamples": RESAMPLES, "method": "percentile"}
        theirs = [bootstrap((judge, *people), figures, **options, rng=0) for people, judge in panels]
        theirs_s = time.perf_counter() - started
        low, high = (bound[2] for bound in theirs[-1].confidence_interval)
        print(
            f"209 items by 8 dimensions: {ours_s:.2f} s; scipy {theirs_s:.1f} s, "
            f"{theirs_s / ours_s:.0f} times that"
        )
        print(f"The last gap's interval: {ours.low:.3f} to {ours.high:.3f}; scipy {low:.3f} to {high:.3f}")
        for layout in (
            "31,250 items, 8 dimensions, 3 raters",
            "250,000 items, 3,000 raters, an unrounded judge",
        ):
            million(layout, random).write_csv(path)
            print(
                f"A million ratings ({layout}): {cost_of(SECONDEAR, 'validate', path, '--json', cwd=scratch)}"
            )


if __name__ == "__main__":
    main()

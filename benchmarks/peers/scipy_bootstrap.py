"""What `validate` gives, by scipy's vectorised bootstrap. It reads dimensions by raters by items."""

import sys
from itertools import combinations

import numpy as np
from scipy.stats import bootstrap, pearsonr, rankdata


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


for judge_and_people in np.load(sys.argv[1]):
    options = {"paired": True, "vectorized": True, "method": "percentile"}
    bootstrap(tuple(judge_and_people), figures, n_resamples=10_000, batch=1000, rng=0, **options)

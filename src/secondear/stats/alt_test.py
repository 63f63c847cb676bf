"""The alternative annotator test: Calderon, Reichart and Dror, arXiv:2501.10970."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from secondear.stats.arrays import TIE, Floats, Mask, codes
from secondear.stats.panel import RatingPanel

_LEAST_ITEMS = 30
_FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True, kw_only=True)
class AltTest:
    winning_rate: float  # the share of people whom the judge is shown to match
    advantage_probability: float
    people: int
    epsilon: float


def alt_test(panel: RatingPanel, judge: Floats, epsilon: float) -> AltTest | None:
    """Runs the test. Returns None if no person has enough items that someone else rated too."""
    rows = panel.comparable(~np.isnan(judge))
    rows &= np.bincount(panel.person[rows], minlength=panel.people)[panel.person] >= _LEAST_ITEMS
    if not rows.any():
        return None
    # Whoever is nearer to the others' mean has the lower RMSE against their ratings.
    lead = (np.abs(panel.value - panel.others) - np.abs(judge[panel.item] - panel.others))[rows]
    judge_wins = lead > -10 * TIE
    person_wins = lead < 10 * TIE
    person = codes(panel.person[rows])
    n = np.bincount(person)
    difference = person_wins.astype(float) - judge_wins
    mean = np.bincount(person, difference) / n
    variance = np.bincount(person, (difference - mean[person]) ** 2) / (n - 1)
    p = stdtr(n - 1, (mean - epsilon) / np.maximum(np.sqrt(variance / n), TIE))
    return AltTest(
        winning_rate=float(benjamini_yekutieli(p, _FALSE_DISCOVERIES).mean()),
        advantage_probability=float((np.bincount(person, judge_wins) / n).mean()),
        people=len(n),
        epsilon=epsilon,
    )


def benjamini_yekutieli(p: Floats, level: float) -> Mask:
    """Which hypotheses are rejected: Benjamini and Yekutieli (2001), Annals of Statistics 29:1165."""
    ordered = np.sort(p)
    ranks = np.arange(1, len(p) + 1)
    passing = ordered[ordered <= level * ranks / len(p) / (1 / ranks).sum()]
    return p <= float(passing.max(initial=-1))

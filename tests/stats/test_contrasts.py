import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from secondear.stats import contrasts
from tests.ratings import random


@pytest.mark.parametrize(
    "table", [(229, 76, 5587, 175), (10, 0, 90, 30), (5000, 300, 5000, 200), (12, 12, 15, 0)]
)
def test_the_exact_test_is_fishers(table):
    n, hits, other_n, other_hits = table
    cells = [[hits, n - hits], [other_hits, other_n - other_hits]]
    p = 2 * min(stats.fisher_exact(cells, side).pvalue for side in ("less", "greater"))
    assert contrasts.exact_evidence(*table) == pytest.approx(-np.log(p))


def test_the_saddlepoint_is_a_logistic_likelihood_ratio():
    values, inside = random().poisson(np.repeat([2, 1], [40, 400])).astype(float), np.arange(440) < 40
    fitted = sm.Logit(inside, sm.add_constant(values)).fit(disp=False)
    assert contrasts.permutation_evidence(values[inside], values[~inside]) == pytest.approx(
        fitted.llr / 2, rel=0.01
    )


def test_a_ratios_interval_covers_with_repeat_callers():
    draw, units, covered = random(), np.repeat(np.arange(200), 5), 0
    for _ in range(300):
        values = draw.poisson(draw.gamma(2, 1, 200)[units] * np.where(units < 40, 3, 1)).astype(float)
        ratio = contrasts.contrast(values, units < 40, [units], is_rate=False)[0]
        covered += ratio.low < 3 < ratio.high
    assert 275 <= covered <= 296


def test_a_difference_of_rates_stays_within_what_rates_can_differ_by():
    inside = np.arange(30) < 15
    _, difference = contrasts.contrast(inside.astype(float), inside, [], is_rate=True)
    assert difference.low < difference.value == difference.high == 1

import numpy as np
import pytest
from scipy import stats

from secondear.stats import intervals
from secondear.stats.differences import Share, difference


@pytest.mark.parametrize(("hits", "n"), [(0, 12), (7, 12), (12, 12), (1, 1)])
def test_a_share_has_wilsons_interval(hits, n):
    estimate = intervals.share((np.arange(n) < hits).astype(float))
    assert (estimate.low, estimate.high) == pytest.approx(
        stats.binomtest(hits, n).proportion_ci(method="wilson")
    )


def test_a_mean_has_a_t_interval_or_a_reason():
    values = np.array([1.0, 2, 4, 4, 5])
    estimate = intervals.mean(values)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert intervals.mean(np.ones(9)).low is None
    assert intervals.mean(np.array([])).value is None


def test_intervals_cover_when_calls_differ_from_each_other():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        values = random.normal(size=(40, 1)) + random.normal(size=(40, 8))
        [median] = intervals.percentiles(values.ravel(), np.repeat(np.arange(40), 8), [50])
        share = intervals.share((values > 0).sum(axis=1).astype(float), np.full(40, 8.0))
        covered.append((median.low <= 0 <= median.high, share.low <= 0.5 <= share.high))
    assert np.mean(covered, axis=0).min() >= 0.91


def test_a_p95_of_few_values_has_no_interval():
    median, p95 = intervals.percentiles(np.arange(30.0), np.arange(30), [50, 95])
    assert median.low < median.value < median.high
    assert (p95.low, p95.n) == (None, 30)
    assert "72 values" in p95.reason


def test_the_unpaired_difference_is_newcombes():
    found = difference(Share(56 / 70, 70), Share(48 / 80, 80), 70)
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)

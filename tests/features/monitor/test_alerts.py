from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.alerts import delay, has_false_alert
from secondear.features.monitor.analysis.scheduled import silence


@pytest.mark.slow
def test_steady_months_raise_nothing_and_a_tripled_rate_is_caught_within_300():
    assert sum(has_false_alert(1000, 0, seed) for seed in range(10)) == 0
    assert sum(has_false_alert(1000, 0.2, seed) for seed in range(10)) <= 1
    assert np.mean([delay(1000, 0, seed) for seed in range(200)]) < 300


def test_silence_is_an_alert_only_when_calls_are_usual():
    first = datetime(2026, 3, 2, 9, tzinfo=UTC)  # a Monday
    minutes = (first + timedelta(minutes=n) for n in range(14 * 1440))
    times = [at for at in minutes if at.weekday() < 5 and 9 <= at.hour < 17]

    def alerts(last, later):
        received = lambda start, end: 3 * sum(start <= at <= end for at in times)  # noqa: E731
        return silence(first, last, last + later, timedelta(minutes=15), received)

    friday = datetime(2026, 3, 13, 16, 59, tzinfo=UTC)
    assert not alerts(friday, timedelta(days=2)) and not alerts(
        friday - timedelta(days=1), timedelta(hours=10)
    )
    assert alerts(friday - timedelta(hours=5), timedelta(minutes=20))
    assert alerts(friday, timedelta(days=2, hours=17))  # Monday morning

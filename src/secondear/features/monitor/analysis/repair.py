"""Restores the baseline of a stream whose alert was accepted under release 0.1.0.

That release threw the baseline away and learned it again. If an outage came meanwhile, it took the worst
value for normal, and the stream could never alert again. A rate's trend still holds what really happened.
"""

from secondear.features.monitor.analysis.streams import MetricStream
from secondear.stats.cusum import WARM_UP
from secondear.stats.tally import Tally

_OUTAGE_SHARE = 0.9  # a day with this share of bad values is no baseline


def repair(stream: MetricStream) -> None:
    """Mends a rate. The test of any other metric learns its cut again once it sees better values."""
    if not stream.needs_repair:
        return
    stream.needs_repair = False
    if not (stream.is_rate and stream.days and _has_lost_its_baseline(stream)):
        return
    counts = {day: _counts(tally, stream.lower_is_better) for day, tally in stream.days.items()}
    ordinary = {day: (n, bad) for day, (n, bad) in counts.items() if bad < _OUTAGE_SHARE * n}
    if not ordinary:
        return
    since_accepting = {day: counts[day] for day in ordinary if day in stream.test.days}
    latest = max(ordinary)
    best = 0.0 if stream.lower_is_better else -1.0
    stream.test.start_from(best, since_accepting or {latest: ordinary[latest]})


def _has_lost_its_baseline(stream: MetricStream) -> bool:
    test = stream.test
    if test.cut is not None:
        return test.cut >= (1 if stream.lower_is_better else 0)
    seen = sum(_counts(tally, stream.lower_is_better)[0] for tally in stream.days.values())
    return seen >= WARM_UP + len(test.first_values)


def _counts(tally: Tally, lower_is_better: bool) -> tuple[int, int]:
    """Returns how many equal draws a tally is worth, and how many of those are bad."""
    weight, weighted_sum, squared_weight, *_ = tally.sums
    n = round(weight**2 / squared_weight)
    ones = round(n * weighted_sum / weight)
    return n, ones if lower_is_better else n - ones

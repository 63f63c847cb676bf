"""A fixed limit on the mean of a metric over the latest conversations. It needs no baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import fsum, sqrt
from statistics import fmean, pstdev

import numpy as np

from secondear.features.monitor.analysis import sentences
from secondear.features.monitor.analysis.streams import AlertSignal
from secondear.records.estimate import Estimate
from secondear.records.monitoring import Reading
from secondear.records.settings import AlertLimit
from secondear.render.numbers import three_digits
from secondear.stats.tally import Tally

_EXAMPLES = 20
_LEAST_TO_RECOVER = 50  # or a short window would open and close an alert at every other conversation
_STANDARD_ERRORS = 5  # by which the mean must pass an accepted level; a sliding mean has many chances
_ROUNDING = 1e-9


@dataclass(kw_only=True)
class LimitWatch:
    limit: AlertLimit
    values: list[float] = field(default_factory=list)  # the window
    is_rate: bool = True
    alarmed: bool = False
    accepted: float | None = None  # stands in for the limit, until the limit is kept again
    kept_for: int = 0  # conversations in a row
    latest_bad: list[str] = field(default_factory=list)  # keys

    @property
    def name(self) -> str:
        return limit_name(self.limit)

    def take(self, readings: Sequence[Reading]) -> Iterator[AlertSignal]:
        limit = self.limit
        for reading in filter(self._applies_to, readings):
            value = reading.values[limit.metric]
            self.values.append(value)
            del self.values[: -limit.window]
            self.is_rate &= value in (0, 1)
            if self._is_beyond(value, limit.bound):
                self.latest_bad = [*self.latest_bad, reading.conversation][-min(_EXAMPLES, limit.window) :]
            if len(self.values) == limit.window:
                yield from self._test(fsum(self.values) / limit.window)

    def accept(self) -> None:
        """Ends the alarm. Another begins if the mean gets clearly worse than it is now."""
        mean = fmean(self.values)
        margin = _STANDARD_ERRORS * pstdev(self.values) / sqrt(len(self.values))
        if self.is_rate:  # an outage must always lie beyond it
            margin = min(margin, (1 - mean if self.limit.is_upper else mean) / 2)
        level = mean + margin if self.limit.is_upper else mean - margin
        self.accepted = level if self._is_beyond(level, self.limit.bound) else None
        self.alarmed = False

    def estimate(self) -> Estimate:
        if not self.values:
            return Estimate(value=None, n=0, reason="no values yet")
        tally = Tally()
        tally.add(np.array(self.values), np.ones(len(self.values)))
        return tally.estimate(self.is_rate)

    def _applies_to(self, reading: Reading) -> bool:
        limit = self.limit
        if limit.metric not in reading.values or (limit.cohort and limit.cohort not in reading.cohorts):
            return False
        return reading.is_random or limit.window == 1  # those picked for a fault would bias a mean

    def _test(self, mean: float) -> Iterator[AlertSignal]:
        limit = self.limit
        self.kept_for = 0 if self._is_beyond(mean, limit.bound) else self.kept_for + 1
        if self.kept_for >= max(limit.window, _LEAST_TO_RECOVER):
            self.accepted = None
            if self.alarmed:
                self.alarmed = False
                yield AlertSignal(name=self.name)
        elif not self.alarmed and self._is_beyond(mean, self._bound_in_force):
            self.alarmed = True
            yield AlertSignal(
                name=self.name, sentence=self._sentence(mean), metric=limit.metric, examples=self.latest_bad
            )

    @property
    def _bound_in_force(self) -> float:
        return self.limit.bound if self.accepted is None else self.accepted

    def _is_beyond(self, value: float, bound: float) -> bool:
        excess = value - bound if self.limit.is_upper else bound - value
        return excess > _ROUNDING * abs(bound)

    def _sentence(self, mean: float) -> str:
        limit = self.limit
        if self.is_rate and limit.window > 1 and 0 <= limit.bound <= 1:
            bad = self.values.count(1 if limit.is_upper else 0)
            outcome = sentences.bad_outcome(limit.metric, limit.is_upper)
            start = sentences.share_sentence(bad, limit.window, limit.cohort, outcome)
            allowed = limit.bound if limit.is_upper else 1 - limit.bound
            breach = f"over the limit of {three_digits(100 * allowed)}%"
        else:
            start = sentences.mean_sentence(limit.metric, mean, limit.window, limit.cohort)
            breach = f"{'over' if limit.is_upper else 'under'} the limit of {three_digits(limit.bound)}"
        return f"{start}, which is {breach}{sentences.ending(limit.metric)}"


def limit_name(limit: AlertLimit) -> str:
    """Names all that defines a limit, so that one that is changed in the settings starts afresh."""
    side = "at most" if limit.is_upper else "at least"
    scope = sentences.conversations(limit.window, limit.cohort)
    return f"limit on {limit.metric}: {side} {limit.bound:.12g} over the last {scope}"

"""A Bernoulli CUSUM (Page, 1954; Reynolds and Stoumbos, 1999) that learns its own baseline.

Values join the baseline only once the evidence has fallen back to nothing, so an incident never does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, log, sqrt
from statistics import median

import numpy as np
from scipy.special import expit, logit

from secondear.stats.arrays import Floats, Mask

WARM_UP = 500
_LEAST_TO_RELEARN = 100  # values, from which a cut that nothing can pass is chosen again
_BAD_SHARE = 0.1  # of a metric that is not a rate, the worst so many count as bad
# The change that it is tuned for: the odds multiply by this ratio, and the rate rises by at least so much.
_ODDS_RATIO = 3.3
_LEAST_RISE = 0.02
_LEAST_STEP = 0.5  # in log odds, from the highest ordinary rate to the one that it looks for
_SAMPLING_ERRORS = 1.5  # by which the baseline is raised
# For the differences between days, the baseline is raised by the lesser of these two multiples.
_DAY_VARIANCES = 20
_DAY_SPREADS = 3.5
_USUAL_SPREAD = 0.07  # a prior for those differences
_USUAL_DAYS = 1  # the weight of that prior
_BASELINE_DAYS = 28
_LEAST_BASELINE = 10_000
_UNUSUAL_ODDS = 2  # a very bad day has at least this many times the median odds,
_BEYOND_CHANCE = 50  # and at least this many bad values
_SLACK = 1.5  # by which the bound on false alarms is loose, in simulation
_TO_RECOVER = 6.0  # the evidence that ends an alarm


@dataclass(kw_only=True)
class Cusum:
    """Higher values are worse."""

    first_values: list[float] = field(default_factory=list)
    cut: float | None = None  # what lies above is bad
    days: dict[str, tuple[int, int]] = field(default_factory=dict)  # the baseline's count, and its bad ones
    run: tuple[int, int] = (0, 0)  # the same since the evidence was last nothing, or the alarm began
    evidence: float = 0.0  # a log likelihood ratio; in an alarm, for recovery
    alarmed: bool = False
    run_values: list[float] = field(default_factory=list)  # the latest of the run, in case it is accepted
    prior_spread: float = _USUAL_SPREAD

    @property
    def baseline(self) -> tuple[int, int]:
        return sum(n for n, _ in self.days.values()), sum(bad for _, bad in self.days.values())

    def take(self, values: Floats, day: str, false_alarms: float) -> int:
        """Takes in values, stopping where an alarm begins or ends, and returns how many it took.

        `false_alarms` is the chance of a false alarm in a month.
        """
        if self.cut is None:
            taken = values[: WARM_UP - len(self.first_values)]
            self.take_as_usual(taken, day)
            return len(taken)
        if self._may_be_deaf(values):
            values = values[: _LEAST_TO_RELEARN - len(self.first_values)]
        count = self._step(values, self.cut, day, false_alarms)
        if self._may_be_deaf(values[:count]):
            self._relearn(values[:count], self.cut, day)
        return count

    def take_as_usual(self, values: Floats, day: str) -> None:
        """Adds values to the baseline with no test, so their order does not matter."""
        if self.cut is not None:
            self._add(day, len(values), int((values > self.cut).sum()))
            return
        self.first_values += values.tolist()
        if len(self.first_values) >= WARM_UP:
            self._learn(self.first_values, day)

    def accept(self, day: str) -> None:
        """Ends an alarm, and takes the level of its latest values as the baseline."""
        if len(self.days) > 1:  # days will differ as much at the new level
            self.prior_spread = max(self.prior_spread, day_spread(list(self.days.values())))
        n, bad = self.run
        # An alarm from release 0.1.0 has counts but no values.
        if len(self.run_values) >= min(n, _LEAST_TO_RELEARN):
            self._learn(self.run_values, day)
        elif bad < (1 - _BAD_SHARE) * n:
            self.start_from(self.cut, {day: self.run})
        else:
            self.start_from(None, {})

    def start_from(self, cut: float | None, days: Mapping[str, tuple[int, int]]) -> None:
        """Replaces the baseline."""
        self.cut = cut
        self.days = dict(days)
        self.first_values = []
        self.drop_evidence()

    def drop_evidence(self) -> None:
        self.alarmed = False
        self.evidence = 0.0
        self.run = (0, 0)
        self.run_values = []

    def _step(self, values: Floats, cut: float, day: str, false_alarms: float) -> int:
        # The baseline is held fixed over one step, so a step is kept small beside it.
        bad = values[: max(100, self.baseline[0] // 10)] > cut
        usual, raised = self._rates(day)
        if self.alarmed:  # against the rate where the evidence stands still, so that it does not flap
            middle = log((1 - usual) / (1 - raised)) / float(logit(raised) - logit(usual))
            path = self._path(bad, middle, usual)
            needed = _TO_RECOVER
        else:
            # A run starts with a bad value, and gets to h with a chance under exp(-h) * raised / usual.
            monthly = max(_LEAST_BASELINE, 30 * max(n for n, _ in self.days.values()))
            path = self._path(bad, usual, raised)
            needed = log(monthly * raised / false_alarms) - _SLACK
        crossings = np.flatnonzero(path >= needed)
        count = int(crossings[0]) + 1 if len(crossings) else len(bad)
        # How many came before the evidence was last nothing. They join the baseline.
        calm = 0 if self.alarmed else int(np.flatnonzero(path[:count] <= 0).max(initial=-1)) + 1
        if calm:
            self._add(day, self.run[0] + calm, self.run[1] + int(bad[:calm].sum()))
            self.run = (0, 0)
            self.run_values = []
        self.run = (self.run[0] + count - calm, self.run[1] + int(bad[calm:count].sum()))
        self.run_values = [*self.run_values, *values[calm:count].tolist()][-WARM_UP:]
        if not len(crossings):
            self.evidence = float(path[count - 1])
        elif self.alarmed:
            self.drop_evidence()
        else:
            self.alarmed = True
            self.evidence = 0.0
        return count

    def _rates(self, today: str) -> tuple[float, float]:
        """Returns the highest rate that is still ordinary, and the raised rate that it looks for."""
        earlier = _ordinary([counts for day, counts in self.days.items() if day != today])
        days = earlier if 2 * sum(n for n, _ in earlier) >= _LEAST_BASELINE else list(self.days.values())
        n = sum(n for n, _ in days)
        bad = sum(bad for _, bad in days)
        error = sqrt(1 / (bad + 0.5) + 1 / (n - bad + 0.5))
        others = len(days) - 1
        squares = _USUAL_DAYS * self.prior_spread**2 + others * day_spread(days) ** 2
        spread = sqrt(squares / (_USUAL_DAYS + others))
        # Averaged over normal days, false alarms stay as rare if the rate is raised by about h times the
        # variance. With a wide spread, no ordinary day gets that far.
        allowance = hypot(_SAMPLING_ERRORS * error, min(_DAY_VARIANCES * spread**2, _DAY_SPREADS * spread))
        odds = min(5.0, log((bad + 0.5) / (n - bad + 0.5)))
        rise = max(log(_ODDS_RATIO), allowance + _LEAST_STEP)
        usual, raised = expit([odds + allowance, odds + rise]).tolist()
        return usual, max(raised, min(0.5, usual + _LEAST_RISE))

    def _path(self, bad: Mask, null: float, other: float) -> Floats:
        """The evidence for the rate `other` after each value. It never falls below nothing."""
        sums = self.evidence + np.where(bad, log(other / null), log((1 - other) / (1 - null))).cumsum()
        path: Floats = sums - np.minimum.accumulate(np.minimum(sums, 0))
        return path

    def _learn(self, values: Sequence[float], day: str) -> None:
        """Chooses the cut from these values, and makes them the whole baseline."""
        levels, counts = np.unique(values, return_counts=True)
        above = len(values) - counts.cumsum()
        place = int(np.abs(logit(above / len(values)) - logit(_BAD_SHARE)).argmin())
        self.start_from(float(levels[place]), {day: (len(values), int(above[place]))})

    def _may_be_deaf(self, values: Floats) -> bool:
        """Whether nothing has ever passed the cut, while better values have begun to come.

        A cut that was learned in an outage lies at the worst possible value, and no outage can pass it.
        """
        if self.cut is None or self.alarmed or self.baseline[1]:
            return False
        return bool(self.first_values) or bool((values < self.cut).any())

    def _relearn(self, values: Floats, cut: float, day: str) -> None:
        """Gathers values from the first better one on, and learns from them if better ones are common."""
        start = 0 if self.first_values else int(np.argmax(values < cut))
        self.first_values += values[start:].tolist()
        if len(self.first_values) < _LEAST_TO_RELEARN:
            return
        if sum(value < cut for value in self.first_values) >= _BAD_SHARE * len(self.first_values):
            self._learn(self.first_values, day)
        self.first_values = []

    def _add(self, day: str, n: int, bad: int) -> None:
        before = self.days.get(day, (0, 0))
        self.days[day] = (before[0] + n, before[1] + bad)
        while (
            len(self.days) > _BASELINE_DAYS
            and self.baseline[0] - self.days[min(self.days)][0] >= _LEAST_BASELINE
        ):
            del self.days[min(self.days)]


def _ordinary(days: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Drops the very bad days, so that one that raised no alarm does not make the next look usual."""
    odds = [(bad + 0.5) / (n - bad + 0.5) for n, bad in days]
    most = _UNUSUAL_ODDS * median(odds or [1])
    return [
        day for day, day_odds in zip(days, odds, strict=True) if day_odds < most or day[1] < _BEYOND_CHANCE
    ]


def day_spread(days: Sequence[tuple[int, int]]) -> float:
    """The standard deviation of the days' log odds beyond chance (DerSimonian and Laird, 1986)."""
    n, bad = np.array(days, float).T
    rate = float(bad.sum() / n.sum())
    if len(n) < 2 or not 0 < rate < 1:
        return 0.0
    variance = rate * (1 - rate)
    freedom = len(n) - 1
    # Less half its standard error, since a few hundred a day vary much by chance alone.
    excess = float((n * (bad / n - rate) ** 2).sum()) / variance - freedom - sqrt(freedom / 2)
    return sqrt(max(0.0, excess) / float(n.sum() - (n**2).sum() / n.sum()) / variance)

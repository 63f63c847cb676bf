"""A Bernoulli CUSUM (Page, 1954; Reynolds and Stoumbos, 1999) that learns its own baseline.

Values join the baseline only once the evidence has fallen back to nothing, so an incident never does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import hypot, log, sqrt
from statistics import median

import numpy as np
from scipy.special import expit, logit

from secondear.stats.arrays import Floats, Mask

WARM_UP = 500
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

    @property
    def baseline(self) -> tuple[int, int]:
        return sum(n for n, _ in self.days.values()), sum(bad for _, bad in self.days.values())

    def take(self, values: Floats, day: str, false_alarms: float) -> int:
        """Takes in values, stopping where an alarm begins or ends, and returns how many it took.

        `false_alarms` is the chance of a false alarm in a month.
        """
        if self.cut is None:
            return self._warm_up(values, day)
        # The baseline is held fixed over one step, so a step is kept small beside it.
        bad = values[: max(100, self.baseline[0] // 10)] > self.cut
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
        self.run = (self.run[0] + count - calm, self.run[1] + int(bad[calm:count].sum()))
        if not len(crossings):
            self.evidence = float(path[count - 1])
        elif self.alarmed:
            self.alarmed = False
            self.evidence = 0.0
            self.run = (0, 0)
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
        squares = _USUAL_DAYS * _USUAL_SPREAD**2 + others * day_spread(days) ** 2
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

    def _warm_up(self, values: Floats, day: str) -> int:
        taken = values[: WARM_UP - len(self.first_values)]
        self.first_values += taken.tolist()
        if len(self.first_values) == WARM_UP:
            levels, counts = np.unique(self.first_values, return_counts=True)
            above = WARM_UP - counts.cumsum()
            place = int(np.abs(logit(above / WARM_UP) - logit(_BAD_SHARE)).argmin())
            self.cut = float(levels[place])
            self.first_values = []
            self._add(day, WARM_UP, int(above[place]))
        return len(taken)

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

"""One metric, overall or in one cohort: its trend, and its test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import groupby

import numpy as np

from secondear.features.monitor.analysis import sentences
from secondear.records.monitoring import Reading
from secondear.render.numbers import number
from secondear.stats.arrays import Floats
from secondear.stats.cusum import Cusum
from secondear.stats.tally import Tally

_DAYS_KEPT = 30
_HOURS_KEPT = 48
_BAD_KEPT = 100
_UNDATED = "0000-00-00"  # as a day of the baseline, it is the oldest


@dataclass(frozen=True, kw_only=True)
class AlertSignal:
    """The start or the end of a problem. A signal with no sentence marks the end."""

    name: str
    sentence: str | None = None
    metric: str | None = None
    examples: Sequence[str] = ()


@dataclass(kw_only=True)
class MetricStream:
    metric: str
    cohort: str | None
    lower_is_better: bool
    is_rate: bool = True
    test: Cusum = field(default_factory=Cusum)
    days: dict[str, Tally] = field(default_factory=dict)
    hours: dict[str, Tally] = field(default_factory=dict)
    latest_bad: list[str] = field(default_factory=list)  # keys
    undated: int = 0  # imported with no start time, so in the baseline but in no day or hour
    needs_repair: bool = True  # the default is for what release 0.1.0 stored

    @property
    def name(self) -> str:
        return stream_name(self.metric, self.cohort)

    def take(self, readings: Sequence[Reading], zone: tzinfo, false_alarms: float) -> Iterator[AlertSignal]:
        self._take_undated([reading for reading in readings if not reading.at])
        dated = (
            (reading.at.astimezone(zone).isoformat()[:13], reading) for reading in readings if reading.at
        )
        for hour, group in groupby(dated, key=lambda pair: pair[0]):
            in_hour = [reading for _, reading in group]
            values, chances = np.array(
                [(reading.values[self.metric], reading.chance) for reading in in_hour]
            ).T
            self.is_rate &= bool(((values == 0) | (values == 1)).all())
            for tallies, period, most in (
                (self.days, hour[:10], _DAYS_KEPT),
                (self.hours, hour, _HOURS_KEPT),
            ):
                tallies.setdefault(period, Tally()).add(values, chances)
                if len(tallies) > most:
                    del tallies[min(tallies)]
            yield from self._test(
                [reading for reading in in_hour if reading.is_random], hour[:10], false_alarms
            )

    def accept(self) -> None:
        """Takes the level that raised the alarm as the baseline."""
        if self.test.alarmed:
            self.test.accept(max(self.days))
            self.latest_bad = []

    def _take_undated(self, readings: Sequence[Reading]) -> None:
        if readings:
            self.undated += len(readings)
            self.is_rate &= all(reading.values[self.metric] in (0, 1) for reading in readings)
            self.test.take_as_usual(self._higher_is_worse(readings), _UNDATED)

    def _higher_is_worse(self, readings: Sequence[Reading]) -> Floats:
        values = np.array([reading.values[self.metric] for reading in readings], float)
        return values if self.lower_is_better else -values

    def _test(self, readings: Sequence[Reading], day: str, false_alarms: float) -> Iterator[AlertSignal]:
        test = self.test
        values = self._higher_is_worse(readings)
        done = 0
        while done < len(values):
            was_alarmed = test.alarmed
            start = done
            done += test.take(values[start:], day, false_alarms)
            if test.cut is not None:
                bad = [readings[n].conversation for n in range(start, done) if values[n] > test.cut]
                self.latest_bad = [*self.latest_bad, *bad][-_BAD_KEPT:]
            if test.alarmed != was_alarmed:
                examples = self.latest_bad[-test.run[1] :]
                yield AlertSignal(
                    name=self.name,
                    sentence=self._sentence() if test.alarmed else None,
                    metric=self.metric,
                    examples=examples,
                )

    def _sentence(self) -> str:
        cut = self.test.cut or 0
        n, bad = self.test.run
        usual_n, usual_bad = self.test.baseline
        if self.is_rate:
            outcome = sentences.bad_outcome(self.metric, self.lower_is_better)
        else:
            threshold = cut if self.lower_is_better else -cut
            outcome = sentences.value_beyond(self.metric, threshold, self.lower_is_better)
        return (
            f"{sentences.share_sentence(bad, n, self.cohort, outcome)}, against "
            f"{number(usual_bad / usual_n, 'share')} of the {usual_n:,} before{sentences.ending(self.metric)}"
        )


def stream_name(metric: str, cohort: str | None) -> str:
    return f"{metric} in {cohort}" if cohort else metric


def by_stream(readings: Sequence[Reading]) -> dict[tuple[str, str | None], list[Reading]]:
    """Groups readings by metric and cohort. Overall streams come first, so that they name an incident."""
    grouped: dict[tuple[str, str | None], list[Reading]] = defaultdict(list)
    for reading in readings:
        for cohort in (None, *reading.cohorts):
            for metric in reading.values:
                if metric not in reading.only_for_limits:
                    grouped[metric, cohort].append(reading)
    return dict(sorted(grouped.items(), key=lambda item: item[0][1] is not None))

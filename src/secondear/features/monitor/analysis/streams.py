"""One metric, overall or in one cohort: its trend, and its test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import groupby

import numpy as np

from secondear.records.monitoring import Reading
from secondear.render.numbers import three_digits
from secondear.stats.cusum import Cusum
from secondear.stats.tally import Tally

_DAYS_KEPT = 30
_HOURS_KEPT = 48
_BAD_KEPT = 100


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

    @property
    def name(self) -> str:
        return stream_name(self.metric, self.cohort)

    def take(self, readings: Sequence[Reading], zone: tzinfo, false_alarms: float) -> Iterator[AlertSignal]:
        hours = (reading.at.astimezone(zone).isoformat()[:13] for reading in readings)
        for hour, group in groupby(zip(hours, readings, strict=True), key=lambda pair: pair[0]):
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

    def _test(self, readings: Sequence[Reading], day: str, false_alarms: float) -> Iterator[AlertSignal]:
        test = self.test
        values = np.array([reading.values[self.metric] for reading in readings]) * (
            1 if self.lower_is_better else -1
        )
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
            what = "1" if self.lower_is_better else "0"
        elif self.lower_is_better:
            what = f"over {three_digits(cut)}"
        else:
            what = f"under {three_digits(-cut)}"
        return (
            f"{self.name} was {what} in {bad:,} of the last {n:,} conversations, against "
            f"{usual_bad / usual_n:.1%} of {usual_n:,} before."
        )


def stream_name(metric: str, cohort: str | None) -> str:
    return f"{metric} in {cohort}" if cohort else metric


def by_stream(readings: Sequence[Reading]) -> dict[tuple[str, str | None], list[Reading]]:
    """Groups readings by metric and cohort. Overall streams come first, so that they name an incident."""
    grouped: dict[tuple[str, str | None], list[Reading]] = defaultdict(list)
    for reading in readings:
        for cohort in (None, *reading.cohorts):
            for metric in reading.values:
                grouped[metric, cohort].append(reading)
    return dict(sorted(grouped.items(), key=lambda item: item[0][1] is not None))

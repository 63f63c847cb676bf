"""The overview's charts by day, with their axes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from secondear.features.overview.tallies import Tally
from secondear.render.numbers import counted, interval, number

_MOST_DAYS = 45
_HAS_GAP = "response_gap_p50_s!=unknown"  # a missing value meets no condition


@dataclass(frozen=True)
class Point:
    day: date
    value: float
    text: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class ChartKind:
    title: str
    explanation: str
    point_of: Callable[[date, Tally], Point | None]
    conditions: list[str]  # that select the conversations behind a point, besides its day
    tick_format: str
    least_step: float
    has_bars: bool = False


@dataclass(frozen=True, kw_only=True)
class Chart:
    kind: ChartKind
    days: list[date]
    points: list[Point]
    ticks: list[tuple[float, str]]

    def x(self, day: date) -> float:
        """Returns the middle of a day, in percent of the width."""
        return round(100 * ((day - self.days[0]).days + 0.5) / len(self.days), 2)

    def y(self, value: float) -> float:
        return round(100 - 100 * value / self.ticks[-1][0], 2)

    @property
    def labelled_days(self) -> list[date]:
        step = math.ceil(len(self.days) / 4)
        return self.days[step // 2 :: step]


def _count(day: date, tally: Tally) -> Point:
    return Point(day, tally.n, counted(tally.n, "conversation"))


def _failed_share(day: date, tally: Tally) -> Point | None:
    share = tally.share("failed")
    if share is None or share.value is None:
        return None
    text = f"{tally.outcomes['failed']:,} of {tally.known:,} failed ({interval(share, 'share')})"
    return Point(day, share.value, text, share.low, share.high)


def _median_gap(day: date, tally: Tally) -> Point | None:
    if not tally.gaps_s:
        return None
    gap_s = median(tally.gaps_s)
    return Point(day, gap_s, f"{number(gap_s, 's')} in {counted(len(tally.gaps_s), 'call')}")


_KINDS = (
    ChartKind(
        title="Conversations",
        explanation="How many started each day.",
        point_of=_count,
        conditions=[],
        tick_format="{:,.0f}",
        least_step=1,
        has_bars=True,
    ),
    ChartKind(
        title="Failed",
        explanation="Of known outcomes, with the 95% interval.",
        point_of=_failed_share,
        conditions=["outcome=failed"],
        tick_format="{:.0%}",
        least_step=0.01,
    ),
    ChartKind(
        title="Response gap",
        explanation="The median call's usual wait for a reply.",
        point_of=_median_gap,
        conditions=[_HAS_GAP],
        tick_format="{:g} s",
        least_step=0.1,
    ),
)


def _ticks(highest: float, label: Callable[[float], str], least_step: float) -> list[tuple[float, str]]:
    """Returns round values from zero to just above `highest`."""
    rough = max(highest / 5, least_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [(step * n, label(step * n)) for n in range(max(1, math.ceil(highest / step - 1e-9)) + 1)]


def by_day(tallies: Mapping[date, Tally]) -> list[Chart]:
    """Charts the days up to the latest conversation, so that an import of old calls shows too."""
    if not tallies:
        return []
    last = max(tallies)
    shown = sorted((day, tally) for day, tally in tallies.items() if (last - day).days < _MOST_DAYS)
    days = [shown[0][0] + timedelta(n) for n in range((last - shown[0][0]).days + 1)]
    charts = []
    for kind in _KINDS:
        if points := [point for day, tally in shown if (point := kind.point_of(day, tally))]:
            highest = max(point.high or point.value for point in points)
            axis = _ticks(highest, kind.tick_format.format, kind.least_step)
            charts.append(Chart(kind=kind, days=days, points=points, ticks=axis))
    return charts

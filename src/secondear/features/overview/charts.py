"""The overview's charts by day, with their axes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from secondear.features.overview.tallies import Tally
from secondear.render.numbers import counted, interval, number

DAYS = 45
_HAS_GAP = "response_gap_p50_s!=unknown"  # a missing value meets no condition


@dataclass(frozen=True)
class Point:
    day: date
    value: float
    text: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    explanation: str
    conditions: list[str]  # that select the conversations behind a point, besides its day
    has_bars: bool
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


def ticks(highest: float, label: Callable[[float], str], least_step: float) -> list[tuple[float, str]]:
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
    shown = sorted((day, tally) for day, tally in tallies.items() if (last - day).days < DAYS)
    days = [shown[0][0] + timedelta(n) for n in range((last - shown[0][0]).days + 1)]
    counts = [Point(day, tally.n, counted(tally.n, "conversation")) for day, tally in shown]
    failures = [
        Point(
            day,
            share.value or 0,
            f"{tally.outcomes['failed']:,} of {tally.known:,} failed ({interval(share, 'share')})",
            share.low,
            share.high,
        )
        for day, tally in shown
        if (share := tally.share("failed"))
    ]
    gaps = [
        Point(
            day,
            gap_s := median(tally.gaps_s),
            f"{number(gap_s, 's')} in {counted(len(tally.gaps_s), 'call')}",
        )
        for day, tally in shown
        if tally.gaps_s
    ]
    kinds = [
        ("Conversations", "How many started each day.", [], counts, "{:,.0f}", 1),
        ("Failed", "Of known outcomes, with the 95% interval.", ["outcome=failed"], failures, "{:.0%}", 0.01),
        ("Response gap", "The median call's usual wait for a reply.", [_HAS_GAP], gaps, "{:g} s", 0.1),
    ]
    return [
        Chart(
            title=title,
            explanation=explanation,
            conditions=conditions,
            has_bars=points is counts,
            days=days,
            points=points,
            ticks=ticks(max(point.high or point.value for point in points), label.format, least_step),
        )
        for title, explanation, conditions, points, label, least_step in kinds
        if points
    ]

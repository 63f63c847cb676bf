"""Every number that a user reads: counts, times, shares and intervals."""

from typing import Literal, TypeAlias

from secondear.records.estimate import Estimate

Unit: TypeAlias = Literal["s", "share", "lufs", "points", "number", "change"]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def length(duration_s: float) -> str:
    if duration_s < 90:
        return f"{duration_s:.0f} s"
    return f"{duration_s / 60:.0f} min" if duration_s < 5400 else f"{duration_s / 3600:,.1f} h"


def number(value: float | None, unit: Unit, with_unit: bool = True) -> str:
    if value is None:
        return "n/a"
    if unit == "share":
        return f"{value:.1%}" if 0 < min(value, 1 - value) < 0.01 else f"{value:z.0%}"
    if unit == "change":
        return f"{value:+z.2f}"
    if unit == "lufs":
        return f"{value:.1f} LUFS" if with_unit else f"{value:.1f}"
    if unit == "s" and with_unit:
        return f"{value:z.2f} s"
    return f"{value:z.2f}"


def interval(estimate: Estimate, unit: Unit) -> str:
    if estimate.low is None:
        return "no interval" if estimate.value is not None else estimate.reason or ""
    return f"{number(estimate.low, unit, with_unit=False)} to {number(estimate.high, unit, with_unit=False)}"


def interval_and_n(estimate: Estimate, unit: Unit) -> str:
    return f"({interval(estimate, unit)}, n={estimate.n:,})"


def three_digits(value: float, sign: str = "") -> str:
    """Formats a number whose unit is not known to three significant digits.

    Thousands are written out, and not as 1.2e+03. `sign` is "+" to show it always.
    """
    return f"{value:{sign}z,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:{sign}z.3g}"

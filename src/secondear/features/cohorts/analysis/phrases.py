"""A cohort and its effects in words. A finding's own sentence is made of these, and so are the reports."""

from collections.abc import Mapping

from secondear.features.cohorts.analysis.findings import Effect
from secondear.render.numbers import three_digits


def cohort_name(cohort: Mapping[str, str]) -> str:
    return " and ".join(f"{name} {value}" for name, value in cohort.items()) or "All conversations"


def level(effect: Effect, value: float, sign: str = "") -> str:
    return f"{value:{sign}.1%}" if effect.is_rate else three_digits(value, sign)


def clause(effect: Effect, baseline: str | None) -> str:
    name = effect.metric.replace("_", " ")
    others = "the baseline" if baseline else "the others"
    name = f'rate of "{name}"' if effect.is_rate else name
    ratio = effect.ratio
    gap = effect.difference
    if ratio.value and ratio.low is not None:
        digits = 1 if ratio.low >= 1.5 else 2
        value, low, high = (f"{x:.{digits}f}" for x in (ratio.value, ratio.low, ratio.high))
        size = f"{value} times the {name} {'among' if effect.is_rate else 'of'} {others}, {low} to {high}"
    else:
        value, low, high = (level(effect, x or 0, "+") for x in (gap.value, gap.low, gap.high))
        size = f"the {name} differs from {others} by {value}, {low} to {high}"
    levels = f"{level(effect, effect.mean)} against {level(effect, effect.reference_mean)}"
    judge = f" Its judge is {effect.verdict.replace('_', ' ')}." if effect.verdict else ""
    return f"{size}, in {effect.n:,} conversations ({levels}).{judge}"

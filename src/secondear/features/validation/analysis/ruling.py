"""From the evidence to a verdict, in words that say what to do next."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from secondear.features.validation.analysis.evidence import Evidence
from secondear.records.settings import Validation
from secondear.records.verdict import VerdictName
from secondear.stats.bootstrap import Draws
from secondear.stats.looks import alpha_at
from secondear.stats.ranks import Spearman

TAIL = 0.05
_BOLDNESS = 3  # on n items, the percentile bootstrap's bounds are too narrow by about this divided by n
LEAST_TO_WARN = 10
_MOST_GROWTH = 50
USE_IT = "Use it on this dimension. Validate again if the model, the prompt or the rubric changes."


@dataclass(frozen=True)
class Ruling:
    verdict: VerdictName
    reason: str
    next_step: str
    more_items: int | None = None


def rule(evidence: Evidence, limits: Validation, look: int | None = None) -> Ruling:
    """Returns the first verdict that applies.

    `look` says how many times the question has been asked of growing data, where that is counted.
    """
    return with_coverage(_on_scored_items(evidence, limits, look), evidence, limits)


def at_look(ruling: Ruling, look: int | None) -> Ruling:
    if not look or look == 1:
        return ruling
    again = f"This is look {look} at a growing set of ratings, and each look needs stronger evidence."
    return replace(ruling, reason=f"{ruling.reason} {again}")


def with_coverage(ruling: Ruling, evidence: Evidence, limits: Validation) -> Ruling:
    """A judge that left many items unanswered is not cleared by the rest."""
    if (evidence.coverage.value or 0) >= limits.least_coverage or not evidence.n_items:
        return ruling
    shortfall = _shortfall(evidence, limits)
    if ruling.verdict not in ("inconclusive", "recalibrate", "trusted"):
        return replace(ruling, reason=f"{ruling.reason} {shortfall}")
    return Ruling(
        "inconclusive",
        f"{shortfall} The figures cover only the items that it scored, which may be the easy ones.",
        "Find out why it gave no score, have it score those items, and validate again.",
    )


def _on_scored_items(evidence: Evidence, limits: Validation, look: int | None) -> Ruling:
    return (
        too_few(evidence, limits)
        or _ceiling(evidence, limits)
        or people_disagree(evidence, limits)
        or worse_than_a_person(evidence, limits, look)
        or _fails_on_single_ratings(evidence)
        or _off_level(evidence, limits, look)
        or Ruling("trusted", f"{evidence.comparison} {_level(evidence)}", USE_IT)
    )


def shown_failure(evidence: Evidence, limits: Validation) -> str | None:
    """Says how the judge is shown to fail on these items, if it is.

    A group that is too small to pass may still fail.
    """
    coverage = evidence.coverage
    if coverage.n >= LEAST_TO_WARN and (coverage.high or 0) < limits.least_coverage:
        return _shortfall(evidence, limits)
    n = evidence.n_panel_clusters
    gap = evidence.gap.bounds(TAIL) if n >= LEAST_TO_WARN else None
    if gap:
        allowance = _BOLDNESS / n if n < limits.least_items else 0
        if gap[1] + allowance < -limits.gap_margin:
            return evidence.comparison
    if not evidence.same_scale or evidence.n_items < LEAST_TO_WARN:
        return None
    most = limits.most_bias_share * evidence.scale.range
    bias = evidence.bias.bounds(TAIL)
    near = evidence.within_one.bounds(TAIL)
    if bias and (bias[0] > most or bias[1] < -most):
        return _level(evidence)
    if near and near[1] < limits.least_within_one:
        return _level(evidence)
    return None


def _shortfall(evidence: Evidence, limits: Validation) -> str:
    asked = evidence.coverage.n
    percent = 100 * evidence.n_items // asked  # rounded down, so that 89.9% does not read as enough
    return (
        f"The judge has no score for {asked - evidence.n_items:,} of {asked:,} rated items, so its "
        f"coverage is {percent}%, where {limits.least_coverage:.0%} is needed."
    )


def bounds_to_pass(draws: Draws, look: int | None) -> tuple[float, float] | None:
    """Returns one-sided bounds, which widen with each further look."""
    first = draws.bounds(TAIL)
    tail = alpha_at(look or 1, TAIL)
    if not first or tail == TAIL:
        return first
    # Few resamples lie so far out, so the bounds widen at least as much as normal ones would.
    low, high = (draws.value + (bound - draws.value) * float(ndtri(tail) / ndtri(TAIL)) for bound in first)
    further = draws.bounds(tail) or first
    return min(low, further[0]), max(high, further[1])


def too_few(evidence: Evidence, limits: Validation) -> Ruling | None:
    n = evidence.n_panel_items
    least = limits.least_items
    if n < least:
        single = evidence.n_items - n
        reason = (
            f"{n:,} of {evidence.n_items:,} judged items were rated by two or more people; "
            f"a verdict needs {least}."
        )
        second = f" A second rating of the {single:,} that have one would count." if single else ""
        return Ruling("insufficient", reason, f"Have two people rate {least - n} more.{second}", least - n)
    if evidence.scale.pass_fail:
        rarer, side = min((int((evidence.majority[evidence.with_panel] == s).sum()), s) for s in (-1, 1))
        if rarer < least:
            word = "passed" if side > 0 else "failed"
            more = _rounded_up(n * least / rarer - n) if rarer else None
            step = (
                f"At this rate, rate about {more:,} more."
                if more
                else f"Rate items that are likely to be {word}."
            )
            return Ruling(
                "insufficient", f"People {word} only {rarer} items; a verdict needs {least}.", step, more
            )
    return None


def _ceiling(evidence: Evidence, limits: Validation) -> Ruling | None:
    values, counts = np.unique(evidence.panel.value[evidence.judged[evidence.panel.item]], return_counts=True)
    share = counts.max() / counts.sum()
    if evidence.scale.pass_fail or share < limits.ceiling_share:
        return None
    return Ruling(
        "ceiling",
        f"{share:.0%} of the people's ratings are {values[counts.argmax()]:g}, so these items cannot show "
        "whether the judge would notice a difference.",
        "Read the plain agreement only. Add calls with faults, real or planted, and rate those.",
    )


def people_disagree(
    evidence: Evidence, limits: Validation, measure: str = "rank correlation"
) -> Ruling | None:
    agreement = evidence.against_others[1].value
    if math.isnan(agreement):
        reason = "No person rated enough differing items alongside others to be compared with the judge."
        return Ruling("insufficient", reason, "Have the same people rate more of the same items.")
    if agreement >= limits.least_human_agreement:
        return None
    return Ruling(
        "rubric_unclear",
        f"The people hardly agree with each other ({measure} {agreement:.2f}, where "
        f"{limits.least_human_agreement:g} is needed), so there is nothing firm to hold a judge to.",
        "Rewrite this dimension's anchors, or train the raters, and rate again. "
        "Use no judge here until then.",
    )


def worse_than_a_person(evidence: Evidence, limits: Validation, look: int | None) -> Ruling | None:
    bounds = evidence.gap.bounds(TAIL)
    to_pass = bounds_to_pass(evidence.gap, look)
    line = -limits.gap_margin
    if not (bounds and to_pass):
        reason = f"Too few independent {evidence.bootstrap.unit} groups differ to bound the gap."
        return Ruling("inconclusive", reason, "Rate more items, from more groups.")
    if bounds[1] < line:
        step = "Keep people on this dimension. Another model or prompt may do better; calibration will not."
        return Ruling("not_trusted", f"{evidence.comparison} It is shown to be worse.", step)
    if to_pass[0] - _BOLDNESS / evidence.n_panel_clusters >= line:
        return None
    at_next_look = bounds_to_pass(evidence.gap, look + 1 if look else None) or to_pass
    more = _items_to_settle(evidence, (at_next_look[0], bounds[1]), line)
    return Ruling(
        "inconclusive",
        f"{evidence.comparison} It could still be worse by more than the {limits.gap_margin:g} allowed.",
        f"Rate about {more:,} more items, which should settle it."
        if more
        else "It lies so near the limit that more ratings are unlikely to settle it. Improve the judge.",
        more,
    )


def _fails_on_single_ratings(evidence: Evidence) -> Ruling | None:
    """The comparison with a person leaves out the items that only one person rated, which may differ."""
    item = np.flatnonzero(evidence.judged & ~evidence.with_panel)
    if len(item) < 2 * LEAST_TO_WARN:
        return None
    panel = evidence.panel
    [correlation] = evidence.bootstrap(Spearman(item, evidence.scores[item], panel.means[item], panel.items))
    bounds = correlation.bounds(TAIL)
    if not bounds or bounds[1] >= evidence.against_others[0].value / 2:
        return None
    return Ruling(
        "inconclusive",
        f"{evidence.comparison} But on the {len(item):,} items that only one person rated, its "
        f"correlation is {correlation.value:z.2f}.",
        "Have a second person rate those items, and validate again.",
    )


def _items_to_settle(evidence: Evidence, bounds: tuple[float, float], line: float) -> int | None:
    """Returns how many more items would bring a bound across `line`, if the gap stayed as it is."""
    gap = evidence.gap.value
    growth = np.geomspace(1.01, _MOST_GROWTH, 400)
    low, high = (gap + (bound - gap) / np.sqrt(growth) for bound in bounds)
    settled = growth[(low - _BOLDNESS / evidence.n_panel_clusters / growth >= line) | (high < line)]
    return _rounded_up(evidence.n_panel_items * (settled[0] - 1)) if len(settled) else None


def _off_level(evidence: Evidence, limits: Validation, look: int | None) -> Ruling | None:
    step = "Calibrate it, then validate the calibrated judge."
    if not evidence.same_scale:
        return Ruling("recalibrate", f"{evidence.comparison} But it uses another scale.", step)
    most = limits.most_bias_share * evidence.scale.range
    bounds = bounds_to_pass(evidence.bias, look)
    if not bounds or bounds[0] < -most or bounds[1] > most:
        problem = f"The difference is not shown to be within {most:g}."
    elif evidence.within_one.value < limits.least_within_one:
        problem = f"That is under the {limits.least_within_one:.0%} needed."
    else:
        return None
    return Ruling("recalibrate", f"{evidence.comparison} {_level(evidence)} {problem}", step)


def _level(evidence: Evidence) -> str:
    bias = evidence.bias.value
    scale = evidence.scale
    near = evidence.within_one.value
    if scale.pass_fail:
        rate = f"Its pass rate is {100 * abs(bias):.0f} points {'higher' if bias > 0 else 'lower'}"
        return f"{rate}, and it sides with the majority on {near:.0%} of items."
    point = "one point" if scale.point == 1 else f"{scale.point:g} points"
    level = f"It scores {abs(bias):.2f} {'higher' if bias > 0 else 'lower'} than people on average"
    return f"{level}, and within {point} of them on {near:.0%} of items."


def _rounded_up(count: float) -> int:
    step = 10 ** max(1, len(str(math.ceil(count))) - 2)
    return int(math.ceil(count / step) * step)

"""What an interval says of a rule, and how much more data would settle it."""

from dataclasses import replace
from math import ceil

import polars as pl

from secondear.features.gate.analysis.accounting import counted
from secondear.features.gate.analysis.amounts import Amounts
from secondear.features.gate.analysis.arms import Arms, Compared
from secondear.features.gate.analysis.question import Question
from secondear.records.estimate import Estimate
from secondear.records.gate import RuleOutcome, RuleResult
from secondear.stats.comparing import ALPHA, z_at
from secondear.stats.looks import alpha_at

_Z_OF_POWER = 0.84  # the normal quantile of 80%


def interval_result(
    arms: Arms, question: Question, rows: pl.DataFrame, compared: Compared, look: int = 1
) -> RuleResult:
    """Returns what the interval alone says."""
    alpha = alpha_at(look, ALPHA)
    gain = question.gain(compared)
    metric = question.metric
    span = None if metric.low is None or metric.high is None else metric.high - metric.low
    smallest = None
    if gain.low is not None:
        smallest = _reach(gain) * (1 + _Z_OF_POWER / z_at(alpha))
        if span and smallest > span:
            smallest = None
    gain = _within(gain, span)
    outcome, reason = verdict(gain, question.margin, question.amounts)
    return RuleResult(
        metric=question.name,
        difference=gain,
        result=outcome,
        reason=reason,
        baseline=compared.baseline,
        candidate=compared.candidate,
        margin=question.margin,
        better="lower" if question.is_lower_better else "higher",
        is_rate=question.is_rate,
        role="advisory" if question.rule.advisory else "binding",
        smallest_regression=smallest,
        look=look,
        confidence=1 - alpha,
        rows=counted(arms, [rows["left_out"]]),
    )


def verdict(gain: Estimate, margin: float, amounts: Amounts) -> tuple[RuleOutcome, str]:
    """Returns what an interval says of a rule, and why."""
    if gain.low is None or gain.high is None:
        return "inconclusive", f"There is no interval: {gain.reason}."
    if gain.low > 0:
        return "pass", "It is better."
    if gain.low > -margin:
        return "pass", f"It is not worse by {amounts.change(margin)} or more."
    if gain.high < 0:
        return "fail", f"It is worse, by {amounts.between(-gain.high, -gain.low)}."
    return (
        "inconclusive",
        f"It could be worse by {amounts.change(-gain.low)}, which is over the margin of "
        f"{amounts.change(margin)}; this little data ships only a clear improvement.",
    )


def _within(gain: Estimate, span: float | None) -> Estimate:
    """Cuts an interval to what the scale allows: a rate cannot fall by more than 100 points."""
    if not span or gain.value is None or gain.low is None or gain.high is None:
        return gain
    most = max(span, abs(gain.value))
    return replace(gain, low=max(gain.low, -most), high=min(gain.high, most))


def _reach(difference: Estimate) -> float:
    return ((difference.high or 0) - (difference.low or 0)) / 2


def more_conversations(question: Question, compared: Compared, look: int) -> int | None:
    """Returns how many more conversations would settle an inconclusive rule at the next look."""
    gain = question.gain(compared)
    if gain.low is None or gain.value is None:
        return None
    room = max(gain.value + question.margin, -gain.value)
    if room <= 1e-9:
        return None
    next_reach = _reach(gain) * z_at(alpha_at(look + 1, ALPHA)) / z_at(alpha_at(look, ALPHA))
    return max(1, ceil(compared.conversations * ((next_reach / room) ** 2 - 1)))

"""What a rule asks, once the data has filled in what it leaves open."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from secondear.features.gate.analysis.amounts import Amounts
from secondear.features.gate.analysis.arms import Compared
from secondear.features.gate.analysis.corrected import PeopleRatings
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.observations import GAPS, Observations
from secondear.records.score import Metric
from secondear.records.settings import GateRule

_RATE_MARGIN = 0.05
_POOLED_GAP = re.compile(r"response_gap_p(\d\d)_s")


@dataclass(frozen=True, kw_only=True)
class Question:
    """A rule, with all that it leaves open filled in from the data."""

    rule: GateRule
    name: str
    metric: Metric
    percent: float | None
    is_rate: bool
    is_lower_better: bool
    margin: float

    @property
    def amounts(self) -> Amounts:
        return Amounts(self.name, self.is_rate)

    def gain(self, compared: Compared) -> Estimate:
        return _negated(compared.difference) if self.is_lower_better else compared.difference


def question_of(data: Observations, rule: GateRule, ratings: Mapping[str, PeopleRatings]) -> Question:
    percent = rule.percentile
    if (pooled := _POOLED_GAP.fullmatch(rule.metric)) and GAPS in data.frame:
        metric = Metric(name=GAPS, better="lower")
        name = rule.metric
        percent = float(pooled[1])
    else:
        metric = data.metric(rule.metric, "The gate's rule")
        name = metric.name + (f" p{percent:g}" if percent else "")
    if people := ratings.get(metric.name):
        metric = replace(metric, low=people.ends[0], high=people.ends[1])
    is_rate = (metric.low, metric.high) == (0, 1) and not percent
    margin = rule.margin
    if margin is None:
        margin = _RATE_MARGIN if is_rate else 0.0
    if is_rate and margin > 1:
        raise InputError(
            f'The margin of {margin:g} would pass any loss in "{name}", which is a rate from 0 to 1. '
            "Write 5 points as 0.05. Metrics in different units need a rule each, in secondear.toml."
        )
    return Question(
        rule=rule,
        name=name,
        metric=metric,
        percent=percent,
        is_rate=is_rate,
        is_lower_better=(rule.better or metric.better) == "lower",
        margin=margin,
    )


def is_on_a_judge(data: Observations, rule: GateRule, column: str) -> bool:
    """Tells whether a rule's column holds a judge's scores. On a sheet, only its name or the rule says so."""
    return bool(rule.judge) or column in data.judged or "judge" in column


def _negated(estimate: Estimate) -> Estimate:
    """Flips an estimate's sign, so that more is better."""
    value, low, high = (
        None if number is None else 0 - number for number in (estimate.value, estimate.high, estimate.low)
    )
    return replace(estimate, value=value, low=low, high=high)

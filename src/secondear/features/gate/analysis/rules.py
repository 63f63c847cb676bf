"""Each rule's result, and the decision that they make together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from secondear.features.gate.analysis.arms import Arms, Compared
from secondear.pipeline.trust import Trust
from secondear.records.estimate import Estimate
from secondear.records.gate import Decision, RuleOutcome, RuleResult
from secondear.records.observations import GAPS
from secondear.records.score import Metric
from secondear.records.settings import GateRule
from secondear.render.numbers import three_digits

COMPLETED = "completed"
_RATE_MARGIN = 0.05
_LEAST_COVERAGE = 0.9
# Turns an interval's half-width into the effect that it detects with 80% power.
_POWER_FACTOR = (1.96 + 0.84) / 1.96
_POOLED_GAP = re.compile(r"response_gap_p(\d\d)_s")


@dataclass(frozen=True)
class GateDecision:
    arms: Arms
    trust: Trust

    def result(self, rule: GateRule) -> RuleResult:
        data = self.arms.data
        percent = rule.percentile
        if (pooled := _POOLED_GAP.fullmatch(rule.metric)) and GAPS in data.frame:
            metric = Metric(name=GAPS, better="lower")
            name = rule.metric
            percent = float(pooled[1])
        else:
            metric = data.metric(rule.metric, "The gate's rule")
            name = metric.name + (f" p{percent:g}" if percent else "")
        better = rule.better or metric.better or "higher"
        is_rate = (metric.low, metric.high) == (0, 1) and not percent
        margin = rule.margin
        if margin is None:
            margin = _RATE_MARGIN if is_rate else 0.0
        compared = self.arms.compare(metric, percent)
        difference = _turned(compared.difference) if better == "lower" else compared.difference
        outcome, reason = _tripwire(difference, margin) if name == COMPLETED else _verdict(difference, margin)
        more = _more(difference, margin, compared) if outcome == "inconclusive" else None
        if rule.margin is None and not is_rate and outcome != "fail":
            reason += " It has no margin, so only an improvement passes; --margin gives it one."
        if more:
            reason += f" About {more:,} more conversations would settle it, if the difference stays as it is."
        is_judged = rule.judge or metric.name in data.judged or "judge" in metric.name
        if is_judged and (doubt := self.trust.doubt(data, metric.name, difference.value or 0)):
            outcome = "inconclusive"
            reason = doubt
            more = None
        elif (
            name != COMPLETED
            and difference.low is not None
            and compared.coverage < _LEAST_COVERAGE
            and (outcome == "pass" or is_judged)
        ):
            outcome = "inconclusive"
            more = None
            reason = f"Only {compared.coverage:.0%} of one side has a value, and the rest may differ."
        return RuleResult(
            metric=name,
            difference=difference,
            result=outcome,
            reason=reason,
            baseline=compared.baseline,
            candidate=compared.candidate,
            margin=margin,
            better=better,
            is_rate=is_rate,
            role="advisory" if rule.advisory else "tripwire" if name == COMPLETED else "binding",
            smallest_regression=None if difference.low is None else _POWER_FACTOR * _reach(difference),
            more_conversations=more,
        )

    def pleased_but_failing(self) -> list[str]:
        """Warns of each satisfaction metric that rose while the reward fell."""
        data = self.arms.data

        def change(name: str) -> float:
            return self.arms.compare(data.metric(name, "")).difference.value or 0

        if "reward" not in data.numeric or change("reward") >= 0:
            return []
        names = [name for name in data.numeric if re.search("satisf|csat|rating", name.rpartition(".")[2])]
        risen = [name for name in names if change(name) > 0]
        return [
            f"Satisfaction ({name}) rose while task success fell: callers can be pleased by conversations "
            "that failed."
            for name in risen
        ]


def decide(results: Sequence[RuleResult]) -> tuple[Decision, str]:
    def named(outcome: RuleOutcome) -> str:
        return ", ".join(
            rule.metric for rule in results if rule.result == outcome and rule.role != "advisory"
        )

    if named("fail"):
        return "hold", f"The candidate is worse on {named('fail')}."
    if named("inconclusive"):
        return "inconclusive", f"The evidence does not settle {named('inconclusive')}."
    if all(rule.role != "binding" for rule in results):
        return (
            "inconclusive",
            "No rule can ship a candidate: there is no reward, and completion alone never does. Name a "
            "--metric.",
        )
    return "ship", "The candidate is shown to be no worse, within each rule's margin."


def _verdict(difference: Estimate, margin: float) -> tuple[RuleOutcome, str]:
    if difference.low is None or difference.high is None:
        return "inconclusive", f"There is no interval: {difference.reason}."
    if difference.low > -margin:
        return "pass", "It is better." if difference.low > 0 else f"It is not worse by {margin:g} or more."
    if difference.high < 0:
        return "fail", f"It is worse, by {three_digits(-difference.high)} to {three_digits(-difference.low)}."
    return (
        "inconclusive",
        f"It could be worse by {three_digits(-difference.low)}, which is over the margin of {margin:g}; "
        "this little data ships only a clear improvement.",
    )


def _tripwire(difference: Estimate, margin: float) -> tuple[RuleOutcome, str]:
    if difference.high is not None and difference.high < -margin:
        return "fail", f"Fewer conversations end normally, by at least {three_digits(-difference.high)}."
    return "pass", "It did not trip, which ships nothing by itself."


def _turned(estimate: Estimate) -> Estimate:
    """Flips an estimate's sign, so that more is better."""
    value, low, high = (
        None if number is None else 0 - number for number in (estimate.value, estimate.high, estimate.low)
    )
    return replace(estimate, value=value, low=low, high=high)


def _reach(difference: Estimate) -> float:
    return ((difference.high or 0) - (difference.low or 0)) / 2


def _more(difference: Estimate, margin: float, compared: Compared) -> int | None:
    """Returns how many more conversations would settle an inconclusive rule."""
    if difference.low is None or difference.value is None:
        return None
    room = max(difference.value + margin, -difference.value)
    if room > 1e-9:
        return max(1, ceil(compared.conversations * ((_reach(difference) / room) ** 2 - 1)))
    return None

"""A rule's figures in words. Each rule keeps to one unit: a rate's changes are in percentage points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from secondear.records.gate import RuleResult
from secondear.render.numbers import three_digits

COMPLETED = "completed"


@dataclass(frozen=True)
class Amounts:
    metric: str
    is_rate: bool

    def level(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        return f"{value:z.1%}" if self.is_rate else three_digits(value) + self._unit

    def change(self, value: float | None, sign: str = "") -> str:
        return "n/a" if value is None else self._bare(value, sign) + self._unit

    def between(self, low: float, high: float, sign: str = "") -> str:
        return f"{self._bare(low, sign)} to {self.change(high, sign)}"

    def _bare(self, change: float, sign: str) -> str:
        return f"{100 * change:{sign}z.1f}" if self.is_rate else three_digits(change, sign)

    @property
    def _unit(self) -> str:
        if self.is_rate:
            return " points"
        suffix = re.search(r"_(m?s)( p[\d.]+)?$", self.metric)
        return f" {suffix[1]}" if suffix else ""


def losses(rules: Sequence[RuleResult]) -> str:
    """Names each loss that a tripwire or an advisory rule let through. It is empty if there is none."""
    phrases = []
    for rule in rules:
        if rule.role == "binding" or rule.baseline is None or rule.candidate is None:
            continue
        if rule.result == "fail" or (rule.difference.value or 0) < -rule.margin:
            amounts = Amounts(rule.metric, rule.is_rate)
            name = "completion" if rule.metric == COMPLETED else rule.metric
            verb = "fell" if rule.candidate < rule.baseline else "rose"
            phrases.append(
                f"{name} {verb} from {amounts.level(rule.baseline)} to {amounts.level(rule.candidate)}"
            )
    return " and ".join(phrases)

"""The decision that the rules' results make together."""

from collections.abc import Sequence

from secondear.features.gate.analysis.amounts import losses
from secondear.records.gate import Decision, RuleOutcome, RuleResult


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
    if lost := losses(results):
        binding = ", ".join(rule.metric for rule in results if rule.role == "binding")
        return "ship", f"The candidate is shown to be within the margin on {binding}, but {lost}."
    return "ship", "The candidate is shown to be no worse, within each rule's margin."

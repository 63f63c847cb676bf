"""Rules that limit a metric."""

from dataclasses import replace

from secondear.records.rules import Rule
from secondear.records.score import Moment, Score
from secondear.records.scored import ScoredConversation
from secondear.scorers.rules.results import VIOLATION, checked, unchecked


def check_limits(rule: Rule, value: float | None, scored: ScoredConversation) -> Score:
    if value is None:
        return unchecked(rule, "cannot_tell", f"It has no {rule.metric}.")
    is_over = rule.at_most is not None and value > rule.at_most
    if not is_over and (rule.at_least is None or value >= rule.at_least):
        return checked(rule, [])
    evidence = [
        moment
        for assessment in scored.assessments
        for score in assessment.scores
        if score.metric == rule.metric
        for moment in score.moments
    ]
    evidence += [moment for moment in scored.moments if (rule.metric or "").startswith(moment.kind)]
    worst = max(evidence, key=lambda moment: moment.severity, default=Moment(kind=VIOLATION))
    limit = f"over {rule.at_most:g}" if is_over else f"under {rule.at_least:g}"
    moment = replace(worst, kind=VIOLATION, severity=rule.severity, measurements={})
    return checked(rule, [moment], f"{rule.metric} is {value:g}, {limit}.")

"""Each rule's result, with the doubts that keep it from passing."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from secondear.features.gate.analysis.accounting import shortfall
from secondear.features.gate.analysis.amounts import COMPLETED
from secondear.features.gate.analysis.arms import Arms, Compared
from secondear.features.gate.analysis.corrected import CorrectedComparison, PeopleRatings, advice
from secondear.features.gate.analysis.intervals import interval_result, more_conversations, verdict
from secondear.features.gate.analysis.question import Question, is_on_a_judge, question_of
from secondear.features.gate.analysis.row_identities import known_identities, row_identities
from secondear.pipeline.trust import Trust
from secondear.records.estimate import Estimate
from secondear.records.gate import RuleOutcome, RuleResult
from secondear.records.settings import GateRule
from secondear.stats.comparing import ALPHA
from secondear.stats.looks import alpha_at


@dataclass(frozen=True)
class GateDecision:
    arms: Arms
    trust: Trust
    # Given a rule's name and its rows, it says which look at them this is.
    look_of: Callable[[str, Iterable[str]], int] = lambda name, rows: 1
    ratings: Mapping[str, PeopleRatings] = field(default_factory=dict)  # by the column that they correct

    def result(self, rule: GateRule) -> RuleResult:
        question = question_of(self.arms.data, rule, self.ratings)
        rows = self.arms.rows_for(question.metric, question.percent)
        if question.name == COMPLETED:
            return self._completion_tripwire(question, rows)
        if question.metric.name in self.ratings:
            return self._corrected(question, rows)
        look = self.look_of(question.name, known_identities(self.arms, rows))
        compared = self.arms.compare(question.metric, question.percent, alpha_at(look, ALPHA))
        result = interval_result(self.arms, question, rows, compared, look)
        if doubt := self._doubt(question, rows, compared, result.result):
            return replace(result, result="inconclusive", reason=doubt)
        reason = _reason_with_notes(question, result)
        more = more_conversations(question, compared, look) if result.result == "inconclusive" else None
        if more:
            reason += f" About {more:,} more conversations would settle it, if the difference stays as it is."
        return replace(result, reason=reason, more_conversations=more)

    def reward_tripwire(self, rule: GateRule) -> RuleResult:
        """Fails on a clear fall in reward. Looks are not counted, as a wider interval would trip less."""
        question = question_of(self.arms.data, rule, self.ratings)
        compared = self.arms.compare(question.metric)
        result = interval_result(self.arms, question, self.arms.rows_for(question.metric), compared)
        if rule.advisory:
            return result
        result = replace(result, role="tripwire")
        if result.result == "fail":
            reason = f"{result.reason} A clear fall in reward holds a release, unless its rule is advisory."
            return replace(result, reason=reason)
        if result.result == "pass" and (hidden := self._hidden_loss(question, compared)):
            return replace(result, result="inconclusive", reason=hidden)
        return replace(result, result="pass", reason=_untripped(compared.difference))

    def left_out(self, rule: GateRule) -> pl.Series:
        """Returns for each row the reason why this rule leaves it out, or null."""
        question = question_of(self.arms.data, rule, self.ratings)
        if people := self.ratings.get(question.metric.name):
            return CorrectedComparison(self.arms, question.metric, people).rows["left_out"]
        return self.arms.rows_for(question.metric, question.percent)["left_out"]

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

    def _corrected(self, question: Question, rows: pl.DataFrame) -> RuleResult:
        """Rules on what people would say. The judge only narrows the interval, so it needs no trust."""
        people = self.ratings[question.metric.name]
        comparison = CorrectedComparison(self.arms, question.metric, people)
        lack = comparison.lack()
        look = 1
        if not lack:  # with no interval nothing could have shipped, so no look is spent
            rated = row_identities(self.arms, rows).gather(np.repeat(np.arange(rows.height), people.counts))
            identities = [*known_identities(self.arms, rows), *(f"rated {identity}" for identity in rated)]
            look = self.look_of(f"{question.name}, corrected", identities)
        compared = comparison.compare(alpha_at(look, ALPHA))
        result = interval_result(self.arms, question, comparison.rows, compared, look)
        doubt = None if result.result == "fail" else shortfall(self.arms, rows)
        if result.result == "pass":
            doubt = doubt or next(iter(self.arms.data.guesses), None) or self._hidden_loss(question, compared)
        if doubt:
            return replace(result, result="inconclusive", reason=doubt, correction=comparison.record(None))

        def settles(difference: Estimate) -> bool:
            gain = question.gain(Compared(difference=difference))
            return verdict(gain, question.margin, question.amounts)[0] != "inconclusive"

        reason = _reason_with_notes(question, result)
        more = None
        if result.result == "inconclusive":
            more = comparison.more_ratings(alpha_at(look + 1, ALPHA), settles)
            reason += f" {advice(more, is_first_sample=bool(lack))}"
        if note := comparison.tuning_note():
            reason += f" {note}"
        return replace(result, reason=reason, correction=comparison.record(more))

    def _completion_tripwire(self, question: Question, rows: pl.DataFrame) -> RuleResult:
        result = interval_result(
            self.arms, question, rows, self.arms.compare(question.metric, question.percent)
        )
        if not question.rule.advisory:
            result = replace(result, role="tripwire")
        high = result.difference.high
        if high is not None and high < -question.margin:
            reason = f"Fewer conversations end normally, by at least {question.amounts.change(-high)}."
            return replace(result, result="fail", reason=reason)
        return replace(result, result="pass", reason=_untripped(result.difference))

    def _doubt(
        self, question: Question, rows: pl.DataFrame, compared: Compared, outcome: RuleOutcome
    ) -> str | None:
        """Says why the interval's outcome cannot be relied on, if so."""
        data = self.arms.data
        column = question.metric.name
        is_judged = is_on_a_judge(data, question.rule, column)
        if is_judged and (doubt := self.trust.doubt(data, column, compared.difference.value or 0)):
            return doubt
        if outcome == "fail" and not is_judged:
            return None
        if doubt := shortfall(self.arms, rows):
            return doubt
        if outcome != "pass":
            return None
        return (
            next(iter(data.guesses), None)
            or _off_the_scale(column, rows)
            or self._hidden_loss(question, compared)
        )

    def _hidden_loss(self, question: Question, compared: Compared) -> str | None:
        """Says so if a loss lies in a few large units, whose many rows count as one."""
        if compared.by_row is None:
            return None
        loss = compared.by_row if question.is_lower_better else -compared.by_row
        if loss <= question.margin + 1e-9:
            return None
        kind, name, size = self.arms.largest_unit()
        return (
            f"Counting every conversation, it is worse by {question.amounts.change(loss)}. That is hidden "
            f'because each {kind} counts once, and "{name}" has {size:,} conversations. If they are not '
            f"really one {kind}, give each its own; or leave them out with --where."
        )


def _reason_with_notes(question: Question, result: RuleResult) -> str:
    reason = result.reason
    if question.rule.margin is None and not question.is_rate and result.result != "fail":
        reason += " It has no margin, so only an improvement passes; --margin gives it one."
    if result.look > 1:
        reason += f" This is look {result.look} at data that has grown, so the interval is wider."
    return reason


def _off_the_scale(column: str, rows: pl.DataFrame) -> str | None:
    """A code for "missing", such as 999, would pass for a great success."""
    is_off = pl.col("is_known") & ~pl.col("value").is_between(0, 1)
    off = rows.filter(is_off)
    if column != "reward" or off.is_empty() or not off["side"].all():
        return None
    return (
        f"{off.height:,} of the candidate's rewards, such as {off['value'][0]:g}, lie outside 0 to 1, where "
        "all of the baseline's lie. Correct them, or leave them blank."
    )


def _untripped(difference: Estimate) -> str:
    if difference.value is None:
        return f"It could not be checked: {difference.reason}."
    return "It shows no loss clear enough to hold the release."

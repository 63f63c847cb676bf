"""Each rule's result, and the decision that they make together."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, gcd

import numpy as np
import polars as pl

from secondear.features.gate.analysis.accounting import counted, shortfall
from secondear.features.gate.analysis.amounts import COMPLETED, Amounts, losses
from secondear.features.gate.analysis.arms import Arms, Compared
from secondear.features.gate.analysis.corrected import CorrectedComparison, PeopleRatings, advice
from secondear.pipeline.trust import Trust
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.gate import Decision, RuleOutcome, RuleResult
from secondear.records.observations import GAPS, STATED_ID
from secondear.records.score import Metric
from secondear.records.settings import GateRule
from secondear.stats.comparing import ALPHA, z_at
from secondear.stats.looks import alpha_at

_RATE_MARGIN = 0.05
_Z_OF_POWER = 0.84  # the normal quantile of 80%
_POOLED_GAP = re.compile(r"response_gap_p(\d\d)_s")
_ROW_IDENTITY = (STATED_ID, "agent", "domain", "task", "user", "started_at")


@dataclass(frozen=True, kw_only=True)
class _Question:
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
        return _turned(compared.difference) if self.is_lower_better else compared.difference


@dataclass(frozen=True)
class GateDecision:
    arms: Arms
    trust: Trust
    # Given a rule's name and its rows, it says which look at them this is.
    look_of: Callable[[str, Iterable[str]], int] = lambda name, rows: 1
    ratings: Mapping[str, PeopleRatings] = field(default_factory=dict)  # by the column that they correct

    def result(self, rule: GateRule) -> RuleResult:
        question = self._question(rule)
        rows = self.arms.rows_for(question.metric, question.percent)
        if question.name == COMPLETED:
            return self._completion_tripwire(question, rows)
        if question.metric.name in self.ratings:
            return self._corrected(question, rows)
        look = self.look_of(question.name, self._identities(rows))
        compared = self.arms.compare(question.metric, question.percent, alpha_at(look, ALPHA))
        result = self._result(question, rows, compared, look)
        if doubt := self._doubt(question, rows, compared, result.result):
            return replace(result, result="inconclusive", reason=doubt)
        reason = result.reason
        if rule.margin is None and not question.is_rate and result.result != "fail":
            reason += " It has no margin, so only an improvement passes; --margin gives it one."
        if look > 1:
            reason += f" This is look {look} at data that has grown, so the interval is wider."
        more = _more(question, compared, look) if result.result == "inconclusive" else None
        if more:
            reason += f" About {more:,} more conversations would settle it, if the difference stays as it is."
        return replace(result, reason=reason, more_conversations=more)

    def reward_tripwire(self, rule: GateRule) -> RuleResult:
        """Fails on a clear fall in reward. Looks are not counted, as a wider interval would trip less."""
        question = self._question(rule)
        compared = self.arms.compare(question.metric)
        result = self._result(question, self.arms.rows_for(question.metric), compared)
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
        question = self._question(rule)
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

    def _question(self, rule: GateRule) -> _Question:
        data = self.arms.data
        percent = rule.percentile
        if (pooled := _POOLED_GAP.fullmatch(rule.metric)) and GAPS in data.frame:
            metric = Metric(name=GAPS, better="lower")
            name = rule.metric
            percent = float(pooled[1])
        else:
            metric = data.metric(rule.metric, "The gate's rule")
            name = metric.name + (f" p{percent:g}" if percent else "")
        if people := self.ratings.get(metric.name):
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
        return _Question(
            rule=rule,
            name=name,
            metric=metric,
            percent=percent,
            is_rate=is_rate,
            is_lower_better=(rule.better or metric.better) == "lower",
            margin=margin,
        )

    def _result(
        self, question: _Question, rows: pl.DataFrame, compared: Compared, look: int = 1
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
            rows=counted(self.arms, [rows["left_out"]]),
        )

    def _corrected(self, question: _Question, rows: pl.DataFrame) -> RuleResult:
        """Rules on what people would say. The judge only narrows the interval, so it needs no trust."""
        people = self.ratings[question.metric.name]
        comparison = CorrectedComparison(self.arms, question.metric, people)
        lack = comparison.lack()
        look = 1
        if not lack:  # with no interval nothing could have shipped, so no look is spent
            rated = self._row_identities(rows).gather(np.repeat(np.arange(rows.height), people.counts))
            identities = [*self._identities(rows), *(f"rated {identity}" for identity in rated)]
            look = self.look_of(f"{question.name}, corrected", identities)
        compared = comparison.compare(alpha_at(look, ALPHA))
        result = self._result(question, comparison.rows, compared, look)
        doubt = None if result.result == "fail" else shortfall(self.arms, rows)
        if result.result == "pass":
            doubt = doubt or next(iter(self.arms.data.guesses), None) or self._hidden_loss(question, compared)
        if doubt:
            return replace(result, result="inconclusive", reason=doubt, correction=comparison.record(None))

        def settles(difference: Estimate) -> bool:
            gain = question.gain(Compared(difference=difference))
            return verdict(gain, question.margin, question.amounts)[0] != "inconclusive"

        reason = result.reason
        if question.rule.margin is None and not question.is_rate and result.result != "fail":
            reason += " It has no margin, so only an improvement passes; --margin gives it one."
        if look > 1:
            reason += f" This is look {look} at data that has grown, so the interval is wider."
        more = None
        if result.result == "inconclusive":
            more = comparison.more_ratings(alpha_at(look + 1, ALPHA), settles)
            reason += f" {advice(more, is_first_sample=bool(lack))}"
        return replace(result, reason=reason, correction=comparison.record(more))

    def _completion_tripwire(self, question: _Question, rows: pl.DataFrame) -> RuleResult:
        result = self._result(question, rows, self.arms.compare(question.metric, question.percent))
        if not question.rule.advisory:
            result = replace(result, role="tripwire")
        high = result.difference.high
        if high is not None and high < -question.margin:
            reason = f"Fewer conversations end normally, by at least {question.amounts.change(-high)}."
            return replace(result, result="fail", reason=reason)
        return replace(result, result="pass", reason=_untripped(result.difference))

    def _doubt(
        self, question: _Question, rows: pl.DataFrame, compared: Compared, outcome: RuleOutcome
    ) -> str | None:
        """Says why the interval's outcome cannot be relied on, if so."""
        data = self.arms.data
        column = question.metric.name
        is_judged = question.rule.judge or column in data.judged or "judge" in column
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

    def _hidden_loss(self, question: _Question, compared: Compared) -> str | None:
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

    def _row_identities(self, rows: pl.DataFrame) -> pl.Series:
        """Describes each row. Another build's rows differ in their ids or their values."""
        frame = self.arms.data.frame
        parts = [rows["side"], rows["value"].round(9), *(frame[n] for n in _ROW_IDENTITY if n in frame)]
        texts = (part.cast(pl.String).fill_null("") for part in parts)
        identities = pl.select(pl.concat_str(*texts, separator="\x1f", ignore_nulls=True)).to_series()
        return identities.str.to_lowercase()

    def _identities(self, rows: pl.DataFrame) -> Iterable[str]:
        """Describes each row that has a value."""
        counts = Counter(self._row_identities(rows).filter(rows["is_known"]).to_list())
        # Copying every trial of every task leaves the tasks' means as they were, so it is no new look.
        copies = gcd(*set(counts.values())) if rows["has_task"].all() else 1
        return (identity for identity, count in counts.items() for _ in range(count // copies))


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


def _untripped(difference: Estimate) -> str:
    if difference.value is None:
        return f"It could not be checked: {difference.reason}."
    return "It did not trip, which ships nothing by itself."


def _within(gain: Estimate, span: float | None) -> Estimate:
    """Cuts an interval to what the scale allows: a rate cannot fall by more than 100 points."""
    if not span or gain.value is None or gain.low is None or gain.high is None:
        return gain
    most = max(span, abs(gain.value))
    return replace(gain, low=max(gain.low, -most), high=min(gain.high, most))


def _turned(estimate: Estimate) -> Estimate:
    """Flips an estimate's sign, so that more is better."""
    value, low, high = (
        None if number is None else 0 - number for number in (estimate.value, estimate.high, estimate.low)
    )
    return replace(estimate, value=value, low=low, high=high)


def _reach(difference: Estimate) -> float:
    return ((difference.high or 0) - (difference.low or 0)) / 2


def _more(question: _Question, compared: Compared, look: int) -> int | None:
    """Returns how many more conversations would settle an inconclusive rule at the next look."""
    gain = question.gain(compared)
    if gain.low is None or gain.value is None:
        return None
    room = max(gain.value + question.margin, -gain.value)
    if room <= 1e-9:
        return None
    next_reach = _reach(gain) * z_at(alpha_at(look + 1, ALPHA)) / z_at(alpha_at(look, ALPHA))
    return max(1, ceil(compared.conversations * ((next_reach / room) ** 2 - 1)))

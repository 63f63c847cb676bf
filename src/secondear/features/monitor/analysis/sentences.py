"""What an alert says about the conversations that raised it."""

from secondear.render.metrics import plain_metric
from secondear.render.numbers import number, three_digits

# What a bad conversation did, by the metric's name and whether lower is better.
_BAD_OUTCOMES = {
    ("failed", True): "failed",
    ("failure", True): "failed",
    ("error", True): "had an error",
    ("reached_person", False): "reached no person",
    ("handoff", True): "were handed to a person",
    ("called_back", True): "were followed by another call",
    ("rule_violations", True): "broke a rule",
    ("completed", False): "did not end normally",
    ("reward", False): "failed their task",
    ("success", False): "did not succeed",
    ("no_perceived_error", False): "had a perceived error",
}


def share_sentence(count: int, n: int, cohort: str | None, outcome: str) -> str:
    """Returns the start of a sentence, such as "17 of the last 31 conversations failed (55%)"."""
    return f"{count:,} of the last {conversations(n, cohort)} {outcome} ({number(count / n, 'share')})"


def conversations(n: int, cohort: str | None) -> str:
    counted = "conversation" if n == 1 else f"{n:,} conversations"
    return f"{counted} in the cohort {cohort}" if cohort else counted


def bad_outcome(metric: str, lower_is_better: bool) -> str:
    """Says what happened in a conversation that has the worse value of a yes-or-no metric."""
    name = _without_judge(metric)
    words = name.removeprefix("is_").removeprefix("was_").replace("_", " ")
    if known := _BAD_OUTCOMES.get((name, lower_is_better)):
        return known
    if name.startswith("outcome="):
        had = "had the outcome" if lower_is_better else "had another outcome than"
        return f'with a known outcome {had} "{name.removeprefix("outcome=")}"'
    if name.startswith("rule_") and not lower_is_better:
        return f"broke the rule {name.removeprefix('rule_')}"
    if " " not in words and words.endswith("ed"):
        return f"were {words}" if lower_is_better else f"were not {words}"
    if not lower_is_better:
        return f'did not pass "{words}"'
    if name.endswith("_s"):
        return f"had {_amount(name, 0, 'over')}"
    if name.startswith("had_"):
        return words
    return f"had {words}" if words.endswith("s") else f'were marked "{words}"'


def value_beyond(metric: str, value: float, lower_is_better: bool) -> str:
    return f"had {_amount(_without_judge(metric), value, 'over' if lower_is_better else 'under')}"


def mean_sentence(metric: str, mean: float, n: int, cohort: str | None) -> str:
    name = _without_judge(metric)
    if n == 1:
        return f"A {conversations(1, cohort)} had {_amount(name, mean, 'of')}"
    return f"The last {conversations(n, cohort)} had a mean {_amount(name, mean, 'of')}"


def ending(metric: str) -> str:
    """Ends a sentence, naming the judge if the metric is a judge's."""
    judge = metric.rpartition(".")[0]
    return f", according to {judge}." if judge else "."


def violation_sentence(rule: str, count: int) -> str:
    if count == 1:
        return f"A conversation broke the rule {rule}."
    return f"{count:,} conversations broke the rule {rule}."


def _amount(name: str, value: float, relation: str) -> str:
    """Returns words such as "dead air over 5 s". A metric of the user's own keeps its name."""
    metric = plain_metric(name)
    if not metric.explanation:
        return f"{name} {relation} {three_digits(value)}"
    words, _, statistic = metric.name.lower().partition(", ")
    words += f" ({statistic})" if statistic else ""
    return f"{words} {relation} {three_digits(value) if metric.unit == 'yes or no' else metric.shown(value)}"


def _without_judge(metric: str) -> str:
    return metric.rpartition(".")[2]

"""Which rules a gate runs, from the settings, the options and the columns that there are."""

from collections.abc import Sequence

from pydantic import ValidationError

from secondear.features.gate.analysis.amounts import COMPLETED
from secondear.records.errors import InputError
from secondear.records.selection import field_name
from secondear.records.settings import GateRule

REWARD = "reward"
_FOR_SIMULATED_CALLS = [GateRule(metric="response_gap_p50_s", margin=0.2), GateRule(metric="yield_rate")]


def chosen_rules(
    configured: Sequence[GateRule],
    metrics: Sequence[str],
    margin: float | None,
    better: str | None,
    columns: Sequence[str],
) -> list[GateRule]:
    usual = [GateRule(metric=REWARD)] if REWARD in columns else []
    if "yield_rate" in columns:
        usual += _FOR_SIMULATED_CALLS
    known = {rule.metric: rule for rule in (*usual, *configured)}
    if metrics:
        asked = [known.get(name) or GateRule(metric=name) for name in metrics]
    else:
        asked = list(configured or usual)
    rules = []
    for rule in asked:
        # Beside other metrics, --better is meant for those: more reward is never worse.
        keeps_direction = len(asked) > 1 and _is_on(rule, REWARD, columns)
        rules.append(_with_options(rule, margin, None if keeps_direction else better))
    if COMPLETED in columns and not any(_is_on(rule, COMPLETED, columns) for rule in rules):
        rules.append(known.get(COMPLETED) or GateRule(metric=COMPLETED))
    return rules


def reward_tripwire(
    rules: Sequence[GateRule], configured: Sequence[GateRule], columns: Sequence[str]
) -> GateRule | None:
    """Returns the rule that watches the reward where none of `rules` does. The settings' own comes first."""
    if REWARD not in columns or any(_is_on(rule, REWARD, columns) for rule in rules):
        return None
    return next((rule for rule in configured if _is_on(rule, REWARD, columns)), GateRule(metric=REWARD))


def _is_on(rule: GateRule, column: str, columns: Sequence[str]) -> bool:
    """Tells whether a rule is on the mean of this column."""
    return field_name(rule.metric, columns) == column and rule.percentile is None


def _with_options(rule: GateRule, margin: float | None, better: str | None) -> GateRule:
    given = {name: value for name, value in (("margin", margin), ("better", better)) if value is not None}
    try:
        return GateRule.model_validate(rule.model_dump() | given)
    except ValidationError as error:
        raise InputError(f"--{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None

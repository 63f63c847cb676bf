"""Rules on the rate of a category, such as outcome=failed."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import polars as pl

from secondear.records.errors import InputError
from secondear.records.observations import Judged, Observations
from secondear.records.selection import Condition
from secondear.records.settings import GateRule

_OPTION = "The gate's rule"


def with_category_rates(data: Observations, rules: Sequence[GateRule]) -> Observations:
    """Adds a column for each such rule."""
    for rule in rules:
        if "=" in rule.metric and rule.metric not in data.frame:
            data = _with_rate(data, rule.metric)
            if not (rule.better or data.metrics[rule.metric].better):
                raise InputError(f'Say which way is better for "{rule.metric}": add --better lower or higher')
    return data


def _with_rate(data: Observations, metric: str) -> Observations:
    data = data.with_rates([metric], _OPTION)
    name = data.name(Condition.parse(metric).key, _OPTION)
    # A log tells of failures more often than of successes, so an unknown is a gap in the evidence.
    is_gap = data.frame[name].is_null()
    by_judge = {judge: data.frame["key"].is_in(keys) for judge, keys in data.answered.get(name, {}).items()}
    if judges := [judge for judge, rows in by_judge.items() if rows.any()]:
        # A judge's answers on one side cannot be set against the log's on the other.
        is_answered = pl.select(pl.any_horizontal(by_judge.values())).to_series()
        is_gap |= ~is_answered & data.frame[metric].is_not_null()
        judged = Judged(
            sources=tuple(dict.fromkeys(source for judge in judges for source in judge.sources)),
            dimension=name,
            served_models=tuple(sorted({model for judge in judges for model in judge.served_models})),
        )
        data = replace(data, judged={**data.judged, metric: judged})
    rate = pl.when(pl.lit(is_gap)).then(nan).otherwise(pl.lit(data.frame[metric]))
    return replace(data, frame=data.frame.with_columns(rate.alias(metric)))

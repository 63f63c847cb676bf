"""The tasks and conversations on which the candidate did worse. They are examples, and no test."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from secondear.features.gate.analysis.arms import Arms
from secondear.records.gate import RuleResult

_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Regressions:
    rule: RuleResult
    tasks: list[dict[str, Any]]  # name, and each side's mean and conversations; the largest loss first
    conversations: pl.DataFrame  # the candidate's that are below the baseline's mean, the worst first
    is_by_task: bool


def regressions(arms: Arms, rule: RuleResult) -> Regressions | None:
    """Returns None for a rule that has no value for each conversation, such as a percentile."""
    frame = arms.data.frame
    if rule.metric not in arms.data.numeric or rule.baseline is None:
        return None
    rows = arms.rows_for(arms.data.metric(rule.metric, "metric"))
    rows = rows.with_columns(frame["key"], frame["id"]).filter(pl.col("left_out").is_null())
    sign = 1 if rule.better == "higher" else -1
    side = pl.col("side")
    value = pl.col("value")
    usual = value.filter(~side).mean()
    rows = rows.with_columns(loss=sign * ((usual.over("unit") if arms.is_paired else usual) - value))
    worse = rows.filter(side, pl.col("loss") > _ROUNDING).sort("loss", "key", descending=[True, False])
    tasks = []
    if arms.is_paired:
        listed = pl.struct("key", "id", "value")
        by_task = rows.group_by("unit").agg(
            baseline=usual,
            candidate=value.filter(side).mean(),
            loss=pl.col("loss").filter(side).mean(),
            before=listed.filter(~side),
            after=listed.filter(side),
        )
        by_task = by_task.filter(pl.col("loss") > _ROUNDING).sort("loss", "unit", descending=[True, False])
        tasks = [task | {"name": " ".join(task["unit"].split("\x1f")[1:])} for task in by_task.to_dicts()]
    return Regressions(rule=rule, tasks=tasks, conversations=worse, is_by_task=arms.is_paired)

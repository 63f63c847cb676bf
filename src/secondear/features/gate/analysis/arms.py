"""The baseline's and the candidate's conversations, and the difference between them on one metric."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import chdtrc

from secondear.pipeline.rows import numbered
from secondear.records.estimate import Estimate
from secondear.records.observations import GAPS, Observations
from secondear.records.score import Metric
from secondear.stats.comparing import (
    Arm,
    mix_weights,
    paired_difference,
    percentile_difference,
    unpaired_difference,
)

# What a caller brings to a call. An attribute that the agent can change must not be held fixed.
_MIX = re.compile(
    r"(^|_)(intent|topic|category|segment|language|domain|queue|direction|type|reason_for_call|channel|region|country|tier|accent|product|difficulty)$"
)
_NEVER_A_MIX = (
    "agent",
    "family",
    "source",
    "origin",
    "end_reason",
    "platform_end_reason",
    "task",
    "simulator",
)
_MOST_LEVELS = 30


@dataclass(frozen=True, kw_only=True)
class Compared:
    difference: Estimate
    baseline: float | None = None
    candidate: float | None = None
    conversations: int = 0
    coverage: float = 0  # on the side that has less


@dataclass(frozen=True, kw_only=True)
class Arms:
    data: Observations  # of both sides
    is_candidate: pl.Series
    adjust_for: Sequence[str] | None  # None to choose the attributes automatically
    seed: int

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return pl.DataFrame({"unit": self.data.units("task", "user"), "side": self.is_candidate})

    @cached_property
    def _shared_tasks(self) -> float:
        units = self._rows.group_by("unit").agg(pl.col("side").n_unique() == 2)
        on_both_sides = units.filter(pl.col("unit").str.starts_with("task"))["side"].to_list()
        return float(np.mean(on_both_sides)) if on_both_sides else 0.0

    @property
    def is_paired(self) -> bool:
        return self._shared_tasks >= 0.5 and not self.adjust_for

    @cached_property
    def mix(self) -> list[str]:
        if self.adjust_for is not None:
            return [self.data.name(name, "--adjust-for") for name in self.adjust_for]
        return [] if self.is_paired else [name for name in self._attributes() if _MIX.search(name)]

    def warnings(self) -> list[str]:
        if self.is_paired:
            unshared = 1 - self._shared_tasks
            note = f"{unshared:.0%} of the tasks were run on one side only, and are left out."
            return [note] if unshared else []
        notes = [f"Both sides are weighted to the same mix of {', '.join(self.mix)}."] if self.mix else []
        rows = self._with_strata(self._rows)
        if lost := self._rows.height - rows.height:
            notes.append(f"{lost:,} conversations are of a kind that the other side lacks, and are left out.")
        for name in self._attributes():
            if name not in self.mix and self._differ_in(name):
                notes.append(
                    f'The sides differ in their mix of "{name}". If the agent does not cause that, add '
                    f"--adjust-for {name}."
                )
        return notes

    def compare(self, metric: Metric, percent: float | None = None) -> Compared:
        """Estimates the candidate minus the baseline. A task's trials, or a user's calls, count as one."""
        rows = self._rows.with_columns(value=self.data.frame[metric.name])
        if metric.name == GAPS:
            rows = rows.with_columns(value=pl.col("value").list.len().cast(pl.Float64), listed="value")
        known = pl.col("value").is_not_nan().fill_null(False)
        # What a source left out on purpose is no gap in coverage; a failure is, and so is an empty cell.
        asked = pl.col("value").is_not_null() | pl.lit(
            metric.name not in self.data.metrics and metric.name != GAPS
        )
        coverage = rows.group_by("side").agg(known.sum() / asked.sum())["value"].fill_nan(0).to_numpy().min()
        rows = self._with_strata(rows, known)
        if rows["side"].n_unique() < 2:
            return Compared(difference=Estimate(reason="one side has no values to compare"))
        is_rate = (metric.low, metric.high) == (0, 1)
        step = 1.0 if (rows["value"] % 1 == 0).all() else 0.0
        if percent is not None:
            if metric.name == GAPS:
                rows = rows.explode("listed").with_columns(value="listed")
            new, old = (_arm(rows.filter(side=side)) for side in (True, False))
            levels = [float(np.percentile(arm.values, percent)) for arm in (old, new)]
            difference = percentile_difference(new, old, percent, self.seed)
        elif self.is_paired:
            rows = rows.filter(pl.col("side").n_unique().over("unit") == 2)
            if rows.is_empty():
                return Compared(difference=Estimate(reason="no task has a value on both sides"))
            old_means, new_means = (
                rows.filter(side=side).group_by("unit").agg(pl.mean("value")).sort("unit")["value"].to_numpy()
                for side in (False, True)
            )
            levels = [old_means.mean(), new_means.mean()]
            difference = paired_difference(new_means - old_means, is_rate, step)
        else:
            units = (
                rows.group_by("side", "stratum", "unit").agg(pl.mean("value")).sort("side", "stratum", "unit")
            )
            new, old = (_arm(units.filter(side=side)) for side in (True, False))
            levels = [
                float(weights @ arm.values)
                for weights, arm in zip(mix_weights(old, new), (old, new), strict=True)
            ]
            difference = unpaired_difference(new, old, is_rate, step)
        return Compared(
            difference=difference,
            baseline=float(levels[0]),
            candidate=float(levels[1]),
            conversations=self._rows.height,
            coverage=float(coverage),
        )

    def _differ_in(self, attribute: str) -> bool:
        """Tells whether the sides differ in their mix of `attribute`, by a chi-squared test.

        An attribute that merely names the sides does not count.
        """
        level = numbered(self.data.frame[attribute].fill_null(""))
        sides = self.is_candidate.to_numpy()
        table = np.stack([np.bincount(level, sides == side) for side in (0, 1)], axis=1)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        p = chdtrc(len(table) - 1, (np.square(table - expected) / expected).sum())
        return bool(table.min(axis=1).any() and p < 0.001)

    def _with_strata(self, rows: pl.DataFrame, known: pl.Expr | bool = True) -> pl.DataFrame:
        """Numbers each row's stratum, and keeps only the strata that both sides have."""
        kinds = self.data.frame.select(
            pl.concat_str(
                pl.lit(""),
                *(pl.col(name).cast(pl.String).fill_null("") for name in self.mix),
                pl.repeat("", pl.len()),
                separator="\x1f",
            )
        ).to_series()
        shared = (
            rows.with_columns(stratum=kinds)
            .filter(known)
            .filter(pl.col("side").n_unique().over("stratum") == 2)
        )
        return shared.with_columns(pl.col("stratum").rank("dense") - 1)

    def _attributes(self) -> list[str]:
        texts = (
            column
            for column in self.data.frame
            if column.dtype == pl.String and column.name not in _NEVER_A_MIX
        )
        return [
            column.name for column in texts if 1 < column.n_unique() <= min(_MOST_LEVELS, len(column) / 4)
        ]


def _arm(rows: pl.DataFrame) -> Arm:
    return Arm(rows["value"].to_numpy(), rows["stratum"].to_numpy().astype(np.intp), numbered(rows["unit"]))

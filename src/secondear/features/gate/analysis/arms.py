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
from secondear.records.observations import GAPS, STATED_ID, Observations
from secondear.records.score import Metric
from secondear.stats.comparing import (
    ALPHA,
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
    STATED_ID,
)
_MOST_LEVELS = 30
MOST_UNEXPLAINED = 0.1  # of a side's rows, or of the baseline's tasks
NO_TASK = "no task"
KIND_ON_ONE_SIDE = "a kind of conversation that the other side lacks"


@dataclass(frozen=True, kw_only=True)
class Compared:
    difference: Estimate
    baseline: float | None = None
    candidate: float | None = None
    conversations: int = 0
    by_row: float | None = None  # the difference if every row counted alike, whatever its task or user


@dataclass(frozen=True, kw_only=True)
class Arms:
    data: Observations  # of both sides
    is_candidate: pl.Series
    adjust_for: Sequence[str] | None  # None to choose the attributes automatically
    seed: int

    @cached_property
    def _rows(self) -> pl.DataFrame:
        units = self.data.units("task", "user", "id")
        has_task = units.str.starts_with("task")
        return pl.DataFrame({"unit": units, "side": self.is_candidate, "has_task": has_task})

    @cached_property
    def _tasks(self) -> pl.DataFrame:
        """Has a row for each task, which says whether each side ran it."""
        side = pl.col("side")
        return self._rows.filter("has_task").group_by("unit").agg(old=(~side).any(), new=side.any())

    @cached_property
    def is_one_suite(self) -> bool:
        """Whether the candidate ran most of the baseline's tasks, or little else."""
        tasks = self._tasks
        shared = (tasks["old"] & tasks["new"]).sum()
        return shared > 0 and (
            shared >= int(tasks["old"].sum()) / 2 or shared >= 0.8 * int(tasks["new"].sum())
        )

    @cached_property
    def is_paired(self) -> bool:
        """Pairing leaves out the rows with no task, so it is given up where they are many."""
        taskless = self._rows.group_by("side").agg((~pl.col("has_task")).mean())["has_task"]
        return self.is_one_suite and not self.adjust_for and (taskless <= MOST_UNEXPLAINED).all()

    @cached_property
    def mix(self) -> list[str]:
        if self.adjust_for is not None:
            return [self.data.name(name, "--adjust-for") for name in self.adjust_for]
        return [] if self.is_paired else [name for name in self._attributes() if _MIX.search(name)]

    def warnings(self) -> list[str]:
        if self.is_paired:
            unshared = (self._tasks["old"] != self._tasks["new"]).sum() / self._tasks.height
            note = f"{unshared:.0%} of the tasks were run on one side only, and are left out."
            return ([note] if unshared else []) + self._fewer_trials()
        notes = [f"Both sides are weighted to the same mix of {', '.join(self.mix)}."] if self.mix else []
        if self.is_one_suite and (taskless := (~self._rows["has_task"]).sum()):
            notes.append(f"{taskless:,} conversations have no task, so the sides are not paired by task.")
        rows = self._rows.with_columns(stratum=self._kinds)
        if lost := rows.filter(pl.col("side").n_unique().over("stratum") < 2).height:
            notes.append(f"{lost:,} conversations are of a kind that the other side lacks, and are left out.")
        for name in self._attributes():
            if name not in self.mix and self._differ_in(name):
                notes.append(
                    f'The sides differ in their mix of "{name}". If the agent does not cause that, add '
                    f"--adjust-for {name}."
                )
        return notes

    def _fewer_trials(self) -> list[str]:
        side = pl.col("side")
        trials = self._rows.filter("has_task").group_by("unit").agg(old=(~side).sum(), new=side.sum())
        old, new = trials.filter(pl.col("old") > 0, pl.col("new") > 0).select(pl.mean("old", "new")).row(0)
        if new >= (1 - MOST_UNEXPLAINED) * old:
            return []
        return [
            f"The candidate has {new:.1f} trials of a task, and the baseline {old:.1f}. If trials that "
            "failed were dropped, the candidate looks better than it is."
        ]

    def rows_for(self, metric: Metric, percent: float | None = None) -> pl.DataFrame:
        """Returns every row with its value, and in `left_out` the reason why it cannot be compared.

        `is_known` marks the rows that have a value, and `is_gap` those that should have one but do not.
        """
        frame = self.data.frame
        lacks_mix = pl.any_horizontal(False, *(frame[name].is_null() for name in self.mix))
        rows = self._rows.with_columns(value=frame[metric.name], stratum=self._kinds, lacks_mix=lacks_mix)
        if metric.name == GAPS:
            rows = rows.with_columns(value=pl.col("value").list.len().cast(pl.Float64), listed="value")
        known = pl.col("value").is_finite().fill_null(False)
        # What a source left out on purpose is no gap; a failure is, and so is an empty cell.
        is_from_a_source = metric.name in self.data.metrics or metric.name == GAPS
        is_gap = ~known & (pl.col("value").is_not_null() | pl.lit(not is_from_a_source))
        unreached = pl.lit(False)
        if "reached_person" in frame:
            unreached = ~known & pl.lit(frame["reached_person"].cast(pl.Float64, strict=False).eq_missing(0))
        is_gap &= ~unreached
        in_old = (known & ~pl.col("side")).any()
        in_new = (known & pl.col("side")).any()
        reasons = {
            "reached no person": unreached,
            f"no value for {metric.name}": is_gap,
            f"not scored on {metric.name}": ~known,
        }
        if self.is_paired and percent is None:
            reasons[NO_TASK] = ~pl.col("has_task")
            reasons["a task that the candidate lacks"] = ~in_new.over("unit")
            reasons["a task that the baseline lacks"] = ~in_old.over("unit")
        else:
            reasons[KIND_ON_ONE_SIDE] = ~(in_old & in_new).over("stratum")
        first_reason = pl.coalesce(pl.when(applies).then(pl.lit(why)) for why, applies in reasons.items())
        return rows.with_columns(left_out=first_reason, is_known=known, is_gap=is_gap)

    def compare(self, metric: Metric, percent: float | None = None, alpha: float = ALPHA) -> Compared:
        """Estimates the candidate minus the baseline. A task's trials, or a user's calls, count as one."""
        rows = self.rows_for(metric, percent)
        if rows.filter("is_known")["side"].n_unique() < 2:
            return Compared(difference=Estimate(reason="one side has no values to compare"))
        rows = rows.filter(pl.col("left_out").is_null()).with_columns(pl.col("stratum").rank("dense") - 1)
        if rows.is_empty():
            kind = "task" if self.is_paired else "kind of conversation"
            return Compared(difference=Estimate(reason=f"no {kind} has a value on both sides"))
        is_rate = (metric.low, metric.high) == (0, 1)
        step = 1.0 if (rows["value"] % 1 == 0).all() else 0.0
        by_row = None
        if percent is not None:
            if metric.name == GAPS:
                rows = rows.explode("listed").with_columns(value="listed")
            old, new = _arms(rows)
            levels = [float(np.percentile(arm.values, percent)) for arm in (old, new)]
            difference = percentile_difference(new, old, percent, self.seed, alpha)
        elif self.is_paired:
            old_tasks, new_tasks = (
                rows.filter(side=side).group_by("unit").agg(pl.mean("value"), pl.len()).sort("unit")
                for side in (False, True)
            )
            levels = [float(tasks["value"].to_numpy().mean()) for tasks in (old_tasks, new_tasks)]
            differences = (new_tasks["value"] - old_tasks["value"]).to_numpy()
            difference = paired_difference(differences, is_rate, step, alpha)
            by_row = float(np.average(differences, weights=(old_tasks["len"] + new_tasks["len"]).to_numpy()))
        else:
            keys = ("side", "stratum", "unit")
            old, new = _arms(rows.group_by(keys).agg(pl.mean("value")).sort(keys))
            levels = _levels(old, new)
            difference = unpaired_difference(new, old, is_rate, step, alpha)
            old_by_row, new_by_row = _levels(*_arms(rows))
            by_row = new_by_row - old_by_row
        return Compared(
            difference=difference,
            baseline=levels[0],
            candidate=levels[1],
            conversations=self._rows.height,
            by_row=by_row,
        )

    def largest_unit(self) -> tuple[str, str, int]:
        """Returns the unit with the most rows: whether it is a task, user or id, its name, and its size."""
        unit, size = self._rows["unit"].value_counts().sort("count", "unit").row(-1)
        parts = unit.split("\x1f")
        return parts[0], parts[-1], size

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

    @cached_property
    def _kinds(self) -> pl.Series:
        """Labels each row by the attributes whose mix is held fixed."""
        parts = [pl.col(name).cast(pl.String).str.to_lowercase().fill_null("") for name in self.mix]
        return self.data.frame.select(
            pl.concat_str(*parts, pl.repeat("", pl.len()), separator="\x1f")
        ).to_series()

    def _attributes(self) -> list[str]:
        texts = (
            column
            for column in self.data.frame
            if column.dtype == pl.String and column.name not in _NEVER_A_MIX
            if column.name not in self.data.categories  # they follow from what the agent did
        )
        return [
            column.name for column in texts if 1 < column.n_unique() <= min(_MOST_LEVELS, len(column) / 4)
        ]


def _arms(rows: pl.DataFrame) -> tuple[Arm, Arm]:
    """Returns the baseline's arm and the candidate's."""
    old, new = (
        Arm(part["value"].to_numpy(), part["stratum"].to_numpy().astype(np.intp), numbered(part["unit"]))
        for part in (rows.filter(side=False), rows.filter(side=True))
    )
    return old, new


def _levels(old: Arm, new: Arm) -> list[float]:
    """Returns each arm's mean, weighted to their common mix."""
    old_weights, new_weights = mix_weights(old, new)
    return [float(old_weights @ old.values), float(new_weights @ new.values)]

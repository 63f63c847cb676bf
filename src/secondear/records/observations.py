"""A row for each conversation, with its attributes and metrics, from files or from a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from secondear.records.direction import better_by_name
from secondear.records.errors import InputError
from secondear.records.score import Metric, Source
from secondear.records.selection import Selection, field_name

GAPS = "response_gaps_s"  # a list in each row, since a percentile pools them


@dataclass(frozen=True, kw_only=True)
class Judged:
    """Whose scores a column holds."""

    sources: tuple[Source, ...]  # more than one if the judge changed on the way
    dimension: str
    served_models: tuple[str, ...] = ()
    superseded: bool = False  # another judge has since scored this dimension of the same conversation


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    frame: pl.DataFrame  # numbers are Float64: null where missing, and NaN where a judge failed
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # those that a source defined
    judged: Mapping[str, Judged] = field(default_factory=dict)
    truths: frozenset[str] = frozenset()  # columns of true and false, as 1 and 0
    notes: tuple[str, ...] = ()

    @property
    def numeric(self) -> list[str]:
        return [name for name, kind in self.frame.schema.items() if kind == pl.Float64]

    def name(self, given: str, option: str) -> str:
        """Returns the column that a user means. A bare dimension is that of the latest judge."""
        names = self.frame.columns
        column = given if given in names else field_name(given, names)
        if column not in names:
            longer = [name for name in names if name.endswith(f".{column}")]
            column = min(
                longer, key=lambda n: self.judged[n].superseded if n in self.judged else 2, default=column
            )
        if column not in names:
            raise InputError(
                f'{option}: nothing has "{given}"; use one of '
                f"{', '.join(sorted(set(names) - {GAPS, 'key'})[:80])}"
            )
        return column

    def metric(self, given: str, option: str) -> Metric:
        """Returns a numeric column's metric. Its source says which way is better, or else its name."""
        name = self.name(given, option)
        if name not in self.numeric:
            odd = self.frame[name].cast(pl.String, strict=False).drop_nulls()
            example = odd.filter(odd.cast(pl.Float64, strict=False).is_null())[:1].to_list()
            raise InputError(
                f'{option}: "{name}" is not a number in every '
                f"row{''.join(f', as in {text[:40]!r}' for text in example)}"
            )
        known = self.metrics.get(name, Metric(name=name))
        values = self.frame[name].drop_nans()
        is_rate = (
            known.high is None
            and values.is_between(0, 1).all()
            and (name == "reward" or (name not in self.metrics and values.is_in([0.0, 1.0]).all()))
        )
        better = known.better or better_by_name(name.rpartition(".")[2])
        return replace(
            known,
            name=name,
            better=better,
            low=0 if is_rate else known.low,
            high=1 if is_rate else known.high,
        )

    def mask(self, selection: Selection) -> pl.Series:
        mask = pl.repeat(True, self.frame.height, eager=True)
        for condition in selection.conditions:
            column = self.frame[name := self.name(condition.key, "--where")]
            values = column.drop_nulls().unique()
            mask &= column.is_in(
                values.filter([replace(condition, key=name).holds({name: v}) for v in values]).implode()
            )
        if selection.since or selection.before:
            started = self.frame[self.name("started_at", "--since")]
            if selection.since:
                mask &= started >= selection.since
            if selection.before:
                mask &= started < selection.before
        return mask.fill_null(False)

    def only(self, mask: pl.Series) -> Self:
        return replace(self, frame=self.frame.filter(mask))

    def units(self, *names: str) -> pl.Series:
        """Returns each row's unit.

        Rows are one unit if they agree on the first of these columns that they have a value in. Tasks with
        one name in different domains are different units.
        """
        columns = self.frame.columns
        keys = []
        for name in (name for name in names if name in columns):
            within = []
            if name == "task" and "domain" in columns:
                within.append(pl.col("domain").cast(pl.String).fill_null(""))
            keys.append(pl.concat_str(pl.lit(name), *within, pl.col(name).cast(pl.String), separator="\x1f"))
        return self.frame.select(pl.coalesce(*keys, pl.int_range(pl.len()).cast(pl.String))).to_series()

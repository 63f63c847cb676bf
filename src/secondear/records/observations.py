"""A row for each conversation, with its attributes and metrics, from files or from a workspace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Self

import polars as pl

from secondear.records.call_outcome import BAD_CATEGORIES, CATEGORIES
from secondear.records.direction import better_by_name
from secondear.records.errors import InputError
from secondear.records.row_counts import RowCounts
from secondear.records.score import Metric, Source
from secondear.records.selection import Condition, Selection, field_name

GAPS = "response_gaps_s"  # a list in each row, since a percentile pools them
STATED_ID = "stated id"  # the id that a row came with; "id" falls back on its place in the file
# What exports write where they do not know. Rows with one of these have nothing in common.
_PLACEHOLDER = (
    r"(?i)^\W*(|anon|anonymous|unknown|guest|none|nil|null|undefined|n/?a|withheld|restricted|private"
    r"|blocked|unavailable|redacted|not.set)([ _-]?(user|caller|customer|task))?\W*$"
)


def stated(name: str) -> pl.Expr:
    """Returns a column of names as text, with null for a placeholder such as "anonymous"."""
    text = pl.col(name).cast(pl.String)
    return pl.when(~text.str.contains(_PLACEHOLDER)).then(text)


@dataclass(frozen=True, kw_only=True)
class Judged:
    """Whose scores a column holds."""

    sources: tuple[Source, ...]  # more than one if the judge changed on the way
    dimension: str
    served_models: tuple[str, ...] = ()
    superseded: bool = False  # another judge has since scored this dimension of the same conversation


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    frame: pl.DataFrame  # numbers are Float64: null where missing, and NaN where a judge gave no answer
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # those that a source defined
    judged: Mapping[str, Judged] = field(default_factory=dict)
    truths: frozenset[str] = frozenset()  # columns of true and false, as 1 and 0
    categories: frozenset[str] = frozenset()  # columns of judges' categories, and the outcome
    answered: Mapping[str, Mapping[Judged, Sequence[str]]] = field(default_factory=dict)  # keys, by category
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows that were read but are not in the frame
    unreadable: int = 0  # of those, the ones of which nothing is known
    guesses: tuple[str, ...] = ()  # what was assumed in reading, on which nothing may ship
    ids_repeat: bool = False  # rows with one id are trials of one case

    @property
    def rows(self) -> RowCounts:
        used = self.frame.height
        return RowCounts(read=used + sum(self.left_out.values()), used=used, left_out=self.left_out)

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
                f"{', '.join(sorted(set(names) - {GAPS, STATED_ID, 'key'})[:80])}"
            )
        return column

    def metric(self, given: str, option: str) -> Metric:
        """Returns a numeric column's metric. Its source says which way is better, or else its name."""
        name = self.name(given, option)
        if name not in self.numeric:
            cells = self.frame[name].cast(pl.String, strict=False).drop_nulls()
            not_numbers = cells.filter(cells.cast(pl.Float64, strict=False).is_null())
            example = f", as in {not_numbers[0][:40]!r}" if len(not_numbers) else ""
            raise InputError(f'{option}: "{name}" is not a number in every row{example}')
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

    def with_rates(self, metrics: Iterable[str], option: str) -> Self:
        """Adds a column of 1 and 0 for each metric that is written as a category, such as outcome=failed."""
        data = self
        for given in metrics:
            if "=" in given and given not in data.frame:
                rates, metric = self._rate(given, option)
                frame = data.frame.with_columns(rates.alias(given))
                data = replace(data, frame=frame, metrics={**data.metrics, given: metric})
        return data

    def _rate(self, given: str, option: str) -> tuple[pl.Expr, Metric]:
        """Returns whether each row meets the condition, as 1 or 0, and the metric of that column."""
        condition = Condition.parse(given)
        name = self.name(condition.key, option)
        column = self.frame[name]
        is_outcome = name == "outcome" and name in self.categories
        if column.dtype == pl.String:
            present = column.drop_nulls().unique().sort().to_list()
            known = list(dict.fromkeys([*CATEGORIES, *present])) if is_outcome else present
            if condition.value not in known:
                raise InputError(
                    f'{option}: no "{name}" is "{condition.value}"; use one of {", ".join(known[:40])}'
                )
        is_counted = column.is_not_null()
        if is_outcome and condition.value != "no_person_reached":
            is_counted &= column.ne_missing("no_person_reached")
        rates = self._meets(condition).cast(pl.Float64)
        if column.dtype == pl.Float64:
            rates = rates.fill_null(nan)  # where a judge gave no answer
        metric = Metric(name=given, low=0, high=1)
        if is_outcome and condition.value in ("resolved", *BAD_CATEGORIES):
            is_good = (condition.value == "resolved") == (condition.comparison == "=")
            metric = replace(metric, better="higher" if is_good else "lower")
        return pl.when(pl.lit(is_counted)).then(pl.lit(rates)), metric

    def matches(self, selection: Selection) -> pl.Series:
        """Tells of each row whether it is selected. The answer is null where a missing value would decide."""
        matches = pl.repeat(True, self.frame.height, eager=True)
        for condition in selection.conditions:
            matches &= self._meets(condition)
        for problem in selection.problems:
            if "key" not in self.frame:
                raise InputError(f"--where problem={problem.id} picks conversations, and not a sheet's rows")
            matches &= self.frame["key"].is_in(list(problem.keys)) == problem.is_wanted
        if selection.since or selection.before:
            started = self.frame[self.name("started_at", "--since")]
            if selection.since:
                matches &= started >= selection.since
            if selection.before:
                matches &= started < selection.before
        return matches

    def only(self, mask: pl.Series, reason: str) -> Self:
        """Keeps the rows in `mask`, and counts the others as left out for `reason`."""
        frame = self.frame.filter(mask)
        return replace(self, frame=frame).also_read(self.frame.height - frame.height, reason)

    def also_read(self, count: int, reason: str) -> Self:
        """Counts rows that were read, but are not in the frame."""
        if not count:
            return self
        return replace(self, left_out={**self.left_out, reason: self.left_out.get(reason, 0) + count})

    def units(self, *names: str) -> pl.Series:
        """Returns each row's unit.

        Rows are one unit if they agree on the first of these columns that they have a value in. Tasks with
        one name in different domains are different units. "id" counts only where ids repeat.
        """
        keys = []
        for name in names:
            if name not in self.frame or (name == "id" and not self.ids_repeat):
                continue
            parts = [stated(STATED_ID if name == "id" else name)]
            if name == "task":
                parts = [stated(name).str.to_lowercase()]
                if "domain" in self.frame:
                    parts.insert(0, pl.col("domain").cast(pl.String).fill_null(""))
            keys.append(pl.concat_str(pl.lit(name), *parts, separator="\x1f"))
        return self.frame.select(pl.coalesce(*keys, pl.int_range(pl.len()).cast(pl.String))).to_series()

    def _meets(self, condition: Condition) -> pl.Series:
        """Tells of each row whether it meets the condition. The answer is null where it has no value."""
        name = self.name(condition.key, "--where")
        column = self.frame[name]
        if column.dtype == pl.Float64:
            column = column.fill_nan(None)
        values = column.drop_nulls().unique()
        condition = replace(condition, key=name)
        holds = pl.Series([condition.holds({name: value}) for value in values], dtype=pl.Boolean)
        return column.is_in(values.filter(holds).implode())

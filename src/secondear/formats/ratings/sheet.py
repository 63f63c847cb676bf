"""One sheet of ratings, as a row for each rating."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

import polars as pl

from secondear.formats.call_details import NAMES
from secondear.formats.tables import Table, normal_name
from secondear.records.errors import InputError
from secondear.records.ratings import FREE_TEXT, NO_SCORE, PROBABILITY, REPEATED, Scale, category_name

from .categories import CellKind, kind_of_cells
from .columns import KINDS, Columns, SheetHints, dimension_name

ATTRIBUTE = "attribute:"  # starts the name of such a column
UNNAMED_DIMENSION = "overall"
_NO_ANSWER = ("cannot_tell", "can't_tell", "not_applicable")
_LARGEST_WEIGHT = 1e12  # answers' probabilities may be percentages or counts
_ATTRIBUTE_NAMES = {
    **{spelling: name for name in ("agent", "language", "user") for spelling in NAMES[name]},
    **dict.fromkeys(("probability", "sampling_probability", "selection_probability"), PROBABILITY),
}


@dataclass(frozen=True, kw_only=True)
class Sheet:
    table: Table
    columns: Columns
    hints: SheetHints
    shares_columns: bool = False  # another sheet has the same score columns, so each is one rater's
    is_export: bool = False  # of a tool, whose items may be the addresses of recordings
    already_left_out: Mapping[str, int] = field(default_factory=dict)  # of an export, by reason

    @property
    def name(self) -> str:
        return PurePosixPath(self.table.source.replace("\\", "/").removesuffix(".gz")).stem

    @property
    def stated_scale(self) -> Scale | None:
        answers = self.columns.probabilities.values()
        return Scale(min(answers), max(answers)) if answers else None

    @cached_property
    def _all_rows(self) -> pl.DataFrame:
        """A row for each cell that may hold a score. `left_out` has the reason, if it is no rating."""
        table = self.table
        columns = self.columns
        shared = pl.DataFrame(
            {
                "row": pl.int_range(table.frame.height, eager=True),
                "id": self._cells(columns.item, None),
                "rater": self._cells(columns.rater, self.name),
                "kind": self._kinds(),
                "dimension": self._cells(columns.dimension, UNNAMED_DIMENSION),
                "reason": self._cells(columns.reason, None),
                "left_out": self._cells(None, None),
                "category": self._cells(None, None),
                "is_text": pl.repeat(False, table.frame.height, eager=True),
                **{ATTRIBUTE + name: values for name, values in self._attributes()},
            }
        )
        rows = pl.concat(shared.with_columns(**changes) for changes in self._scores())
        return rows.with_columns(
            left_out=pl.when(pl.col("kind") == "other")
            .then(pl.lit("by neither a person nor a judge"))
            .when(pl.col("is_text"))
            .then(pl.lit(FREE_TEXT))
            .when(pl.col("score").is_null() & pl.col("category").is_null())
            .then(pl.lit(NO_SCORE))
            .otherwise("left_out")
        )

    def left_out(self) -> Counter[str]:
        counts = dict(self._all_rows["left_out"].drop_nulls().value_counts().sort("left_out").rows())
        return Counter(counts) + Counter(self.already_left_out)

    def rows(self) -> pl.DataFrame:
        """Returns `row`, `id`, `rater`, `kind`, `dimension`, `score`, `category`, `reason` and attributes."""
        table = self.table
        columns = self.columns
        rows = self._all_rows.filter(pl.col("left_out").is_null()).drop("left_out", "is_text")
        for name, column in (
            ("id", columns.item),
            ("rater", columns.rater),
            ("dimension", columns.dimension),
        ):
            if (row := rows.filter(pl.col(name).is_null())["row"].first()) is not None:
                assert isinstance(row, int)
                raise InputError(
                    f"{table.place(row, column)}: this is blank beside a score. Fill it in on every row; "
                    "a merged cell fills only its first."
                )
        return rows

    def notes(self) -> Iterator[str]:
        yield from self.table.notes
        if self.columns.wide and not self.columns.score:
            these = "dimensions" if self._is_by_dimension else "raters"
            others = ""
            if self.columns.attributes:
                others = f" Not read as scores: {', '.join(self.columns.attributes)}."
            yield (
                f"{self.table.source}: read {', '.join(self.columns.wide[:30])} as {these}.{others} "
                "--column score=NAME and --wide change that."
            )
        if self.columns.probabilities:
            yield f"{self.table.source}: the judge's score is its expected answer, from the probabilities."

    @property
    def _is_by_dimension(self) -> bool:
        columns = self.columns
        if columns.score or columns.dimension:
            return False
        if self.hints.wide_columns or columns.rater:
            return self.hints.wide == "dimensions" or bool(columns.rater)
        if any(map(self.hints.is_judge, columns.wide)):
            return False
        if any(normal_name(column) in (*self.hints.categories, "outcome") for column in columns.wide):
            return True
        return self.shares_columns or self.hints.is_judge(self.name)

    def _scores(self) -> Iterator[dict[str, pl.Series | pl.Expr]]:
        table = self.table
        columns = self.columns
        if columns.probabilities:
            yield {"score": self._expected_answers(), "kind": pl.lit("judge")}
        if columns.score:
            yield self._answers(columns.score)
        if columns.rater and columns.dimension and columns.wide and not columns.score:
            if len(columns.wide) > 1:
                raise InputError(
                    f"{table.source}: the score could be any of {', '.join(columns.wide)}. "
                    "Pass --column score=NAME."
                )
            yield self._answers(columns.wide[0])
            return
        for column in columns.wide:
            answers = self._answers(column)
            if self._is_by_dimension:
                yield {**answers, "dimension": pl.lit(dimension_name(column))}
                continue
            left_out = self._cells(None, None)
            if columns.score and columns.rater:  # a judge's column, repeated beside each person's row
                once = table.frame.select(pl.nth(self._places(columns.item, columns.dimension, column)))
                left_out = left_out.set(~once.to_struct().is_first_distinct(), REPEATED)
            kind = pl.lit("judge" if self.hints.is_judge(column) else None, pl.String)
            reason = pl.col("reason") if self.hints.is_judge(column) else pl.lit(None, pl.String)
            yield {
                **answers,
                "rater": pl.lit(column),
                "kind": kind,
                "reason": reason,
                "left_out": left_out,
            }

    def _answers(self, column: str) -> dict[str, pl.Series | pl.Expr]:
        """Reads a column's scores and categories. In a long sheet, each dimension may have either."""
        table = self.table
        if self.columns.words:
            table = replace(table, frame=table.frame.with_columns(pl.coalesce(column, self.columns.words)))
        dimensions = self._cells(self.columns.dimension, column)
        by_dimension: dict[str, CellKind] = {}
        for name in dimensions.drop_nulls().unique():
            if normal_name(name) in self.hints.categories:
                by_dimension[name] = "categories"
            else:
                by_dimension[name] = kind_of_cells(table, column, dimensions.eq_missing(name))
        # A column of nothing but free text is no ratings, so it is refused as not being numbers.
        if set(by_dimension.values()) in (set(), {"scores"}, {"text"}):
            return {"score": table.numbers(column)}
        kinds = dimensions.replace_strict(by_dimension, default="scores", return_dtype=pl.String)
        kinds = kinds.fill_null("scores")
        words = table.texts(column).set(kinds != "categories", None)
        names = {
            word: name
            for word in words.drop_nulls().unique()
            if (name := category_name(word)) not in _NO_ANSWER
        }
        scores = table.frame.with_columns(table.frame[column].set(kinds != "scores", None))
        return {
            "score": replace(table, frame=scores).numbers(column),
            "category": words.replace_strict(names, default=None, return_dtype=pl.String),
            "is_text": kinds == "text",
        }

    def _expected_answers(self) -> pl.Series:
        chances = {}
        for column, answer in self.columns.probabilities.items():
            chance = self.table.numbers(column)
            chances[answer] = chance
            is_invalid = (chance < 0) | (chance > _LARGEST_WEIGHT)
            if is_invalid.any():
                row = is_invalid.arg_true()[0]
                raise InputError(f"{self.table.place(row, column)}: {chance[row]:g} is no probability.")
        total = pl.DataFrame(list(chances.values())).sum_horizontal()
        weighted = pl.DataFrame([chance * answer for answer, chance in chances.items()]).sum_horizontal()
        return (weighted / total).fill_nan(None)

    def _kinds(self) -> pl.Series:
        column = self.columns.kind
        rater = self.columns.rater
        if not column:
            return self._cells(None, "judge" if rater and normal_name(rater) == "judge" else None)
        stated = self.table.texts(column).str.to_lowercase()
        kinds = stated.replace_strict(KINDS, default=None, return_dtype=pl.String)
        is_unknown = stated.is_not_null() & kinds.is_null()
        if is_unknown.any():
            row = is_unknown.arg_true()[0]
            raise InputError(f'{self.table.place(row, column)}: "{stated[row]}" must be "human" or "judge".')
        return kinds

    def _attributes(self) -> Iterator[tuple[str, pl.Series]]:
        names = list(map(normal_name, self.columns.attributes))
        for column, name in zip(self.columns.attributes, names, strict=True):
            usual = _ATTRIBUTE_NAMES.get(name, name)
            values = self.table.texts(column)
            if usual == PROBABILITY:
                values = self.table.numbers(column).cast(pl.String)
            elif (lower := values.str.to_lowercase()).is_in(["true", "false"]).all():
                values = lower
            yield name if usual in names else usual, values

    def _cells(self, column: str | None, otherwise: str | None) -> pl.Series:
        """Returns the cells as they were written, since an id or a name may well be "NA"."""
        if column:
            return self.table.frame.get_column(column)
        return pl.repeat(otherwise, self.table.frame.height, dtype=pl.String, eager=True)

    def _places(self, *columns: str | None) -> list[int]:
        return [self.table.frame.columns.index(column) for column in columns if column]

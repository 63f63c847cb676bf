"""Telling categories, such as "transferred", from scores and from free text."""

from dataclasses import replace
from itertools import combinations
from typing import Literal, TypeAlias

import polars as pl

from secondear.formats.tables import Table, normal_name

CellKind: TypeAlias = Literal["scores", "categories", "text"]

_SAMPLED_ROWS = 2000
_LEAST_WORD_SHARE = 0.2  # fewer unreadable cells are slips among scores, and are refused as such
_MOST_CATEGORIES = 100
_MOST_WORDS = 6


def kind_of_cells(table: Table, column: str, rows: pl.Series | None = None) -> CellKind:
    """Tells what a column's cells are, on all its rows or on those marked in `rows`."""
    if rows is not None:
        table = replace(table, frame=table.frame.select(column).filter(rows))
    numbers = table.readable_numbers(column, _SAMPLED_ROWS)
    if numbers.null_count() <= _LEAST_WORD_SHARE * len(numbers):
        return "scores"
    cells = table.texts(column).drop_nulls()[:_SAMPLED_ROWS]
    if 2 * cells.str.contains(r"^\p{L}").sum() <= len(cells):  # such as "4/5", which is then refused
        return "scores"
    is_long = 2 * (cells.str.count_matches(r"\S+") > _MOST_WORDS).sum() > len(cells)
    if is_long or cells.n_unique() > _MOST_CATEGORIES:
        return "text"
    return "categories"


def category_columns(
    table: Table, candidates: list[str], names: tuple[str, ...], by_raters: bool
) -> list[str]:
    """Returns the columns of categories that look like answers, in a sheet that has no scores.

    Those are a column for each rater, which share their categories, or else the ones with these `names`.
    """
    worded = [column for column in candidates if kind_of_cells(table, column) == "categories"]
    if by_raters and (raters := _sharing_categories(table, worded)):
        return raters
    return [column for column in worded if normal_name(column) in names]


def _sharing_categories(table: Table, columns: list[str]) -> list[str]:
    """Returns the columns that have at least two categories in common with another."""
    categories = {column: set(table.texts(column).drop_nulls().str.to_lowercase()) for column in columns}
    sharing = set()
    for first, second in combinations(columns, 2):
        if len(categories[first] & categories[second]) > 1:
            sharing |= {first, second}
    return [column for column in columns if column in sharing]

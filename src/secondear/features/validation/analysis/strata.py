"""Dividing rated items into groups by an attribute."""

from collections.abc import Iterator, Mapping

import polars as pl

from secondear.pipeline.summary.splits import MISSING, OTHERS, quarters
from secondear.records.ratings import PROBABILITY
from secondear.records.verdict import base_language
from secondear.stats.arrays import Mask

_MOST_GROUPS = 100
_MOST_UNASKED_GROUPS = 20
_MOST_UNASKED = 6
_FIRST = ("language", "accent", "condition", "agent")
_NEVER_UNASKED = (PROBABILITY, "user", "needs_review", "origin")


def groups(values: pl.Series) -> Iterator[tuple[str, Mask]]:
    """Yields a label and a mask for each of the commonest values, or for each quarter of many numbers."""
    values = values.alias("value")
    numbers = values.cast(pl.Float64, strict=False)
    is_numeric = numbers.null_count() == values.null_count()
    if is_numeric and values.n_unique() > _MOST_UNASKED_GROUPS:
        yield from quarters(numbers.to_numpy())
    else:
        counts = values.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
        commonest = counts["value"].to_list()[:_MOST_GROUPS]
        for value in sorted(commonest, key=float if is_numeric else str):
            yield value, values.eq_missing(value).to_numpy()
        if counts.height > _MOST_GROUPS:
            yield OTHERS, (~values.is_in(commonest)).fill_null(False).to_numpy()
    if values.has_nulls():
        yield MISSING, values.is_null().to_numpy()


def worth_checking(attributes: Mapping[str, pl.Series]) -> list[str]:
    """Returns the attributes on which a trusted judge is checked even without --by."""
    names = [
        name
        for name, values in attributes.items()
        if name not in _NEVER_UNASKED
        and 1 < values.n_unique() <= (_MOST_GROUPS if name in _FIRST else _MOST_UNASKED_GROUPS)
    ]
    names.sort(key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name))
    return names[:_MOST_UNASKED]


def languages_of(values: pl.Series) -> pl.Series:
    return values.replace({tag: base_language(tag) for tag in values.drop_nulls().unique()})

"""Counting a conversation once, when its id comes in several rows or several exports."""

import re
from dataclasses import replace

import polars as pl

from secondear.records.observations import GAPS, STATED_ID, Observations, stated

# Rows with one id that differ in any of these are different conversations.
_IDENTITY = ("agent", "domain", "task", "trial", "seed", "persona", "started_at")
_ABOUT_THE_EXPORT = re.compile(r"^(id|key|source)$|(^|_)(export|download|update|batch|file)")
_MOST_CORRECTED = 0.1  # if more of the repeated ids disagree, they are trials rather than copies
_GROUP = "repeat group"


def without_repeats(data: Observations, side: pl.Series | None = None) -> tuple[Observations, pl.Series]:
    """Keeps one of each conversation's copies. Returns the data, and a mask of the rows that were kept.

    `side` parts the rows that are to be compared: one id on two sides is two conversations.
    """
    frame = data.frame
    is_kept = pl.repeat(True, frame.height, eager=True)
    if STATED_ID not in frame or frame[STATED_ID].drop_nulls().n_unique() == frame[STATED_ID].count():
        return data, is_kept
    sides = is_kept if side is None else side
    groups = _groups(frame, sides, _IDENTITY)
    is_repeated = groups.is_not_null() & groups.is_duplicated()
    if is_repeated.any():
        copies = frame.with_columns(groups).filter(is_repeated)
        disagrees = _disagreements(copies)
        if disagrees.sum() <= _MOST_CORRECTED * len(disagrees):
            is_kept = ~is_repeated | groups.is_last_distinct()
            note = (
                f'{len(disagrees):,} ids come more than once, such as "{copies["id"][0]}". Each counts once.'
            )
            if disagrees.any():
                note += f" The copies of {disagrees.sum():,} of them differ, and the last is used."
            data = replace(data, frame=_filled_from_copies(frame, groups), notes=(*data.notes, note))
            data = data.only(is_kept, "a copy of another row with the same id")
    return _with_trials_grouped(data, sides.filter(is_kept)), is_kept


def _groups(frame: pl.DataFrame, sides: pl.Series, names: tuple[str, ...]) -> pl.Series:
    """Labels each row by its side, its id and these columns. A row with no id has no label."""
    parts = [pl.col(name).cast(pl.String).fill_null("") for name in names if name in frame]
    label = pl.concat_str(pl.lit(sides).cast(pl.String), stated(STATED_ID), *parts, separator="\x1f")
    return frame.select(label.alias(_GROUP)).to_series()


def _disagreements(copies: pl.DataFrame) -> pl.Series:
    """Tells of each group of copies whether any column has two values in it."""
    compared = [n for n in copies.columns if n not in (_GROUP, GAPS) and not _ABOUT_THE_EXPORT.search(n)]
    differs = copies.group_by(_GROUP).agg(pl.col(compared).drop_nulls().n_unique() > 1)
    return differs.select(pl.any_horizontal(compared)).to_series()


def _filled_from_copies(frame: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    """Gives each row the values that it lacks and an earlier copy has."""
    gappy = [column.name for column in frame if column.has_nulls() and column.name != GAPS]
    filled = [
        pl.when(pl.col(_GROUP).is_null())
        .then(pl.col(name))
        .otherwise(pl.col(name).forward_fill().over(_GROUP))
        .alias(name)
        for name in gappy
    ]
    return frame.with_columns(groups).with_columns(filled).drop(_GROUP)


def _with_trials_grouped(data: Observations, sides: pl.Series) -> Observations:
    """Rows that still share an id are not copies, but neither are they independent."""
    groups = _groups(data.frame, sides, ("agent", "domain", "task"))
    is_repeated = groups.is_not_null() & groups.is_duplicated()
    if not is_repeated.any():
        return data
    example = data.frame["id"].filter(is_repeated)[0]
    note = (
        f'{is_repeated.sum():,} rows share an id with a row that differs, such as "{example}". They are '
        "taken as trials of one case, and not as independent."
    )
    return replace(data, ids_repeat=True, notes=(*data.notes, note))

"""Picking and numbering the rows of a frame."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from secondear.records.errors import InputError
from secondear.records.observations import Observations
from secondear.records.selection import Selection
from secondear.stats.arrays import Indexes


def rows_named(data: Observations, given: str, option: str, select: Callable[..., Selection]) -> pl.Series:
    """Returns a mask of the rows that `given` names.

    It is an agent, the start of an agent's or a file's name, conditions with ";" between them, or dates as
    FROM..TO.
    """
    frame = data.frame
    agents = frame["agent"].drop_nulls().unique().sort().to_list() if "agent" in frame else []
    if given in agents:
        return frame["agent"].eq_missing(given)
    if window := re.fullmatch(r"([\w:+-]*)\.\.([\w:+-]*)", given):
        mask = data.mask(select((), window[1], window[2]))
    elif re.search("[=<>]", given):
        mask = data.mask(select(given.split(";")))
    elif agent := _only_one_beginning(agents, given):
        mask = frame["agent"].eq_missing(agent)
    else:
        file_name = rf"(^|[/\\]){pl.escape_regex(given)}([-_.][^/\\]*)?$"
        mask = frame["source"].cast(pl.String).str.contains(file_name).fill_null(False)
    if not mask.any():
        raise InputError(
            f'{option} "{given}" matches nothing. Give an agent '
            f"({', '.join(agents[:20]) or 'none is named'}), KEY=VALUE, or dates as FROM..TO."
        )
    return mask


def numbered(column: pl.Series) -> Indexes:
    """Returns each value's place among the distinct values, from 0. The column must have no nulls."""
    return column.rank("dense").to_numpy().astype(np.intp) - 1


def _only_one_beginning(names: Sequence[str], start: str) -> str | None:
    """Returns the only name that begins with `start`. "v1" does not stand for "v12"."""
    begun = [name for name in names if name.startswith(start)]
    return begun[0] if start and len(begun) == 1 and not begun[0][len(start)].isdigit() else None

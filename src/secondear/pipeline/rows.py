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
    """By an agent, the start of its name or of its file's; conditions with ";" between; or FROM..TO."""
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
    """Each value's place among the distinct values, from 0. None may be null."""
    return column.rank("dense").to_numpy().astype(np.intp) - 1


def _only_one_beginning(names: Sequence[str], start: str) -> str | None:
    """A number is never cut short: "v1" does not stand for "v12"."""
    begun = [name for name in names if name.startswith(start)]
    return begun[0] if start and len(begun) == 1 and not begun[0][len(start)].isdigit() else None

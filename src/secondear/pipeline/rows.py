"""Picking and numbering the rows of a frame."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from secondear.records.errors import InputError
from secondear.records.observations import Observations, stated
from secondear.records.selection import Condition, Selection
from secondear.stats.arrays import Indexes

_SPACING = r"[\s_-]+"


def rows_named(data: Observations, given: str, option: str, select: Callable[..., Selection]) -> pl.Series:
    """Tells of each row whether `given` names it. The answer is null where that cannot be told.

    `given` is an agent, the start of an agent's or a file's name, conditions with ";" between them, or dates
    as FROM..TO.
    """
    frame = data.frame
    agents = frame["agent"].drop_nulls().unique().sort().to_list() if "agent" in frame else []
    if given in agents:
        return _of_agent(frame, given)
    if window := re.fullmatch(r"([\w:+-]*)\.\.([\w:+-]*)", given):
        matches = data.matches(select((), window[1], window[2]))
    elif re.search("[=<>]", given):
        matches = data.matches(select(given.split(";")))
    elif agent := _only_one_beginning(agents, given):
        matches = _of_agent(frame, agent)
    else:
        file_name = rf"(^|[/\\]){pl.escape_regex(given)}([-_.][^/\\]*)?$"
        matches = frame["source"].cast(pl.String).str.contains(file_name)
    if not matches.any():
        raise InputError(
            f'{option} "{given}" matches nothing. Give an agent '
            f"({', '.join(agents[:20]) or 'none is named'}), KEY=VALUE, or dates as FROM..TO."
        )
    return matches


def conditions_in(*given: str) -> list[Condition]:
    """Returns the conditions that these arguments of `rows_named` may stand for."""
    conditions = [Condition("agent", "=", text) for text in given]
    for text in given:
        with suppress(InputError):  # it is a name, or else `rows_named` says what is wrong with it
            conditions += [Condition.parse(part) for part in text.split(";")]
    return conditions


def numbered(column: pl.Series) -> Indexes:
    """Returns each value's place among the distinct values, from 0. The column must have no nulls."""
    return column.rank("dense").to_numpy().astype(np.intp) - 1


def _of_agent(frame: pl.DataFrame, agent: str) -> pl.Series:
    """A row with no agent, or with one such as "v 2" beside "v2", may or may not be this agent's."""
    squeezed = stated("agent").str.to_lowercase().str.replace_all(_SPACING, "")
    is_another = squeezed != re.sub(_SPACING, "", agent.lower())
    return frame.select(pl.when(pl.col("agent") == agent).then(True).when(is_another).then(False)).to_series()


def _only_one_beginning(names: Sequence[str], start: str) -> str | None:
    """Returns the only name that begins with `start`. "v1" does not stand for "v12"."""
    begun = [name for name in names if name.startswith(start)]
    begun = begun or [name for name in names if name.lower().startswith(start.lower())]
    if start and len(begun) == 1 and not begun[0][len(start) : len(start) + 1].isdigit():
        return begun[0]
    return None

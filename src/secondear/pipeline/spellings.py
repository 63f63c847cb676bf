"""Giving one spelling to labels that differ only in letter case, such as V2 and v2."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from secondear.records.observations import Observations
from secondear.records.selection import Condition, field_name

_LABELS = ("agent", "family", "domain")
_CASE_MATTERS = ("id", "key", "source", "user")


def with_one_spelling(data: Observations, named: Sequence[Condition]) -> Observations:
    """Respells the agents, the domains, and each column that a condition in `named` tests.

    The spelling in a condition wins, and otherwise the commonest. Two spellings that are both named are
    meant to differ, and stay apart.
    """
    frame = data.frame
    typed: dict[str, set[str]] = {name: set() for name in _LABELS}
    for condition in named:
        if condition.comparison in ("=", "!="):
            typed.setdefault(field_name(condition.key, frame.columns), set()).add(condition.value)
    notes = []
    for name, spellings in typed.items():
        if name in _CASE_MATTERS or frame.schema.get(name) != pl.String:
            continue
        if changes := _changes(frame[name], spellings):
            count = frame[name].is_in(list(changes)).sum()
            odd, usual = min(changes.items())
            notes.append(
                f'Letter case is ignored in "{name}", so "{odd}" counts as "{usual}". That changes '
                f"{count:,} of the rows."
            )
            frame = frame.with_columns(frame[name].replace(changes))
    return replace(data, frame=frame, notes=(*data.notes, *notes))


def _changes(column: pl.Series, typed: Collection[str]) -> dict[str, str]:
    counts = column.drop_nulls().rename("label").value_counts()
    commonest_first = counts.sort("count", "label", descending=True)["label"]
    spellings = defaultdict(list)
    for label in commonest_first:
        spellings[label.casefold()].append(label)
    changes: dict[str, str] = {}
    for folded, labels in spellings.items():
        wanted = [label for label in typed if label.casefold() == folded] or labels[:1]
        if len(wanted) == 1:
            changes |= {label: wanted[0] for label in labels if label != wanted[0]}
    return changes

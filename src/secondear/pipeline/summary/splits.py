"""Dividing a batch by an attribute."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from secondear.records.attribute_names import column_names
from secondear.records.conversation import Attribute
from secondear.records.errors import InputError
from secondear.records.selection import field_name
from secondear.stats.arrays import Floats, Mask

MISSING = "(none)"
OTHERS = "(others)"
_MOST_GROUPS = 12
_MOST_SPLITS = 12
_MOST_VALUES = 1000  # past this, text is an id or a remark, and is no longer tracked


class Splitter:
    def __init__(self, wanted: Sequence[str]) -> None:
        self._wanted = wanted
        self._size = 0
        self._codes: dict[str, dict[Attribute, int]] = {}
        # By name, the rows that have a value and their codes. Most names may be in very few rows.
        self._columns: dict[str, tuple[array[int], array[int]]] = {}
        self._dropped: set[str] = set()

    def add(self, fields: Mapping[str, Attribute]) -> None:
        for name, value in fields.items():
            if name in self._dropped:
                continue
            if name not in self._codes:
                self._codes[name] = {}
                self._columns[name] = (array("i"), array("i"))
            codes = self._codes[name]
            rows, column = self._columns[name]
            rows.append(self._size)
            column.append(codes.setdefault(value, len(codes)))
            if len(codes) > _MOST_VALUES and name not in (field_name(text, [name]) for text in self._wanted):
                self._dropped.add(name)
                del self._codes[name], self._columns[name]
        self._size += 1

    def splits(self) -> Iterator[tuple[str, list[tuple[str, Mask]]]]:
        """Yields the splits asked for, then the agent version, then others with a few real groups."""
        wanted = self._names(self._wanted)
        rows_by_name = Counter({name: len(rows) for name, (rows, _) in self._columns.items()})
        usual = column_names(rows_by_name, self._size)
        for name in wanted:
            if name not in self._codes:
                raise InputError(f'--by: no conversation has "{name}"; use one of {", ".join(sorted(usual))}')
        others = sorted(set(usual) - {*wanted, "id", "user"}, key=lambda name: (name != "agent", name))
        useful = [
            name
            for name in others
            if len(self._codes[name]) + (self._column(name) < 0).any() > 1
            and (name == "agent" or self._is_numeric(name) or len(self._codes[name]) <= self._size / 2)
        ]
        for name in [*wanted, *useful[:_MOST_SPLITS]]:
            yield name, [(label, members) for label, members in self._groups(name) if members.any()]

    def _names(self, names: Iterable[str]) -> list[str]:
        return [field_name(name, self._codes) for name in names]

    def _column(self, name: str) -> np.ndarray:
        rows, codes = self._columns[name]
        column = np.full(self._size, -1)
        column[np.asarray(rows)] = codes
        return column

    def _is_numeric(self, name: str) -> bool:
        values = self._codes[name]
        return len(values) > _MOST_GROUPS and not any(isinstance(value, str) for value in values)

    def _groups(self, name: str) -> Iterator[tuple[str, Mask]]:
        column = self._column(name)
        values = list(self._codes[name])
        if self._is_numeric(name):
            yield from quarters(np.array([*values, np.nan], float)[column])
        else:
            commonest = np.argsort(-np.bincount(column[column >= 0]), kind="stable")[:_MOST_GROUPS].tolist()
            for code in sorted(commonest, key=lambda code: (isinstance(values[code], str), values[code])):
                yield label(values[code]), column == code
            yield OTHERS, (column >= 0) & ~np.isin(column, commonest)
        yield MISSING, column < 0


def quarters(numbers: Floats) -> Iterator[tuple[str, Mask]]:
    """Up to four ranges with about as many in each. NaN is in none."""
    cuts = np.unique(np.nanpercentile(numbers, (25, 50, 75), method="lower"))
    for low, high in pairwise([-np.inf, *cuts, np.inf]):
        if (members := (numbers > low) & (numbers <= high)).any():
            yield f"{numbers[members].min():g} to {numbers[members].max():g}", members


def label(value: Attribute) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

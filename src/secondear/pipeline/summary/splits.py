"""Dividing a batch by an attribute."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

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
        self._columns: dict[str, array[int]] = {}
        self._dropped: set[str] = set()

    def add(self, fields: Mapping[str, Attribute]) -> None:
        for name, value in fields.items():
            if name in self._dropped:
                continue
            codes = self._codes.setdefault(name, {})
            column = self._columns.setdefault(name, array("i"))
            column.extend([-1] * (self._size - len(column)))
            column.append(codes.setdefault(value, len(codes)))
            if len(codes) > _MOST_VALUES and name not in self._names(self._wanted):
                self._dropped.add(name)
                del self._codes[name], self._columns[name]
        self._size += 1

    def splits(self) -> Iterator[tuple[str, list[tuple[str, Mask]]]]:
        """Yields the splits asked for, then the agent version, then others with a few real groups."""
        wanted = self._names(self._wanted)
        for name in wanted:
            if name not in self._codes:
                raise InputError(
                    f'--by: no conversation has "{name}"; use one of {", ".join(sorted(self._codes))}'
                )
        others = sorted(set(self._codes) - {*wanted, "id", "user"}, key=lambda name: (name != "agent", name))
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
        return np.pad(self._columns[name], (0, self._size - len(self._columns[name])), constant_values=-1)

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

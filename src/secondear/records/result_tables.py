"""A result's records as flat rows, and those rows as polars frames."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel

from secondear.records.estimate import Estimate

if TYPE_CHECKING:
    import polars as pl

Row: TypeAlias = dict[str, Any]

_INT64 = range(-(2**63), 2**63)


@dataclass(frozen=True)
class TableRows:
    read: Callable[[], Iterable[Row]]
    columns: tuple[str, ...] = ()  # for when there are no rows


class Tables(Mapping[str, "pl.DataFrame"]):
    """A result's tables by name. Each frame is built when it is asked for."""

    def __init__(self, rows: Mapping[str, TableRows]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> "pl.DataFrame":
        import polars as pl

        if name not in self._rows:
            raise KeyError(f'There is no table "{name}". This result has: {", ".join(self) or "none"}.')
        rows = list(self._rows[name].read())
        if not rows:
            return pl.DataFrame(schema=list(self._rows[name].columns))
        columns = {column: _of_one_type([row.get(column) for row in rows]) for column in columns_in(rows)}
        return pl.DataFrame(columns, strict=False)

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


def columns_in(rows: Iterable[Row]) -> list[str]:
    """Returns every column that any row has, in the order in which they first appear."""
    return list(dict.fromkeys(name for row in rows for name in row))


def _of_one_type(cells: list[Any]) -> list[Any]:
    """A column of mixed kinds, or of integers too long for polars, becomes text so that no cell is lost."""
    stated = [cell for cell in cells if cell is not None]
    kinds = {float if _is_number(cell) else type(cell) for cell in stated}
    if len(kinds) > 1 or any(type(cell) is int and cell not in _INT64 for cell in stated):
        return [None if cell is None else str(cell) for cell in cells]
    return cells


def _is_number(cell: object) -> bool:
    return isinstance(cell, float) or type(cell) is int  # to isinstance, a bool is an int too


def shown_fields(record: Any) -> Row:
    """Returns a dataclass's values, without those that are private or kept out of its repr."""
    return {f.name: getattr(record, f.name) for f in fields(record) if f.repr and not f.name.startswith("_")}


def rows_of(records: Iterable[Any]) -> Iterator[Row]:
    """Gives a row for each record. A mapping's keys go in the column `name`."""
    if isinstance(records, Mapping):
        return ({"name": str(name)} | flattened(record) for name, record in records.items())
    return map(flattened, records)


def flattened(value: Any, name: str = "") -> Row:
    """Spreads a record over columns: `a.b` for a part, and `a`, `a_low`, `a_high`, `a_n` for an estimate."""
    column = name or "value"
    if isinstance(value, Estimate):
        parts = {f"{column}_{part}": getattr(value, part) for part in ("low", "high", "n", "reason")}
        return {column: value.value} | parts
    if is_dataclass(value):
        value = shown_fields(value)
    elif isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Mapping):
        row: Row = {}
        for key, part in value.items():
            row |= flattened(part, f"{name}.{key}" if name else str(key))
        return row
    if isinstance(value, list | tuple | set | frozenset):
        if all(isinstance(item, str | int | float) for item in value):
            return {column: _of_one_type(list(value))} if value else {}
        return {f"{column}_count": len(value)}
    return {column: value if value is None or isinstance(value, str | int | float | date) else str(value)}

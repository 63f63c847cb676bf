"""What every public result has: a short repr, a display for notebooks, and tables as polars frames."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from functools import partial
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from secondear.records.estimate import Estimate
from secondear.records.result_tables import Row, TableRows, Tables, columns_in, rows_of, shown_fields
from secondear.records.row_counts import RowCounts

_LONGEST_REPR = 200
_LONGEST_IN_REPR = 50
_LONGEST_CELL = 300
_ROWS_SHOWN = 10
_COLUMNS_SHOWN = 20
_NOTES = ("warnings", "notes")
# Notebooks would otherwise typeset whatever stands between two dollar signs.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


class Result:
    """The base of a result's dataclass. Its single values are its facts, and its lists are its tables."""

    def __init_subclass__(cls) -> None:
        # @dataclass writes its own long repr unless the class itself, and not just its base, has one.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    @property
    def tables(self) -> Tables:
        """The result's tables by name, as polars frames."""
        return Tables(self._table_rows())

    def _facts(self) -> Row:
        single = str | int | float | date | Path | Estimate | RowCounts
        return {name: value for name, value in shown_fields(self).items() if isinstance(value, single)}

    def _table_rows(self) -> dict[str, TableRows]:
        values = shown_fields(self)
        tables = {}
        for field in fields(self):  # type: ignore[arg-type]
            value = values.get(field.name)
            if isinstance(value, list | tuple | Mapping) and field.name not in _NOTES:
                tables[field.name] = TableRows(partial(rows_of, value), _declared_columns(field.type))
        return tables

    def __repr__(self) -> str:
        texts = {
            name: _cut(repr(value) if isinstance(value, str) else _text(value), _LONGEST_IN_REPR)
            for name, value in self._facts().items()
            if value != "" and not isinstance(value, RowCounts)
        }
        for name, value in shown_fields(self).items():
            if isinstance(value, list | tuple | dict) and value:
                texts.setdefault(name, f"<{len(value):,}>")
        room = _LONGEST_REPR - len(f"{type(self).__name__}(, ...)")
        shown: list[str] = []
        for name, text in texts.items():
            if len(", ".join([*shown, f"{name}={text}"])) > room:
                shown.append("...")
                break
            shown.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<tr><th>{escape(name)}</th>{_cell(value)}</tr>" for name, value in self._facts().items()
        )
        parts = [f"<strong>{type(self).__name__}</strong><table>{facts}</table>"]
        notes = [note for name in _NOTES for note in getattr(self, name, ())]
        parts += [f"<p>Note: {escape(note)}</p>" for note in notes[:_ROWS_SHOWN]]
        if len(notes) > _ROWS_SHOWN:
            parts.append(f"<p>There are {len(notes) - _ROWS_SHOWN:,} more notes.</p>")
        previews = {name: list(islice(t.read(), _ROWS_SHOWN + 1)) for name, t in self._table_rows().items()}
        filled = [name for name, rows in previews.items() if rows]
        parts += [_preview(name, previews[name], is_open=name in (filled[0], "failed")) for name in filled]
        return f'<div class="{_NO_MATHS}">{"".join(parts)}</div>'


def _declared_columns(annotation: Any) -> tuple[str, ...]:
    records = (kind for kind in get_args(annotation) if is_dataclass(kind))
    return tuple(field.name for record in records for field in fields(record) if field.repr)


def _preview(name: str, rows: Sequence[Row], is_open: bool) -> str:
    shown = rows[:_ROWS_SHOWN]
    filled = [column for column in columns_in(shown) if any(row.get(column) is not None for row in shown)]
    columns = filled[:_COLUMNS_SHOWN]
    head = "".join(f"<th>{escape(_cut(column, _LONGEST_CELL))}</th>" for column in columns)
    body = "".join(f"<tr>{''.join(_cell(row.get(column)) for column in columns)}</tr>" for row in shown)
    title = f'.tables["{name}"]'
    if len(rows) > len(shown) or len(filled) > len(columns):
        title += f", the first {len(shown)} rows and {len(columns)} columns"
    return (
        f"<details{' open' if is_open else ''}><summary>{escape(title)}</summary>"
        f"<table><tr>{head}</tr>{body}</table></details>"
    )


def _cell(value: Any) -> str:
    return f"<td>{escape(_cut(_text(value), _LONGEST_CELL))}</td>"


def _text(value: Any) -> str:
    if isinstance(value, Estimate):
        if value.value is None:
            return f"n/a ({value.reason})"
        interval = "no interval" if value.low is None else f"{_text(value.low)} to {_text(value.high)}"
        return f"{_text(value.value)} ({interval}, n={value.n:,})"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "n/a" if value is None else str(value)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."

"""Writes rows as CSV, JSON Lines or Parquet, without holding them all in memory."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from secondear.formats.drafts import drafted
from secondear.records.attribute_names import column_names

FORMATS = ("csv", "jsonl", "parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_RARE = "other_attributes"
_INT64 = range(-(2**63), 2**63)


def write_rows(rows: Iterable[Mapping[str, Any]], path: Path, format: str) -> int:
    """Returns the number of rows. The file appears whole or not at all."""
    # A link or a device is written to directly, and its folder is no place for our working files.
    with drafted(path) as draft, TemporaryDirectory(dir=None if draft == path else draft.parent) as scratch:
        lines = draft if format == "jsonl" else Path(scratch, "rows")
        if format == "parquet":
            rows = map(_with_long_integers_as_text, rows)
        count, types, rows_by_name = _write_lines(rows, lines)
        columns = set(column_names(rows_by_name, count))
        if format != "jsonl" and len(columns) < len(types):
            folded = (_with_rare_names_folded(row, columns) for row in _read_lines(lines))
            lines = Path(scratch, "folded rows")
            count, types, _ = _write_lines(folded, lines)
        if format == "csv":
            _write_csv(lines, list(types), draft)
        elif format == "parquet":
            _write_parquet(lines, types, draft)
    return count


def as_spreadsheet_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and (
        value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")
    )
    return f"'{value}" if is_formula else value


def _with_long_integers_as_text(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Parquet's integers have 64 bits, and a float would change the last digits of an id."""
    long = {name: str(value) for name, value in row.items() if type(value) is int and value not in _INT64}
    return {**row, **long} if long else row


def _with_rare_names_folded(row: Mapping[str, Any], columns: set[str]) -> dict[str, Any]:
    """Moves the values that get no column of their own into one, as JSON."""
    kept = {name: value for name, value in row.items() if name in columns and name != _RARE}
    rare = {name: value for name, value in row.items() if name not in kept}
    return kept | {_RARE: json.dumps(rare, ensure_ascii=False) if rare else None}


def _write_lines(
    rows: Iterable[Mapping[str, Any]], path: Path
) -> tuple[int, dict[str, set[type]], Counter[str]]:
    """Returns the number of rows, and for each name its types and the number of rows that have it."""
    types: dict[str, set[type]] = {}
    rows_by_name: Counter[str] = Counter()
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            count += 1
            rows_by_name.update(row.keys())
            for name, value in row.items():
                seen = types.setdefault(name, set())
                if value is not None:
                    seen.add(type(value))
            file.write(json.dumps(row, allow_nan=False) + "\n")
    return count, types, rows_by_name


def _read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def _write_csv(lines: Path, columns: list[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_spreadsheet_text, columns))
        writer.writerows(
            [as_spreadsheet_text(row.get(name)) for name in columns] for row in _read_lines(lines)
        )


def _write_parquet(lines: Path, types: Mapping[str, set[type]], path: Path) -> None:
    import polars as pl

    by_types = {(bool,): pl.Boolean, (int,): pl.Int64, (float,): pl.Float64, (float, int): pl.Float64}
    schema = {name: by_types.get(tuple(sorted(seen, key=str)), pl.String) for name, seen in types.items()}
    if schema:
        with lines.open("rb") as file:  # as a path, brackets in it would be taken for a pattern
            pl.scan_ndjson(file, schema=schema).sink_parquet(path)
    else:
        pl.DataFrame().write_parquet(path)

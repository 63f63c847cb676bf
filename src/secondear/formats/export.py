"""Writes rows as CSV, JSON Lines or Parquet, without holding them all in memory."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from secondear.formats.drafts import drafted

FORMATS = ("csv", "jsonl", "parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_rows(rows: Iterable[Mapping[str, Any]], path: Path, format: str) -> int:
    """Returns the number of rows. The file appears whole or not at all."""
    with drafted(path) as draft:
        lines = draft if format == "jsonl" else draft.with_name("rows")
        count, types = _write_lines(rows, lines)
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


def _write_lines(rows: Iterable[Mapping[str, Any]], path: Path) -> tuple[int, dict[str, set[type]]]:
    types: dict[str, set[type]] = {}
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            count += 1
            for name, value in row.items():
                seen = types.setdefault(name, set())
                if value is not None:
                    seen.add(type(value))
            file.write(json.dumps(row, allow_nan=False) + "\n")
    return count, types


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

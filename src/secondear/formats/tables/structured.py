"""Reads Parquet and JSON, whose columns already have names, as a table."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from secondear.records.errors import InputError

from .cells import PADDING, float_text, tidy
from .layout import check_distinct
from .limits import check_shape
from .names import literal_name
from .options import TableOptions
from .table import Table

_COMMENTS = r"(?:\s*+(?:#|//).*+)*+"
JSON_START = re.compile(_COMMENTS + r"""\s*(?:\{\s*["'}]|\[\s*[\[\]{])""")
# An array of records, bare or as the only member of an object: {"calls": [...]}.
_ARRAY_START = re.compile(_COMMENTS + r'\s*(?P<wrapper>\{\s*"[^"]*"\s*:\s*(?=\[\s*\{))?\[')
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\ufeff\x1a]|(?:#|//).*)*+")


def read_parquet(data: bytes, source: str, options: TableOptions) -> Table:
    from pyarrow import parquet

    scan = pl.scan_parquet(io.BytesIO(data))
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), source)
    # On a damaged page that states a huge size, pyarrow raises an error, but polars ends the process.
    parquet.ParquetFile(io.BytesIO(data)).scan_contents()
    frame = scan.collect()
    numeric = {cells.name for cells in frame if cells.dtype.is_numeric()}
    lines = pl.int_range(1, frame.height + 1, eager=True)
    return _table(
        [_column_text(cells.alias("cell")).alias(cells.name) for cells in frame],
        lines,
        numeric,
        source,
        "row",
        options,
    )


def read_json(text: str, source: str, options: TableOptions) -> Table:
    columns: dict[str, list[str | None]] = {}
    lines: list[int] = []
    dotted_text = set()
    for line, record in _records(text, source):
        for key, value in record.items():
            if key not in columns:
                check_shape(len(lines), len(columns) + 1, source)
                columns[key] = [None] * len(lines)
            if isinstance(value, str) and "." in value:
                dotted_text.add(key)
            columns[key].append(value_text(value))
        lines.append(line)
        if len(record) < len(columns):
            check_shape(len(lines), len(columns), source)
            for key in columns.keys() - record.keys():
                columns[key].append(None)
    try:
        cells = [pl.Series(key, values, dtype=pl.String) for key, values in columns.items()]
    except UnicodeEncodeError:
        raise InputError(
            f"{source}: a \\u escape holds half of a character. Export the file again."
        ) from None
    return _table(
        cells, pl.Series(lines, dtype=pl.Int64), columns.keys() - dotted_text, source, "line", options
    )


def _records(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each object of an array or of JSON Lines, with the line on which it starts."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    at = 0
    end = len(text.rstrip(PADDING))
    if array := _ARRAY_START.match(text):
        closing = re.search(r"\]\s*\}\Z" if array["wrapper"] else r"\]\Z", text[:end])
        if closing:
            at = array.end()
            end = closing.start()
    line = 1
    counted = 0
    while (gap := _BETWEEN_RECORDS.match(text, at)) and (start := gap.end()) < end:
        line += text.count("\n", counted, start)
        counted = start
        try:
            record, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source}, line {line}: the JSON that starts here is not valid: {error}. Correct it."
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source}, line {line}: cannot read this record: {error}. Correct it."
            ) from None
        if not isinstance(record, dict):
            raise InputError(f'{source}, line {line}: write each row as an object, such as {{"id": "a"}}.')
        yield line, record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" is repeated')
    return record


def value_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False, default=str)


def _column_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        return pl.Series(cells.name, [value_text(value) for value in cells.to_list()], dtype=pl.String)
    if cells.dtype.is_float():
        return cells.to_frame().select(float_text(pl.first())).to_series()
    if cells.dtype.is_decimal():
        return cells.cast(pl.String).str.replace(r"\.0+$", "")
    if cells.dtype == pl.Duration:
        return _column_text(cells.dt.total_microseconds() / 1e6)
    if cells.dtype == pl.Binary:
        texts = [value.decode(errors="backslashreplace") if value else None for value in cells.to_list()]
        return pl.Series(cells.name, texts, dtype=pl.String)
    return cells.cast(pl.String)


def _table(
    columns: list[pl.Series],
    lines: pl.Series,
    numeric: set[str],
    source: str,
    word: str,
    options: TableOptions,
) -> Table:
    if not columns:
        raise InputError(f"{source}: the file is empty. A table needs at least one column.")
    names = {
        cells.name: literal_name(cells.name.strip(PADDING).replace("\0", "\ufffd") or f"column {at}")
        for at, cells in enumerate(columns, 1)
    }
    check_distinct(names.values(), source)
    frame = pl.DataFrame(
        [
            tidy(cells.alias("cell").str.replace_all("\0", "\ufffd", literal=True)).alias(names[cells.name])
            for cells in columns
        ]
    )
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return Table(
        source=source,
        frame=frame.filter(filled),
        lines=lines.filter(filled),
        options=options,
        line_word=word,
        stored_as_numbers=frozenset(names[name] for name in numeric),
    )

"""Reads delimited text, such as CSV, as a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from secondear.records.errors import InputError

from .layout import Grid
from .limits import MAX_BYTES, check_shape
from .names import count_expected

_DELIMITERS = "\t;,|"  # In order of preference, as commas also turn up in prose and numbers.
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECLARATION = re.compile(r'\A"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
_JOINT = "\0"  # Joins a record's cells, so that polars can split all records at once.
_BLOCK_CHARACTERS = 1 << 21

csv.field_size_limit(MAX_BYTES)  # A cell can hold a whole transcript.


def read_delimited(text: str, source: str, expected: Collection[str], delimiter: str | None) -> Grid:
    text = text.rstrip("\0")
    if _JOINT in text:
        line = text.count("\n", 0, text.index(_JOINT)) + 1
        raise InputError(
            f"{source}, line {line}: holds a NUL byte, so it is damaged or not a table. "
            "Save it again, as CSV, xlsx, Parquet or JSON Lines."
        )
    if declaration := _DECLARATION.match(text):
        text = text[declaration.end() :]
        if not delimiter:
            delimiter = declaration[1]
    if not delimiter:
        delimiter = _detect_delimiter(text, expected)
    delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InputError(
            f'{source}: {delimiter!r} cannot divide cells. Give --delimiter one character, or "tab".'
        )

    if '"' in text or delimiter == " ":
        starts = []
        joined = []
        for start, record in _records(text.split("\n"), delimiter, source):
            starts.append(start)
            joined.append(_JOINT.join(record))
        lines = pl.Series(starts, dtype=pl.Int64)
        blocks: Iterable[pl.Series] = [pl.Series(joined, dtype=pl.String)]
    else:
        blocks = _unquoted_records(text, delimiter)
        lines = pl.int_range(1, text.count("\n") + 2, eager=True)

    parts = (_split(records, len(lines), source) for records in blocks)
    cells = pl.concat(parts, how="diagonal", rechunk=False)
    return Grid(source=source, cells=cells, lines=lines, delimiter=delimiter)


def _unquoted_records(text: str, delimiter: str) -> Iterator[pl.Series]:
    """Yields the lines a block at a time, since splitting takes several times their size."""
    start = 0
    while start <= len(text):
        if (end := text.find("\n", start + _BLOCK_CHARACTERS)) < 0:
            end = len(text)
        yield pl.Series(text[start:end].replace(delimiter, _JOINT).split("\n"), dtype=pl.String)
        start = end + 1


def _split(records: pl.Series, rows_in_all: int, source: str) -> pl.DataFrame:
    records = records.str.strip_chars_end(_JOINT)
    width = records.str.count_matches(_JOINT, literal=True).sort()[-1] + 1
    check_shape(rows_in_all, width, source)
    return records.str.split_exact(_JOINT, width - 1).struct.unnest()


def _detect_delimiter(text: str, expected: Collection[str]) -> str:
    sample = text[:1_000_000]

    def fitness(delimiter: str) -> tuple[int, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
            rows.extend(row for row in islice(reader, 200) if len(row) > 1)
        if not rows:
            return 0, 0
        width, alike = Counter(map(len, rows)).most_common(1)[0]
        first = next(row for row in rows if len(row) == width)
        starts_with_names = not any(cell[:1].isdigit() for cell in first)
        return max(count_expected(row, expected) for row in rows[:30]), len(rows) + alike + starts_with_names

    scores = {delimiter: fitness(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    names, evenness = scores[best]
    first_line = sample.lstrip().partition("\n")[0]
    # In a list of one column, a semicolon or a pipe is part of its cell.
    one_column = not names and best not in first_line and count_expected([first_line], expected)
    return "," if one_column or not evenness else best


def _records(lines: list[str], delimiter: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each record, with the line on which it starts."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    while (start := reader.line_num + 1) <= len(lines):
        try:
            yield start, next(reader)
        except csv.Error:
            if reader.line_num > start or lines[start - 1].count('"') % 2:
                raise InputError(
                    f"{source}, line {start}: a quote opens here and is not closed at the end of its cell. "
                    'Close it, and write a quote inside a quoted cell as "".'
                ) from None
            yield start, _loosely_quoted(lines[start - 1], delimiter)


def _loosely_quoted(line: str, delimiter: str) -> list[str]:
    """Split a line with spaces after a closing quote, backslashed quotes, or a cell like `"Hi" he said`."""
    end = re.escape(delimiter)
    cells = re.findall(rf' *+"((?:\\"|""|[^"])*)" *{end}|([^{end}]*){end}', line + delimiter)
    return [bare or re.sub(r'\\"|""', '"', inner) for inner, bare in cells]

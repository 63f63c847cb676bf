"""Dictionaries and data frames as sources.

Each becomes a file in memory and takes a file's way in, so its keys and scores are those of a file.
"""

import hashlib
import io
import json
import math
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar
from uuid import UUID

from secondear.formats.json_text import parse_json
from secondear.formats.tables import TableOptions
from secondear.records.errors import InputError

# A path, a dictionary, several of either, or a polars or pandas frame.
SourceLike: TypeAlias = str | os.PathLike[str] | Iterable[Any]
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_ACCEPTED = (
    'Give paths, dictionaries such as {"id": "a", "messages": [{"role": "user", "content": "Hello"}]}, '
    "or a polars or pandas frame."
)
# Calls that are given the same data share one file, so the last of them removes it.
_readers_by_uri: Counter[str] = Counter()
_files_lock = threading.Lock()


def accepts_data(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Lets a function of paths take dictionaries and frames too, as files that last until it returns."""

    @wraps(function)
    def with_files(*sources: Any, **options: Any) -> Returned:
        with ExitStack() as files:
            paths: Any = [files.enter_context(_as_paths(source)) for source in sources]
            return function(*paths, **options)

    return with_files


@contextmanager
def _as_paths(source: object) -> Iterator[list[Any]]:
    items = _items(source)
    if all(isinstance(item, str | os.PathLike) for item in items):
        yield items
        return
    with _in_memory(*_file_of(items)) as uri:
        yield [uri]


@contextmanager
def _in_memory(name: str, content: bytes) -> Iterator[str]:
    """Yields the address of a file with this content."""
    import fsspec

    # Named by its content, since what is learned of one source must not be applied to another.
    uri = f"memory://{hashlib.sha256(content).hexdigest()[:12]}/{name}"
    memory = fsspec.filesystem("memory")
    with _files_lock:
        memory.pipe_file(uri, content)
        _readers_by_uri[uri] += 1
    try:
        yield uri
    finally:
        with _files_lock:
            _readers_by_uri[uri] -= 1
            if not _readers_by_uri[uri]:
                del _readers_by_uri[uri]
                memory.rm_file(uri)


def _items(source: object) -> list[Any]:
    if isinstance(source, str | os.PathLike | Mapping):
        return [source]
    rows = _frame_rows(source)
    if rows == []:
        raise InputError("The frame has no rows. Give a row for each conversation, or for each turn.")
    if rows:
        return [_with_messages_parsed(row, number) for number, row in enumerate(rows, 1)]
    if isinstance(source, bytes | bytearray | io.IOBase) or not isinstance(source, Iterable):
        raise InputError(f"A source cannot be of the type {type(source).__name__}. {_ACCEPTED}")
    return list(source)


def _frame_rows(source: Any) -> list[dict[str, Any]] | None:
    """Returns a frame's rows without their empty cells, or None if it is no frame."""
    polars = sys.modules.get("polars")  # whoever has a frame has imported its library
    pandas = sys.modules.get("pandas")
    if polars and isinstance(source, polars.DataFrame | polars.LazyFrame):
        return [_without_nulls(row) for row in source.lazy().collect().iter_rows(named=True)]
    if not (pandas and isinstance(source, pandas.DataFrame)):
        return None
    if not source.columns.is_unique:
        repeated = source.columns[source.columns.duplicated()][0]
        raise InputError(f'The frame has two columns named "{repeated}". Rename or drop one.')
    if named_levels := [name for name in source.index.names if name and name not in source.columns]:
        source = source.reset_index(named_levels)
    rows = source.convert_dtypes().to_dict("records")  # or one blank would turn the id 7 into 7.0
    return [{str(name): cell for name, cell in row.items() if pandas.isna(cell) is not True} for row in rows]


def _without_nulls(value: Any) -> Any:
    """Polars gives every struct in a column the keys of all the others, as nulls."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _with_messages_parsed(row: dict[str, Any], number: int) -> dict[str, Any]:
    """A frame from a database or a CSV file holds its messages as JSON text."""
    messages = row.get("messages")
    if isinstance(messages, str) and messages.lstrip().startswith("["):
        try:
            return row | {"messages": parse_json(messages, f"row {number}")}
        except InputError:
            return row  # the reader lists it as failed, and reads the rest
    return row


def _file_of(records: list[Any]) -> tuple[str, bytes]:
    """Returns a file's name and content: Parquet for a row a turn, and otherwise JSON Lines."""
    # These need polars, which is slow to import.
    from secondear.formats.conversations.turn_sheet import is_turn_sheet
    from secondear.formats.tables.structured import read_json

    plain = [_plain_record(record, number) for number, record in enumerate(records, 1)]
    lines = "".join(json.dumps(record) + "\n" for record in plain)
    is_flat = not any(isinstance(cell, list | dict) for record in plain for cell in record.values())
    if is_flat and any(plain) and is_turn_sheet(read_json(lines, "The rows", TableOptions())):
        import polars as pl

        parquet = io.BytesIO()
        rows = [parse_json(line, "The rows") for line in lines.splitlines()]
        pl.from_dicts(rows, infer_schema_length=None, strict=False).write_parquet(parquet)
        return "turns.parquet", parquet.getvalue()
    return "conversations.jsonl", lines.encode()


def _plain_record(record: object, number: int) -> Any:
    if not isinstance(record, Mapping):
        raise InputError(
            f"Item {number} is of the type {type(record).__name__}, and not a dictionary. {_ACCEPTED} "
            "Put paths and dictionaries in separate arguments."
        )
    try:
        return _plain(record, f"Item {number}")
    except RecursionError:
        raise InputError(f"Item {number} holds itself, or is nested too deeply. Flatten it.") from None


def _plain(value: Any, place: str) -> Any:
    """Converts a value to JSON's own types."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(name): _plain(item, f'{place}, "{name}"') for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, place) for item in value]
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NaT or value is pandas.NA):  # blanks, though NaT passes for a date
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, UUID | os.PathLike):
        return str(value)
    if hasattr(value, "model_dump"):  # such as a message from a provider's SDK
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return _plain(value.tolist(), place)
    raise InputError(
        f"{place}: a value of the type {type(value).__name__} cannot be read. Use text, numbers, dates, "
        "lists and dictionaries."
    )

"""Fetches a file, and tells its format by its content."""

import gzip
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from secondear.records.errors import InputError
from secondear.records.uri import open_uri

from . import limits
from .delimited import read_delimited
from .layout import find_table
from .options import TableOptions
from .structured import JSON_START, read_json, read_parquet
from .table import Table
from .text import decode_text, unix_lines, without_code_fence
from .workbook import read_sheet

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DOCUMENT_START = re.compile(r"\s*(?:<!doctype|<html|<\?xml|<table|%PDF-|\{\\rtf)", re.IGNORECASE)
_NO_OPTIONS = TableOptions()


def read_table(source: str, *, expected: Collection[str] = (), options: TableOptions = _NO_OPTIONS) -> Table:
    """Read the table at a path or an fsspec URL.

    `expected` holds normal names, of which the header probably has at least one. They help to find
    the delimiter, the header under title rows, and the sheet.
    """
    data = _fetch(source)
    if data.startswith(b"\x1f\x8b"):
        with _reading(source, "a gzip file"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_BYTES + 1)
        limits.check_size(len(data), source)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        with _reading(source, "Parquet"):
            return read_parquet(data, source, options)
    if data.startswith(_WORKBOOK_STARTS):
        with _reading(source, "a workbook"):
            grid = read_sheet(data, source, expected, options.sheet)
        return find_table(grid, expected, options)

    text = without_code_fence(unix_lines(decode_text(data, source, options.encoding)))
    del data  # a large file is held in one form at a time
    if _DOCUMENT_START.match(text):
        raise InputError(f"{source}: this is a web page or a document. Save the table as CSV or xlsx.")
    if JSON_START.match(text):
        return read_json(text, source, options)
    grid = read_delimited(text, source, expected, options.delimiter)
    del text
    return find_table(grid, expected, options)


def _fetch(source: str) -> bytes:
    try:
        if source.startswith("zipped://"):
            opened = open_uri(source)
            size = opened.seek(0, 2)
            opened.seek(0)
        elif "://" in source:
            import fsspec  # slow to import

            system, path = fsspec.core.url_to_fs(source)
            size = system.size(path)
            opened = system.open(path, "rb")
        else:  # Not through fsspec, which gives "::" in a name a meaning.
            local = Path(source).expanduser()
            size = local.stat().st_size
            opened = local.open("rb")
        with opened as file:
            limits.check_size(size or 0, source)
            data: bytes = file.read() if size else file.read(limits.MAX_BYTES + 1)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{source}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{source}: this is a folder. Name the table's file.") from None
    except Exception as error:  # Each fsspec back end has errors of its own.
        raise InputError(f"{source}: cannot open it ({error}). Check the path and your access.") from error
    limits.check_size(len(data), source)
    return data


@contextmanager
def _reading(source: str, kind: str) -> Iterator[None]:
    """Blame the file for a decoder's failure. A panic in Rust arrives as a BaseException."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{source}: cannot read it as {kind} ({reason}). It may be cut short, protected by a password "
            "or another kind of file. Save it again, as CSV or xlsx."
        ) from error

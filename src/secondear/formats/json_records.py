"""The records in a file of JSON Lines, a JSON array or a single object. Lines are streamed."""

import io
import re
from collections.abc import Iterator
from typing import Any

from secondear.formats.json_text import LARGEST_BYTES, parse_json, read_json
from secondear.formats.tables import decode_text
from secondear.records.errors import InputError
from secondear.records.uri import open_uri

_OPENING_BYTES = 1 << 18


def opening_text(uri: str) -> str:
    """Enough of a file to tell its format by."""
    try:
        with open_uri(uri) as file:
            head = file.read(_OPENING_BYTES)
    except OSError:
        return ""
    return head.decode(_wide_encoding(head) or "utf-8-sig", errors="replace")


def json_records(uri: str) -> Iterator[tuple[int, str, Any]]:
    """Each record's number, its place for messages, and its value or the InputError that it caused."""
    first_line = opening_text(uri).lstrip().partition("\n")[0].strip()
    if first_line.startswith("[") or (first_line.startswith("{") and not _has_a_record_a_line(uri)):
        try:
            document = read_json(uri)
        except InputError as error:
            yield 1, uri, error
            return
        for number, record in enumerate(document if isinstance(document, list) else [document], 1):
            yield number, f"{uri}, record {number}", record
        return
    for number, line in enumerate(_lines(uri), 1):
        try:
            if len(line) > LARGEST_BYTES:
                raise InputError(
                    f"{uri}, line {number}: over the limit of {LARGEST_BYTES >> 20} MB; split it"
                )
            if text := _decoded(line, f"{uri}, line {number}").strip():
                yield number, f"{uri}, line {number}", parse_json(text, uri, first_line=number)
        except InputError as error:
            yield number, f"{uri}, line {number}", error


def _has_a_record_a_line(uri: str) -> bool:
    """In an object that is spread over lines, the second line is a key; here it would open a record."""
    lines = [line for line in re.split("[\r\n]", opening_text(uri)) if line.strip()]
    return len(lines) == 1 or lines[0].rstrip().endswith("}") or lines[1].startswith("{")


def _lines(uri: str) -> Iterator[bytes]:
    with open_uri(uri) as file:
        wide = _wide_encoding(file.read(4))
        file.seek(0)
        # Latin-1 leaves the bytes as they are, so that each line can be decoded, or fail, by itself.
        text = io.TextIOWrapper(file, wide or "latin-1", errors="replace")
        while line := text.readline(LARGEST_BYTES + 1):
            yield line.encode("utf-8" if wide else "latin-1")
            while len(line) > LARGEST_BYTES and not line.endswith("\n"):
                line = text.readline(LARGEST_BYTES + 1)


def _decoded(line: bytes, place: str) -> str:
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return decode_text(line, place)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    return {0: "utf-16-be", 1: "utf-16-le"}.get(head[:2].find(b"\0"))

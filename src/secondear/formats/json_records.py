"""Reads the records of JSON Lines, an array or an object, gzipped or not, holding one record at a time."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from secondear.formats.json_text import DECODER, LARGEST_BYTES, checked, parse_json, too_much
from secondear.formats.tables import decode_text
from secondear.records.errors import InputError
from secondear.records.uri import open_uri

# An object's lists of records. In a large file, these are streamed.
LIST_KEYS = (
    "simulations",
    "resourceSpans",
    "resourceLogs",
    "items",
    "data",
    "results",
    "calls",
    "conversations",
    "runs",
    "traces",
)
_OPENING_BYTES = 1 << 18
_WHOLE_CHARACTERS = 8 << 20
_BLOCK_CHARACTERS = 1 << 20
_SPACE = re.compile(r"[\s,\ufeff]*")
BROKEN_FILE = (OSError, EOFError, zlib.error)


@contextmanager
def unzipped(uri: str) -> Iterator[IO[bytes]]:
    with open_uri(uri) as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else file


def opening_bytes(uri: str) -> bytes:
    """Returns enough of a file to tell its format, or what there is of a gzip file that was cut short."""
    opening = bytearray()
    with suppress(*BROKEN_FILE), unzipped(uri) as file:
        while len(opening) < _OPENING_BYTES and (block := file.read(4096)):
            opening += block
    return bytes(opening)


def opening_text(opening: bytes) -> str:
    return opening.decode(_wide_encoding(opening) or "utf-8-sig", errors="replace")


def cut_short(uri: str, error: Exception) -> InputError:
    return InputError(f"{uri} cannot be read to its end: {error}")


def json_records(uri: str, envelope: dict[str, Any] | None = None) -> Iterator[tuple[int, str, Any]]:
    """Yields each record's number, its place for messages, and its value or the InputError that it caused.

    Where a large object's list is streamed, its other keys are put into `envelope`.
    """
    try:
        with unzipped(uri) as file:
            wide = _wide_encoding(file.read(4))
            file.seek(0)
            # Latin-1 leaves the bytes as they are, so that each record can be decoded, or fail, by itself.
            text = io.TextIOWrapper(file, wide or "latin-1", errors="replace")
            if _has_a_record_a_line(opening_text(opening_bytes(uri))):
                yield from _lines(text, uri, bool(wide))
            else:
                values = _Scanner(text, uri, bool(wide)).records({} if envelope is None else envelope)
                for number, (line, value) in enumerate(values, 1):
                    yield number, f"{uri}, line {line}", value
    except InputError as error:
        yield 0, uri, error
    except BROKEN_FILE as error:
        yield 0, uri, cut_short(uri, error)


def _has_a_record_a_line(opening: str) -> bool:
    """Tells JSON Lines from one object spread over lines, whose second line starts with a key."""
    lines = [line for line in re.split("[\r\n]", opening) if line.strip()]
    if len(lines) < 2 or lines[0].lstrip().startswith("["):
        return False
    return (
        not lines[0].lstrip().startswith("{") or lines[0].rstrip().endswith("}") or lines[1].startswith("{")
    )


def _lines(text: IO[str], uri: str, is_decoded: bool) -> Iterator[tuple[int, str, Any]]:
    for number, line in enumerate(iter(lambda: text.readline(LARGEST_BYTES + 1), ""), 1):
        place = f"{uri}, line {number}"
        try:
            if len(line) > LARGEST_BYTES:
                while line and not line.endswith("\n"):
                    line = text.readline(LARGEST_BYTES)
                raise InputError(f"{place}: over the limit of {LARGEST_BYTES >> 20} MB; split it")
            if line := (line if is_decoded else _decoded(line, place)).strip():
                yield number, place, parse_json(line, uri, first_line=number)
        except InputError as error:
            yield number, place, error


def _decoded(latin: str, place: str) -> str:
    if latin.isascii():
        return latin
    try:
        return latin.encode("latin-1").decode("utf-8-sig")
    except UnicodeDecodeError:
        return decode_text(latin.encode("latin-1"), place)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    return {0: "utf-16-be", 1: "utf-16-le"}.get(head[:2].find(b"\0"))


class _Scanner:
    """Walks the outermost array or object, and leaves each value inside it to the standard parser."""

    def __init__(self, file: IO[str], uri: str, is_decoded: bool) -> None:
        self._file = file
        self._uri = uri
        self._is_decoded = is_decoded
        self._text = file.read(_WHOLE_CHARACTERS).removeprefix("\xef\xbb\xbf")
        self._at = 0
        self._line = 1
        self._is_large = len(self._text) >= _WHOLE_CHARACTERS - 3

    def records(self, envelope: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        """Yields each record after the number of the line on which it starts."""
        while first := self._next():
            if first == "[":
                yield from self._items()
            elif first == "{" and self._is_large:
                yield from self._members(envelope)
            else:
                yield self._line, self._value()

    def _items(self) -> Iterator[tuple[int, Any]]:
        self._at += 1
        while self._next() != "]":
            yield self._line, self._value()
        self._at += 1

    def _members(self, envelope: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        line = self._line
        members: dict[str, Any] = {}
        has_list = False
        self._at += 1
        while self._next() != "}":
            key = str(self._value())
            if self._next() == ":":
                self._at += 1
            if self._next() == "[" and key in LIST_KEYS:
                has_list = True
                envelope.update(members)
                members.clear()
                yield from self._items()
            else:
                members[key] = self._value()
        self._at += 1
        if has_list:
            envelope.update(members)
        else:
            yield line, members

    def _next(self) -> str:
        """Skips spaces and commas, and returns the next character, or "" at the end of the file."""
        while True:
            self._pass(cast(re.Match[str], _SPACE.match(self._text, self._at)).end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                if end < len(self._text) or not self._read_more():  # a number could go on
                    break
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 20
                if not (is_cut and self._read_more()):
                    raise InputError(
                        f"{self._uri}, line {line}, column {error.colno}: not valid JSON ({error.msg}); "
                        "mend it or export it again"
                    ) from None
            except (RecursionError, ValueError):
                raise too_much(f"{self._uri}, line {self._line}") from None
        raw = self._text[self._at : end]
        line = self._line
        self._pass(end)
        if not (self._is_decoded or raw.isascii()):
            return parse_json(_decoded(raw, f"{self._uri}, line {line}"), self._uri, line)
        try:
            return checked(value, raw)
        except RecursionError:
            raise too_much(f"{self._uri}, line {line}") from None

    def _pass(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        if (held := len(self._text) - self._at) > LARGEST_BYTES:
            raise InputError(
                f"{self._uri}, line {self._line}: a record is over the limit of {LARGEST_BYTES >> 20} MB; "
                "split it"
            )
        if more := self._file.read(max(_BLOCK_CHARACTERS, held)):
            self._text = self._text[self._at :] + more
            self._at = 0
        return bool(more)

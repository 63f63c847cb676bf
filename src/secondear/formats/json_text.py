"""Parses JSON in any usual encoding, within limits on its size and depth."""

import json
import re
from typing import Any

from secondear.formats.tables import decode_text
from secondear.records.errors import InputError
from secondear.records.uri import open_uri

LARGEST_BYTES = 64 << 20
DEEPEST = 200  # so that whatever walks, hashes or pickles a value has stack enough
# Half a surrogate pair, as left by cutting an emoji in two, cannot be stored; nor can NUL.
_UNSTORABLE = re.compile(r"\\u[dD][89a-fA-F]|\\u0000")
DECODER = json.JSONDecoder(strict=False)


def read_bytes(uri: str) -> bytes:
    """Reads a whole file, unless it is over the limit."""
    try:
        with open_uri(uri) as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{uri} cannot be opened: {error.strerror or error}") from error
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{uri} is over the limit of {LARGEST_BYTES >> 20} MB; split it")
    return data


def read_json(uri: str) -> Any:
    return parse_json(decode_text(read_bytes(uri), uri), uri)


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    try:
        return checked(DECODER.decode(text), text)
    except json.JSONDecodeError as error:
        place = f"{source}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}); mend it or export it again") from None
    except (RecursionError, ValueError):
        raise too_much(f"{source}, line {first_line}") from None


def too_much(place: str) -> InputError:
    return InputError(f"{place}: nested more than {DEEPEST} deep, or holds a huge number")


def checked(value: Any, its_json: str) -> Any:
    """Checks a value's depth and makes it storable. Its text usually shows that neither is needed."""
    if its_json.count("[") + its_json.count("{") > DEEPEST:
        _check_depth(value)
    return storable(value) if "\0" in its_json or _UNSTORABLE.search(its_json) else value


def storable(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff\0]", "\ufffd", value)
    if isinstance(value, dict):
        return {storable(name): storable(item) for name, item in value.items()}
    return [storable(item) for item in value] if isinstance(value, list) else value


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        level = [
            item
            for node in level
            for item in (node.values() if type(node) is dict else node)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return
    raise RecursionError

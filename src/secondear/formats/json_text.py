"""JSON as people save it."""

import json
import re
from typing import Any

from secondear.formats.tables import decode_text
from secondear.records.errors import InputError
from secondear.records.uri import open_uri

LARGEST_BYTES = 64 << 20
# Half a surrogate pair, as left by cutting an emoji in two, cannot be stored; nor can NUL.
_UNSTORABLE = re.compile(r"\\u[dD][89a-fA-F]|\\u0000")
_DECODER = json.JSONDecoder(strict=False)


def read_json(uri: str) -> Any:
    try:
        with open_uri(uri) as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{uri} cannot be opened: {error.strerror or error}") from error
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{uri} is over the limit of {LARGEST_BYTES >> 20} MB; split it")
    return parse_json(decode_text(data, uri), uri)


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    try:
        return storable(_DECODER.decode(text), text)
    except json.JSONDecodeError as error:
        place = f"{source}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}); mend it or export it again") from None
    except (RecursionError, ValueError):
        raise InputError(f"{source}, line {first_line}: nested too deeply, or holds a huge number") from None


def storable(value: Any, its_json: str) -> Any:
    return _storable(value) if _UNSTORABLE.search(its_json) else value


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff\0]", "\ufffd", value)
    if isinstance(value, dict):
        return {_storable(name): _storable(item) for name, item in value.items()}
    return [_storable(item) for item in value] if isinstance(value, list) else value

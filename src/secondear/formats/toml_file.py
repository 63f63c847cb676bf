"""Reading TOML files into checked types."""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from secondear.formats.tables import decode_text
from secondear.records.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

_LARGEST_BYTES = 64 << 20
_DEEPEST = 100
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
# tomllib's time and memory grow with the square of a key's parts, so deep keys are refused before parsing.
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{_DEEPEST}}}", re.MULTILINE)


def read_toml(path: Path, model: type[Model]) -> Model:
    document = _document(path)
    _check(document, path, ())
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        problem = (
            "is not a known key; check its spelling" if first["type"] == "extra_forbidden" else first["msg"]
        )
        raise _at(path, first["loc"], problem.removeprefix("Value error, ")) from None


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > _LARGEST_BYTES:
                raise InputError(f"{path} is over the limit of {_LARGEST_BYTES >> 20} MB; split it")
            text = decode_text(file.read(), str(path))
        if _DEEP_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _check(value: object, path: Path, keys: tuple[object, ...]) -> None:
    """Refuses TOML values that JSON or a database cannot hold, which free-form fields would let through."""
    if len(keys) > _DEEPEST:
        raise _too_deep(path)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check(key, path, keys)
            _check(item, path, (*keys, key))
    elif isinstance(value, str) and "\0" in value:
        raise _at(path, keys, "holds a NUL character; delete it")
    elif isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
        raise _at(path, keys, "Input should be a finite number")


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path} is nested more than {_DEEPEST} deep; flatten it")


def _at(path: Path, keys: tuple[object, ...], problem: str) -> InputError:
    place = ".".join(map(str, keys))
    return InputError(f"{path}, {place}: {problem}" if place else f"{path}: {problem}")

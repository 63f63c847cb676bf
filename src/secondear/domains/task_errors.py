"""What is wrong in a file of tasks, with its line and the fix."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from secondear.formats.tables import decode_text
from secondear.formats.toml_lines import line_of
from secondear.records.errors import InputError

_FIXES = {
    "tuple_type": 'it must be a list; put it in square brackets, as in ["one", "two"]',
    "string_type": "it must be a text; put it in quotes",
    "dict_type": 'it must be a table, as in { name = "value" }',
    "model_type": 'it must be a table, as in { name = "value" }',
    "string_too_short": "it is empty; write something, or delete it",
}
_FIXES_BY_KEY = {
    "id": 'give the task an id of letters, digits, "-", "_" and ".", such as id = "closed-sunday"',
    "goal": 'say what the caller wants, such as goal = "Can I come on Sunday?"',
    "tasks": "the file has no tasks; begin each with the line [[tasks]]",
}


def error_at(file: Path, keys: Sequence[object], problem: str) -> InputError:
    """`keys` lead to the place, as in ("tasks", 0, "goal")."""
    line = line_of(decode_text(file.read_bytes(), str(file)), keys)
    parts = [str(file), f"line {line}" if line else "", ".".join(map(str, keys))]
    return InputError(f"{', '.join(filter(None, parts))}: {problem}")


def explained(file: Path, error: ValidationError, schema: Mapping[str, Any]) -> InputError:
    """Explains the first error. A misspelt key goes first, since it also causes a missing one."""
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys = first["loc"]
    key = str(keys[-1]) if keys else ""
    problem = _FIXES.get(first["type"], first["msg"].removeprefix("Value error, "))
    if first["type"] == "extra_forbidden":
        problem = f"is not a known key; {_instead_of(key, _keys_beside(keys, schema))}"
    elif key in _FIXES_BY_KEY:
        problem = _FIXES_BY_KEY[key]
    elif first["type"] == "missing":
        problem = f'it is missing; add {key} = "..."'
    return error_at(file, keys, problem)


def _instead_of(key: str, known: Sequence[str]) -> str:
    if close := get_close_matches(key, known, n=1):
        return f'did you mean "{close[0]}"?'
    return f"use one of {', '.join(known)}" if known else "check its spelling"


def _keys_beside(keys: Sequence[object], schema: Mapping[str, Any]) -> list[str]:
    """The keys that the JSON schema allows in the table where the last of `keys` stands."""
    table = schema
    for key in keys[:-1]:
        inner = (
            table.get("properties", {}).get(key) or table.get("items") or table.get("additionalProperties")
        )
        table = inner if isinstance(inner, dict) else {}
        if "$ref" in table:
            table = schema["$defs"][table["$ref"].rpartition("/")[2]]
    return list(table.get("properties", ()))

"""Conditions on a tool call's arguments, which are compared as values and not as they are written."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from secondear.records.conversation import ToolCall
from secondear.records.rules import WrittenConditions, conditions_of
from secondear.records.selection import Condition, as_number, field_name
from secondear.text.mask_labels import MASK_LABEL
from secondear.text.values import Value, same_value, values_in
from secondear.text.words import plain

# Masking a JSON number leaves its label without quotes.
_BARE_LABEL = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{MASK_LABEL.pattern}')
_SEPARATORS = re.compile(r"[\s_#()-]+")
_PADDED = re.compile(r"0\d")


def arguments_meet(call: ToolCall, conditions: WrittenConditions) -> bool | None:
    """Whether the call's arguments meet every condition, or None if that cannot be told.

    It cannot be told of a masked value, or of arguments that the log lacks. An argument that the call
    leaves out meets no condition. `a.b` names a part of `a`, and every item of a list must meet it.
    """
    parsed = conditions_of(conditions)
    if not parsed:
        return True
    arguments = _parsed(call.arguments)
    if arguments is None:
        return None
    return _all_true(
        _holds(condition, value) for condition in parsed for value in _at(arguments, condition.key.split("."))
    )


def argument_values(call: ToolCall, key: str) -> list[Any]:
    """The values that the call gives for this argument."""
    return [value for value in _at(_parsed(call.arguments), key.split(".")) if value is not None]


def _all_true(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    if False in distinct:
        return False
    return None if None in distinct else True


def _parsed(arguments: str) -> dict[str, Any] | None:
    try:
        parsed = json.loads(_BARE_LABEL.sub(lambda match: match[1] or f'"{match[0]}"', arguments))
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _at(value: Any, path: Sequence[str]) -> list[Any]:
    """The values at a path, with None for each that is missing."""
    if isinstance(value, list):
        if path and path[0].isdecimal():
            return _at(value[int(path[0])], path[1:]) if int(path[0]) < len(value) else [None]
        return [part for item in value for part in _at(item, path)] or [None]
    if not path:
        return [value]
    if not isinstance(value, dict):
        return [None]
    return _at(value.get(path[0], value.get(field_name(path[0], value))), path[1:])


def _holds(condition: Condition, actual: Any) -> bool | None:
    if actual is None:
        return False
    text = actual if isinstance(actual, str) else json.dumps(actual, ensure_ascii=False)
    if MASK_LABEL.search(text):
        return None
    if condition.comparison in ("=", "!="):
        return _is_same(text, condition.value) == (condition.comparison == "=")
    ours = _on_a_scale(text)
    theirs = _on_a_scale(condition.value)
    if ours is None or theirs is None or ours[0] != theirs[0]:
        return None
    return bool(condition.compare(ours[1], theirs[1]))


def _is_same(actual: str, wanted: str) -> bool:
    if plain(actual).strip() == plain(wanted):
        return True
    ours = _on_a_scale(actual)
    theirs = _on_a_scale(wanted)
    if ours and theirs and ours[0] == theirs[0] == "number":
        # The code "007" is not 7, and long codes differ in digits that a float does not hold.
        is_code = any(
            _PADDED.match(text) or (text.isdecimal() and len(text) > 15) for text in (actual, wanted)
        )
        if not is_code:
            return ours == theirs
    if _SEPARATORS.sub("", plain(actual)) == _SEPARATORS.sub("", plain(wanted)):
        return True
    first = _whole_value(actual)
    second = _whole_value(wanted)
    return first is not None and second is not None and same_value(first, second)


def _whole_value(text: str) -> Value | None:
    """The value that the text is, if it is one value and nothing else."""
    for value in values_in(text):
        if not any(map(str.isalnum, text[: value.start] + text[value.end :])):
            return value
    return None


def _on_a_scale(text: str) -> tuple[str, float | str] | None:
    """The name of the scale that the text can be ordered on, and its place there."""
    if (number := as_number(text)) is not None:
        return "number", number
    if date := re.match(r"\d{4}-\d\d-\d\d(?=T|$| \d)", text):
        return "date", date[0]
    value = _whole_value(text)
    if value is None:
        return None
    if value.kind == "date":
        return ("date", value.canonical) if re.fullmatch(r"\d{4}-\d\d-\d\d", value.canonical) else None
    if value.kind == "time":
        clock, _, half = value.canonical.partition(" ")
        hour, minute = map(int, clock.split(":"))
        if half:
            hour = hour % 12 + (12 if half == "pm" else 0)
        return "time", 60 * hour + minute
    number = as_number(value.canonical) if value.kind in ("number", "amount") else None
    return None if number is None else ("number", number)

"""Metadata that is keyed by an id, such as {"orders": {"A123": ...}}. Its keys are values, not names."""

import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from secondear.formats.secrets import is_secret, without_secrets

_DIGITS = re.compile(r"\d+")
_DIGITS_OF_AN_ID = 5  # names such as "sha256" and "revenue_2025" have fewer
_DIGITS_OF_A_CODE = 3
_MOST_NAMES = 100


def id_keys(values: Mapping[str, Any], is_open: bool) -> list[str]:
    """Returns the keys of an object that are ids.

    `is_open` says that it holds all of a record's metadata, whose names may well have digits in them.
    """
    if not is_open and (len(values) > _MOST_NAMES or _is_keyed_by_codes(values)):
        return list(values)
    return [key for key in values if _is_id(key)]


def kept_as_text(values: Mapping[str, Any]) -> str:
    return json.dumps(_cleaned(values), ensure_ascii=False, default=str)


@lru_cache(maxsize=4096)
def _is_id(key: str) -> bool:
    """Whether it is a number, an address or a hash, or has a long number in it."""
    numbers = _DIGITS.findall(str(key))
    is_hash = len(numbers) >= _DIGITS_OF_A_CODE and len(key) >= 8
    return str(key).isdecimal() or "@" in str(key)[1:] or is_hash or _digit_count(key) >= _DIGITS_OF_AN_ID


def _is_keyed_by_codes(values: Mapping[str, Any]) -> bool:
    """Tells {"A12": {...}} and {"A123": 5} from {"p50": 0.8, "p95": 2.1} and {"line1": "High St"}."""
    if not all(map(_digit_count, values)):
        return False
    return any(
        _digit_count(key) >= _DIGITS_OF_A_CODE
        or isinstance(value, dict | list)
        or (str(key).isupper() and isinstance(value, str))
        for key, value in values.items()
    )


def _digit_count(key: str) -> int:
    return sum(map(str.isdecimal, str(key)))


def _cleaned(value: Any) -> Any:
    """Drops secrets, as from attributes, and the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items() if not is_secret(str(key))}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return without_secrets(value) if isinstance(value, str) else value

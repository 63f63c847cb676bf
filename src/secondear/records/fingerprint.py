"""Stable hashes of plain data."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from typing import Any


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:24]


def without_defaults(record: object) -> dict[str, Any]:
    """A record's fields, less those at their default, so that a new field changes no stored hash."""
    if not is_dataclass(record):
        raise TypeError(f"{type(record).__name__} is not a record")
    return {f.name: value for f in fields(record) if (value := getattr(record, f.name)) != f.default}


_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), default=without_defaults, check_circular=False
)

"""The `--json` documents. Their keys are a promise to scripts."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from pydantic import BaseModel

from secondear.records.estimate import Estimate


def write_json(document: Mapping[str, Any], out: TextIO) -> None:
    """Writes `document` as JSON. A value that is an iterator is written as a list, an item at a time."""
    out.write("{")
    for number, (key, value) in enumerate(document.items()):
        if number:
            out.write(", ")
        out.write(f"{json.dumps(key)}: ")
        if isinstance(value, Iterator):
            out.write("[")
            for index, item in enumerate(value):
                separator = "," if index else ""
                out.write(f"{separator}\n{json.dumps(plain(item))}")
            out.write("]")
        else:
            out.write(json.dumps(plain(value)))
    out.write("}\n")


def plain(value: Any) -> Any:
    """Converts a value to JSON's own types. NaN and infinity become None."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Estimate):
        if value.value is None:
            return {"value": None, "reason": value.reason}
        return {key: plain(item) for key, item in vars(value).items() if key != "reason" or item}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in fields(value) if field.name[0] != "_"
        }
    return [plain(item) for item in value]

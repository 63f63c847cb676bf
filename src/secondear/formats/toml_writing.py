"""Writing TOML for people to read and edit."""

import json
from collections.abc import Mapping
from typing import Any

_WIDEST_LIST = 80  # characters; a longer one gets a line for each item


def toml_text(document: Mapping[str, Any]) -> str:
    """Raises ValueError for a value that TOML cannot hold, such as None."""
    import tomlkit  # slow to import, and most commands write no TOML
    from tomlkit.items import Table

    table: Table = tomlkit.item(dict(document))
    _break_long_lists(table)
    return table.as_string().lstrip("\n")


def without_nulls(value: Any) -> Any:
    """Leaves out JSON's nulls at every depth, since TOML has none."""
    if isinstance(value, dict):
        return {name: without_nulls(inner) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [without_nulls(inner) for inner in value if inner is not None]
    return value


def require_storable(value: Any) -> None:
    """Raises ValueError for a value that would be written, but refused when its file is read."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    text.encode()  # fails on half of a surrogate pair
    if "\\u0000" in text:
        raise ValueError("it holds a NUL character")


def _break_long_lists(item: Any) -> None:
    from tomlkit.items import AoT, Array, Table

    if isinstance(item, Array):
        item.multiline(len(item.as_string()) > _WIDEST_LIST)
    elif isinstance(item, Table):
        for value in item.values():
            _break_long_lists(value)
    elif isinstance(item, AoT):
        for table in item:
            _break_long_lists(table)

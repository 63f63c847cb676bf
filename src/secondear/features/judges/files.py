"""Editing the workspace's rule and rubric files, which keep their comments."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT

from secondear.formats.rubric_editing import rubric_text
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.workspace import Workspace

_MARK = "secondear_deleted_table"


def text_of(path: Path) -> str:
    return rubric_text(path) if path.is_file() else ""


def version_of(path: Path) -> str:
    return fingerprint(text_of(path))


@contextmanager
def unchanged(space: Workspace, path: Path, version: str) -> Iterator[Any]:
    """Yields the file as a document, and keeps other writers out. Refuses a page that saw an older file."""
    with space.database.writing():
        if version_of(path) != version:
            raise InputError(
                "This was changed after you opened the page, so nothing was saved. "
                "Copy what you typed, and reload the page."
            )
        yield tomlkit.parse(text_of(path))


def update(table: Any, values: Mapping[str, Any]) -> None:
    """Touches only the keys that differ. None removes a key."""
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict) and key in table:
            # tomlkit's view of dotted keys goes stale with each change, so it is fetched anew for each.
            gone = [name for name in table[key] if name not in value]
            for name, part in (value | dict.fromkeys(gone)).items():
                update(table[key], {name: part})
        elif table.get(key) != value:
            table[key] = value


def text_without(document: Any, array: str, index: int) -> str:
    """Drops one table but no comment, since those at its end belong to the next one."""
    tables = document[array]
    if not isinstance(tables, AoT):
        del tables[index]
        return tomlkit.dumps(document)
    update(tables[index], dict.fromkeys(tables[index]) | {_MARK: 1})
    lines = tomlkit.dumps(document).splitlines(keepends=True)
    mark = next(number for number, line in enumerate(lines) if line.lstrip().startswith(_MARK))
    header = max(number for number in range(mark) if lines[number].lstrip().startswith("[["))
    return "".join(line for number, line in enumerate(lines) if number not in (header, mark))

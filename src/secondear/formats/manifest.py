"""`manifest.csv`: what was planted in which clip. As a sheet of calls, it marks them as planted."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from secondear.formats.export import write_rows
from secondear.formats.tables import Table, TableOptions, read_table
from secondear.records.errors import InputError
from secondear.records.planted import DEFECTS, UNDAMAGED, DefectRecipe, PlantedClip

MANIFEST = "manifest.csv"
_NEEDED = ("item", "original", "defect")
_NUMBERS = ("start_s", "end_s", "amount", "seed")
_COLUMNS = (*_NEEDED, "severity", *_NUMBERS[:2], "role", *_NUMBERS[2:], "original_hash", "language")
_RECIPE = TypeAdapter(DefectRecipe)


def write_manifest(clips: Iterable[PlantedClip], path: Path) -> None:
    rows = (
        dict.fromkeys(_COLUMNS)
        | {"item": clip.item, **clip.attributes(), "language": clip.language}
        | {"agent_channel": "right" if clip.is_split else None, "origin": "planted"}
        for clip in sorted(clips, key=lambda clip: clip.item)
    )
    write_rows(rows, path, "csv")


def manifest_rows(source: str, options: TableOptions) -> list[dict[str, Any]] | None:
    """Returns each row's cells and its `place`, or None for another kind of sheet."""
    table = read_table(source, expected=_NEEDED, options=options)
    if not all(map(table.find, _NEEDED)) or table.find("score", "rater"):
        return None
    cells = {name: _column(table, name) for name in (*_COLUMNS, "agent_channel")}
    rows = [
        {name: column[row] for name, column in cells.items()} | {"place": table.place(row)}
        for row in range(table.frame.height)
    ]
    for row in rows:
        if not (row["item"] and row["original"]):
            raise InputError(f'{row["place"]}: give each row an "item" and an "original"')
    return rows


def read_manifest(source: str, options: TableOptions) -> list[PlantedClip]:
    """Reads a manifest that holds whole recipes, as `inject` writes it."""
    if (rows := manifest_rows(source, options)) is None:
        raise InputError(
            f'{source} is not a manifest from "secondear inject": it needs the columns {", ".join(_NEEDED)}'
        )
    return [
        PlantedClip(
            item=row["item"],
            original=row["original"],
            original_hash=row["original_hash"] or "",
            recipe=None if row["defect"] in (None, UNDAMAGED) else _recipe(row),
            is_split=bool(row["agent_channel"]),
            language=row["language"],
        )
        for row in rows
    ]


def _column(table: Table, name: str) -> list[Any]:
    if not (column := table.find(name)):
        return [None] * table.frame.height
    return (table.numbers(column) if name in _NUMBERS else table.texts(column)).to_list()


def _recipe(row: dict[str, Any]) -> DefectRecipe:
    if row["defect"] not in DEFECTS:
        raise InputError(f'{row["place"]}: "{row["defect"]}" is no defect; use one of {", ".join(DEFECTS)}')
    try:
        return _RECIPE.validate_python(row)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f'{row["place"]}, column "{first["loc"][0]}": {first["msg"]}') from None

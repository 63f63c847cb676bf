"""Changing a rubric's guidance and examples, while its file keeps its comments and layout."""

from pathlib import Path
from typing import Any

import tomlkit

from secondear.formats.drafts import drafted
from secondear.formats.tables import decode_text
from secondear.records.rubric import Dimension, Rubric


def rubric_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))


def edited(text: str, old: Rubric, new: Rubric) -> str:
    """Returns `text`, which holds `old`, with the guidance, examples and `tuned_on` of `new`."""
    document: Any = tomlkit.parse(text)
    for table, before, after in zip(document["dimensions"], old.dimensions, new.dimensions, strict=True):
        if after.guidance != before.guidance:
            table["guidance"] = tomlkit.string(after.guidance, multiline="\n" in after.guidance)
        if after.examples != before.examples:
            table.pop("examples", None)
            table["examples"] = _examples(after)
    if new.tuned_on != old.tuned_on:
        keys = tomlkit.array()
        keys.extend(new.tuned_on)
        document["tuned_on"] = keys
    return tomlkit.dumps(document)


def write_rubric(path: Path, text: str) -> None:
    with drafted(path) as draft:
        draft.write_bytes(text.encode())


def _examples(dimension: Dimension) -> Any:
    rows = tomlkit.array()
    for example in dimension.examples:
        row = tomlkit.inline_table()
        row.update(example.model_dump(exclude_defaults=True))
        rows.append(row)
    return rows.multiline(True)

"""Showing a rubric."""

import os
from contextlib import suppress

from secondear.formats.rubric_file import BUILT_IN, read_rubric, rubric_path
from secondear.formats.tables import decode_text
from secondear.records.errors import InputError
from secondear.records.rubric import Rubric
from secondear.store import recipes
from secondear.workspace.workspace import Workspace


def rubric(name: str | os.PathLike[str]) -> str:
    """The text of a built-in rubric or of a file, once it has been checked."""
    path = rubric_path(os.fspath(name))
    read_rubric(str(path))
    return decode_text(path.read_bytes(), str(path))


def offered_rubrics(space: Workspace) -> dict[str, tuple[str, Rubric]]:
    """Returns each rubric with its file, by name.

    These are the built-in ones, those that judges have used, and those in the workspace's `rubrics` folder.
    """
    with space.database.reading() as db:
        used = [recipe.rubric_source for recipe in recipes.by_fingerprint(db).values()]
    files = [*sorted(BUILT_IN.glob("*.toml")), *used, *sorted(space.folder.glob("rubrics/*.toml"))]
    offered = {}
    for source in map(str, files):
        with suppress(InputError):  # a file that is gone or broken is just not offered
            parsed = read_rubric(source)
            offered[parsed.name] = source, parsed
    return offered

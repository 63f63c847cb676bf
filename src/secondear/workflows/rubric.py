"""Showing a rubric."""

import os

from secondear.formats.rubric_file import read_rubric, rubric_path
from secondear.formats.tables import decode_text


def rubric(name: str | os.PathLike[str]) -> str:
    """The text of a built-in rubric or of a file, once it has been checked."""
    path = rubric_path(os.fspath(name))
    read_rubric(str(path))
    return decode_text(path.read_bytes(), str(path))

"""The Python API takes one value or several wherever the command line repeats an option."""

import os
from collections.abc import Sequence

from secondear.workflows.workspace import PathLike


def as_list(values: Sequence[str] | str) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def as_paths(sources: Sequence[PathLike | Sequence[PathLike]]) -> list[str]:
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    return [os.fspath(source) for group in groups for source in group]

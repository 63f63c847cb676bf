"""The Python API takes one value or several wherever the command line repeats an option."""

import os
from collections.abc import Sequence

from secondear.records.errors import InputError
from secondear.records.selection import field_name
from secondear.workflows.workspace import PathLike


def as_list(values: Sequence[str] | str) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def as_paths(sources: Sequence[PathLike | Sequence[PathLike]]) -> list[str]:
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    return [os.fspath(source) for group in groups for source in group]


def chosen_from(known: Sequence[str], given: Sequence[str] | str, option: str) -> list[str]:
    """All of `known` if none is given. One value may list several, with commas."""
    names = [field_name(name, known) for text in as_list(given) for name in text.split(",")]
    for name in (name for name in names if name not in known):
        raise InputError(f'{option} "{name}" is not known; use one of {", ".join(known)}')
    return [name for name in known if name in (names or known)]

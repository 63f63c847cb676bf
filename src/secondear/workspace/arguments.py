"""The Python API takes one value or several wherever the command line repeats an option."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from secondear.records.errors import InputError
from secondear.records.selection import field_name
from secondear.workspace.workspace import PathLike

_LONGEST_NAME = 100


def as_list(values: Sequence[str] | str) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def as_paths(sources: Sequence[PathLike | Iterable[PathLike]]) -> list[str]:
    paths = []
    for source in sources:
        is_table = isinstance(source, Mapping) or hasattr(source, "columns")  # these would give their names
        is_several = isinstance(source, Iterable) and not (is_table or isinstance(source, str))
        for path in cast(Iterable[object], source) if is_several else [source]:
            if not isinstance(path, str | os.PathLike):
                raise InputError(
                    f"A path is needed here, and not a value of the type {type(path).__name__}. To use "
                    'dictionaries or a frame, give them to "run" or "import_data" first.'
                )
            paths.append(os.fspath(path))
    return paths


def source_paths(sources: Sequence[PathLike | Iterable[PathLike]]) -> list[str]:
    """For functions that read the workspace if there are none. It uses up a generator, so call it once."""
    paths = as_paths(sources)
    if sources and not paths:  # such as a glob that matched nothing
        warnings.warn(
            "The list of sources is empty, so the workspace's conversations are used instead. "
            "If you meant that, leave the list out.",
            stacklevel=2,
        )
    return paths


def chosen_from(known: Sequence[str], given: Sequence[str] | str, option: str) -> list[str]:
    """All of `known` if none is given. One value may list several, with commas."""
    names = [field_name(name, known) for text in as_list(given) for name in text.split(",")]
    for name in names:
        if name not in known:
            raise InputError(f'{option} "{name}" is not known; use one of {", ".join(known)}')
    return [name for name in known if name in (names or known)]


def as_pairs(given: Mapping[str, str] | Sequence[str] | str, option: str, form: str) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {name: str(value) for name, value in given.items()}
    pairs = [[side.strip() for side in text.split("=")] for text in as_list(given)]
    for pair in pairs:
        if len(pair) != 2 or not all(pair):
            raise InputError(f'{option} "{"=".join(pair)}": write {form}')
    return {name: value for name, value in pairs}  # noqa: C416


def plain_name(name: str, option: str) -> str:
    if not (0 < len(name.strip()) <= _LONGEST_NAME and name.strip().isprintable()):
        raise InputError(f"{option} must be one line of 1 to {_LONGEST_NAME} characters")
    return name.strip()


def check_names(options: Iterable[str], known: Iterable[str]) -> None:
    if unknown := set(options) - set(known):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")

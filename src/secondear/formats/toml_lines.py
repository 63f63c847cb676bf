"""The line on which a key of a TOML file is written, for error messages."""

import re
from collections.abc import Iterator, Sequence

_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_KEY = rf"{_PART}(?:\s*+\.\s*+{_PART})*+"
_HEADER = re.compile(rf"\s*+(\[\[?)\s*+({_KEY})\s*+\]\]?\s*+(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"\s*+({_KEY})\s*+=")

Keys = tuple[object, ...]


def line_of(text: str, keys: Sequence[object]) -> int | None:
    """Returns the line of these keys and list positions, or else of the nearest table that holds them."""
    best_line = None
    best_depth = 0
    for number, written in _keys_by_line(text):
        depth = min(len(written), len(keys))
        if depth > best_depth and written[:depth] == tuple(keys[:depth]):
            best_line = number
            best_depth = depth
    return best_line


def _keys_by_line(text: str) -> Iterator[tuple[int, Keys]]:
    table: Keys = ()
    positions: dict[Keys, int] = {}  # of the latest table in each list of tables
    is_in_string = False
    for number, line in enumerate(text.split("\n"), 1):
        if not is_in_string and (header := _HEADER.match(line)):
            *parents, last = _parts(header[2])
            table = ()
            for part in parents:
                table += (part,)
                if table in positions:
                    table += (positions[table],)
            table += (last,)
            if header[1] == "[[":
                positions[table] = positions.get(table, -1) + 1
                table += (positions[table],)
            yield number, table
        elif not is_in_string and (assignment := _ASSIGNMENT.match(line)):
            yield number, (*table, *_parts(assignment[1]))
        if (line.count('"""') + line.count("'''")) % 2:
            is_in_string = not is_in_string


def _parts(key: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, key)]

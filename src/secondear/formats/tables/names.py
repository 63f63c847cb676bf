"""How headers are matched."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import groupby
from typing import Literal

# No header is this long, and a cell that holds a transcript is slow to normalise.
_LONGEST_NAME = 100
_BLOCK = 1000


@lru_cache(maxsize=4096)
def normal_name(header: str) -> str:
    """Snake case: "Agent Version", "agentVersion" and "AGENT-VERSION" all give "agent_version"."""
    text = normalized("NFKC", header).strip()
    spaced = "".join(" " + char if _starts_word(text, at) else char for at, char in enumerate(text))
    words = ["".join(chars) for in_word, chars in groupby(spaced.lower(), _is_in_word) if in_word]
    return "_".join(words) or text


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Normalises a block at a time, as a long run of combining marks takes quadratic time."""
    return "".join(unicodedata.normalize(form, text[at : at + _BLOCK]) for at in range(0, len(text), _BLOCK))


def literal_name(name: str) -> str:
    """Polars takes "*" or "^a$" for a pattern, unless a space follows."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def count_expected(cells: Iterable[str | None], expected: Collection[str]) -> int:
    names = {normal_name(cell) for cell in cells if expected and cell and len(cell) <= _LONGEST_NAME}
    return len(names.intersection(expected))


def _is_in_word(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN"


def _starts_word(text: str, at: int) -> bool:
    if at == 0 or not text[at].isupper():
        return False
    before = text[at - 1]
    after = text[at + 1 : at + 3]
    # Two small letters, so that "ASRModel" splits and "IDs" does not.
    return before.islower() or (before.isalnum() and len(after) == 2 and all(map(str.islower, after)))

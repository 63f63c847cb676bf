"""Pattern files: the built-in ones, and the user's."""

from functools import cache
from pathlib import Path

from secondear import text
from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.language import Language
from secondear.text.patterns import compiled

_BUILT_IN = Path(text.__file__).parent / "languages"


def read_languages(own_folder: Path) -> tuple[Language, ...]:
    """A user's file takes the place of a built-in one of the same name."""
    paths = {path.name: path for folder in (_BUILT_IN, own_folder) for path in sorted(folder.glob("*.toml"))}
    return tuple(map(_read, paths.values()))


@cache
def built_in_languages() -> tuple[Language, ...]:
    return read_languages(_BUILT_IN)


def _read(path: Path) -> Language:
    language = read_toml(path, Language)
    patterns = language.model_dump(exclude={"names", "common_words", "filler_words", "synonyms", "digits"})
    if language.caller:
        patterns |= language.caller.patterns
    for key, pattern in patterns.items():
        try:
            compiled(pattern or "")
        except InputError as error:
            raise InputError(f"{path}, {key}: {error}") from None
    return language

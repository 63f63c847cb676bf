"""Pattern files: the built-in ones, and the user's."""

import logging
from difflib import get_close_matches
from pathlib import Path

from secondear import text
from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.language import Language
from secondear.records.rules import Rules
from secondear.text.patterns import READY_MADE, compiled, finder

_BUILT_IN = Path(text.__file__).parent / "languages"

log = logging.getLogger(__name__)


def read_languages(own_folder: Path) -> tuple[Language, ...]:
    """A user's file takes the place of a built-in one of the same name."""
    paths = {path.name: path for folder in (_BUILT_IN, own_folder) for path in sorted(folder.glob("*.toml"))}
    languages = []
    for path in paths.values():
        language = read_toml(path, Language)
        languages.append(language)
        for key, pattern in language.model_dump(
            exclude={"names", "common_words", "filler_words", "synonyms", "digits"}
        ).items():
            try:
                compiled(pattern or "")
            except InputError as error:
                raise InputError(f"{path}, {key}: {error}") from None
    return tuple(languages)


def read_rules(path: Path) -> Rules:
    rules = read_toml(path, Rules)
    for rule in rules.rules:
        try:
            finder(rule.pattern or "email")
        except InputError as error:
            raise InputError(f'{path}, rule "{rule.name}": {error}') from None
        if "_" in (pattern := rule.pattern or "") and pattern not in READY_MADE:
            for name in get_close_matches(pattern, READY_MADE, n=1, cutoff=0.8):
                log.warning(
                    'The rule "%s" looks for the very text "%s". Did you mean "%s"?', rule.name, pattern, name
                )
    return rules

"""Reading rules, from a file or from memory. An error names the rule, its line and the fix."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from secondear.formats.tables import decode_text
from secondear.formats.toml_file import read_toml
from secondear.formats.toml_lines import line_of
from secondear.records.errors import InputError
from secondear.records.rules import Rule, Rules
from secondear.records.settings import Section
from secondear.text.accents import unaccented_pattern
from secondear.text.patterns import READY_MADE, finder

_MOST_RULES = 500

log = logging.getLogger(__name__)


class _RuleFile(Section):
    use: str | tuple[str, ...] = ()
    rules: tuple[dict[str, Any], ...] = Field(default=(), max_length=_MOST_RULES)


@dataclass(frozen=True)
class _Place:
    """Where a rule was written."""

    source: str
    text: str = ""  # of its file
    keys: tuple[object, ...] = ()  # that lead to it in the file

    def error(self, rule: object, key: str, problem: str) -> InputError:
        line = line_of(self.text, (*self.keys, key))
        parts = [self.source, f"line {line}" if line else "", f'rule "{rule}"' if rule else "", key]
        return InputError(f"{', '.join(filter(None, parts))}: {problem}")


def read_rules(path: Path) -> Rules:
    document = read_toml(path, _RuleFile)
    text = decode_text(path.read_bytes(), str(path))
    names = [document.use] if isinstance(document.use, str) else document.use
    written: list[tuple[Mapping[str, Any], _Place]] = []
    for name in names:
        written.append(({"use": name}, _Place(str(path), text, ("use",))))
    for index, keys in enumerate(document.rules):
        written.append((keys, _Place(str(path), text, ("rules", index))))
    return _checked_rules(written)


def rules_from(rules: Sequence[Mapping[str, Any]]) -> Rules:
    """Checks rules that are in memory, each with the keys of a `[[rules]]` table."""
    return _checked_rules([(keys, _Place(f"Rule {number}")) for number, keys in enumerate(rules, 1)])


def _checked_rules(written: Sequence[tuple[Mapping[str, Any], _Place]]) -> Rules:
    rules: dict[str, Rule] = {}
    for keys, place in written:
        rule = _checked_rule(keys, place)
        if rule.name in rules:
            raise place.error(rule.name, "name", "two rules have the same name; rename one")
        if len(rules) == _MOST_RULES:
            raise place.error(rule.name, "", f"there are more than {_MOST_RULES} rules; remove some")
        rules[rule.name] = rule
    return Rules(rules=tuple(rules.values()))


def _checked_rule(keys: Mapping[str, Any], place: _Place) -> Rule:
    try:
        rule = Rule.model_validate(keys)
    except ValidationError as error:
        # A misspelt key explains the other errors, such as a missing name.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = str(first["loc"][0]) if first["loc"] else ""
        name = keys.get("name") if isinstance(keys, Mapping) else None
        raise place.error(name, key, _problem(first["type"], key, first["msg"])) from None
    for key in ("must_say", "must_never_say", "details"):
        if pattern := getattr(rule, key):
            try:
                finder(pattern)
                finder(unaccented_pattern(pattern))
            except InputError as error:
                fix = "To match a sign such as ( or + itself, write it in brackets: [(]"
                raise place.error(rule.name, key, f"{error}. {fix}") from None
            _warn_of_misspelling(rule.name, pattern)
    return rule


def _problem(kind: str, key: str, message: str) -> str:
    if kind == "extra_forbidden":
        close = get_close_matches(key, Rule.model_fields, n=1)
        fix = f'did you mean "{close[0]}"?' if close else f"use {', '.join(Rule.model_fields)}"
        return f"it is not a known key; {fix}"
    if key == "name":
        return 'give the rule a name in small letters, digits and _, such as name = "no_promises"'
    if kind == "string_type" and key.startswith("must_"):
        return 'it must be one pattern in quotes; join several with |, as in "guarantee|promise"'
    if kind == "string_type" and key == "use":
        return "a rule takes one ready-made name; put a list of them above the first [[rules]]"
    return message.removeprefix("Value error, ")


def _warn_of_misspelling(rule: str, pattern: str) -> None:
    if "_" in pattern and pattern not in READY_MADE:
        close = get_close_matches(pattern, READY_MADE, n=1, cutoff=0.8)
        if close:
            log.warning(
                'The rule "%s" looks for the very text "%s". Did you mean "%s"?', rule, pattern, close[0]
            )

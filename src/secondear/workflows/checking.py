"""The cheap checks and the masking that every conversation gets, as the settings and options have them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from secondear.formats.pattern_files import read_languages, read_rules
from secondear.records.errors import InputError
from secondear.scorers.plugins import plugin_checks
from secondear.scorers.rules import RuleChecks
from secondear.scorers.scorer import Check
from secondear.scorers.text import TextMeasures
from secondear.text.masking import Masker
from secondear.text.patterns import READY_MADE, finder
from secondear.workflows.arguments import as_list
from secondear.workflows.workspace import PathLike, Workspace


@dataclass(frozen=True)
class Checking:
    checks: Sequence[Check]  # the rules come last, since they can limit the others' metrics
    masker: Masker | None
    limited: Sequence[str]  # the metrics that rules put limits on

    @classmethod
    def of(cls, space: Workspace, rules: PathLike | None = None, mask: Sequence[str] | str = ()) -> Self:
        languages = read_languages(space.folder / "languages")
        digits = {word: value for language in languages for word, value in language.digits.items()}
        usual = space.folder / "rubrics" / "rules.toml"
        path = rules or space.settings.rules or (usual if usual.is_file() else None)
        own = read_rules(Path(path)).rules if path else ()
        patterns = [
            name
            for given in (*space.settings.mask, *as_list(mask))
            for name in (READY_MADE if given == "all" else [given])
        ]
        for pattern in patterns:
            if (
                pattern not in READY_MADE and pattern.replace("_", "").replace(",", "").isalpha()
            ):  # a misspelt name would mask nothing
                raise InputError(
                    f'--mask "{pattern}" is not known; use all, {", ".join(READY_MADE)}, or a pattern '
                    f'such as "(?:{pattern})"'
                )
            finder(pattern)
        checks: list[Check] = [
            TextMeasures(languages),
            *plugin_checks(),
            *([RuleChecks(own, digits)] if own else []),
        ]
        return cls(
            checks,
            Masker(list(dict.fromkeys(patterns)), digits) if patterns else None,
            [rule.metric for rule in own if rule.metric],
        )

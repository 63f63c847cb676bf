"""What scorers are built from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from secondear.records.language import Language
from secondear.records.rules import Rule
from secondear.records.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ScorerSetup:
    settings: Settings
    languages: Sequence[Language]
    rules: Sequence[Rule]
    overlap_model: Path | None

    @property
    def digits(self) -> Mapping[str, str]:
        """The digit that each spoken word stands for, in every language."""
        return {word: digit for language in self.languages for word, digit in language.digits.items()}

"""The part of a pattern file that goes into the audio measures' fingerprint."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from secondear.records.language import TURN_TAKING_PATTERNS, Language

_USED = {"names", "common_words", "asks", *TURN_TAKING_PATTERNS}


def heard_patterns(language: Language) -> dict[str, Any]:
    """Returns the patterns that the audio's measures use, with constants in place of the others.

    Release 0.1.0 hashed each built-in pattern file whole, including the patterns that only the text measures
    use. first_word_patterns.json holds those as they were then. Hashing that copy lets the live ones change
    without making stored audio measures, or verdicts on the built-in judge, stale.
    """
    constants = _first_word_patterns().get(language.names[0], {}) if language.names else {}
    return constants | language.model_dump(include=_USED)


@cache
def _first_word_patterns() -> dict[str, dict[str, Any]]:
    """The file is never matched against a text, and must never change."""
    path = Path(__file__).with_name("first_word_patterns.json")
    patterns: dict[str, dict[str, Any]] = json.loads(path.read_text(encoding="utf-8"))
    return patterns

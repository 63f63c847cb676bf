"""The language that a simulated caller speaks, and what it understands of the agent in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from secondear.domains.tasks import Brief
from secondear.formats.pattern_files import built_in_languages
from secondear.records.caller_phrases import CallerPhrases
from secondear.records.language import Language
from secondear.records.verdict import base_language
from secondear.text.detection import detect, patterns_for
from secondear.text.patterns import compiled
from secondear.text.words import language_of, plain

_ENOUGH_BYTES = 40  # for the detector to be believed over a file's common words


@dataclass(frozen=True)
class CallerLanguage:
    code: str
    file: Language
    phrases: CallerPhrases
    is_borrowed: bool = False  # the language has no phrases, so the English ones stand in

    @classmethod
    def named(cls, tag: str, languages: Sequence[Language] = ()) -> Self:
        """A user's file without a [caller] table takes that of the built-in file for its language."""
        for known in (languages, built_in_languages()):
            for file in known:
                if file.caller and patterns_for(tag, [file]):
                    return cls(file.names[0], file, file.caller)
        stand_in = cls.named("en", languages)
        # A bare value is right in any language.
        phrases = stand_in.phrases.model_copy(update={"gives": "{value}."})
        return cls(base_language(tag), stand_in.file, phrases, is_borrowed=True)

    @classmethod
    def of(cls, brief: Brief, languages: Sequence[Language] = ()) -> Self:
        """Returns the task's stated language, or else that of its script, of its goal, or English."""
        known = languages or built_in_languages()
        script = " ".join(line.say for line in brief.script)
        tag = brief.language or _written_in(script, known) or _written_in(brief.goal, known)
        return cls.named(tag or "en", languages)

    @property
    def is_english(self) -> bool:
        return self.is_borrowed or "en" in self.file.names

    def warnings(self, is_scripted: bool, voice_language: str | None) -> list[str]:
        warnings = []
        if is_scripted and self.is_borrowed:
            warnings.append(
                f'The scripted caller has no phrases for "{self.code}", so it spoke English between its '
                'lines. Add a file with a [caller] table to the "languages" folder, or use --caller MODEL.'
            )
        if is_scripted and voice_language and voice_language not in (self.code, *self.file.names):
            warnings.append(
                f'The task is in "{self.code}", but the voice speaks "{voice_language}". Choose another with '
                "--voice."
            )
        return warnings


@cache
def english() -> CallerLanguage:
    return CallerLanguage.named("en")


def matches(pattern: str, text: str) -> bool:
    return bool(compiled(pattern).search(plain(text).encode(errors="replace")))


def _written_in(text: str, known: Sequence[Language]) -> str | None:
    detection = detect(text)
    if detection and detection.size_bytes >= _ENOUGH_BYTES:
        return detection.code
    if (file := language_of(None, plain(text), known)) and file.names:
        return file.names[0]
    return detection.code if detection and patterns_for(detection.code, known) else None

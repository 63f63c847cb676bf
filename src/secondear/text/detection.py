"""Which language a conversation is in, where it does not say."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pycld2

from secondear.records.conversation import Conversation, LanguageBasis
from secondear.records.language import Language
from secondear.records.verdict import base_language
from secondear.text.words import language_of, plain

_MOST_TURNS = 16
_MOST_TURN_CHARACTERS = 200
_ENOUGH_BYTES = 40
_ENOUGH_TO_OVERRULE_BYTES = 120  # the setting
_LEAST_PERCENT = 60
_LEAST_VOTES = 2
# The detector refuses control characters and those that Unicode leaves unassigned for good.
_UNREADABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
_TODAYS_CODES = {"iw": "he", "jw": "jv"}
# Short English or Spanish is taken for these more often than they are spoken to an agent.
_LOOKALIKES = {"gl", "sco", "ia", "ie", "la", "vo", "tlh", "zzp", "xx", "un"}
_NAMES = {code: name.lower() for name, code in pycld2.LANGUAGES}


@dataclass(frozen=True)
class Detection:
    code: str
    size_bytes: int  # of the text that it rests on


def detect(text: str) -> Detection | None:
    """Returns the text's main language, if the detector is confident of one."""
    if not (text.isascii() and text.isprintable()):
        text = _UNREADABLE.sub(" ", text)
    is_reliable, size_bytes, ranked = pycld2.detect(text, isPlainText=True)
    _, tag, percent, _ = ranked[0]
    code = base_language(tag)
    if not is_reliable or percent < _LEAST_PERCENT:
        return None
    if code in _LOOKALIKES and (code != "gl" or size_bytes < 3 * _ENOUGH_TO_OVERRULE_BYTES):
        return None
    return Detection(_TODAYS_CODES.get(code, code), size_bytes)


def patterns_for(tag: str | None, languages: Sequence[Language]) -> Language | None:
    """Returns the pattern file that lists the tag, or the language's English name."""
    if not tag:
        return None
    code = base_language(plain(tag))
    return next((file for file in languages if code in file.names or _NAMES.get(code) in file.names), None)


@dataclass
class LanguageFinder:
    """Labels the pages of one batch, and remembers which languages the batch has had so far."""

    languages: Sequence[Language]
    setting: str | None = None
    _votes: Counter[str] = field(default_factory=Counter)

    def labelled(self, page: Sequence[Conversation]) -> list[Conversation]:
        openings = ["" if conversation.spoken_language else _opening(conversation) for conversation in page]
        detected = [self._detected(opening) if opening else None for opening in openings]
        for conversation, code in zip(page, detected, strict=True):
            if vote := conversation.spoken_language or code:
                self._votes[base_language(vote)] += 1
        labelled = []
        for conversation, opening, code in zip(page, openings, detected, strict=True):
            basis: LanguageBasis | None = "detected" if code else None
            if opening and not code:
                code, basis = self._assumed(conversation, opening)
            if (code, basis) != (conversation.inferred_language, conversation.language_basis):
                conversation = replace(conversation, inferred_language=code, language_basis=basis)
            labelled.append(conversation)
        return labelled

    def _detected(self, opening: str) -> str | None:
        detection = detect(opening)
        if detection is None:
            return None
        if self.setting and detection.code != base_language(self.setting):
            return detection.code if detection.size_bytes >= _ENOUGH_TO_OVERRULE_BYTES else None
        is_sure = detection.size_bytes >= _ENOUGH_BYTES or self._by_common_words(opening) == detection.code
        return detection.code if is_sure else None

    def _assumed(self, conversation: Conversation, opening: str) -> tuple[str | None, LanguageBasis | None]:
        if self.setting:
            return self.setting, "setting"
        if conversation.language_basis == "batch":  # scoring it again alone must not lose its language
            return conversation.inferred_language, "batch"
        for code, votes in self._votes.most_common(1):
            if votes >= _LEAST_VOTES and 2 * votes > self._votes.total():
                return code, "batch"
        guess = self._by_common_words(opening)
        return guess, "common_words" if guess else None

    def _by_common_words(self, opening: str) -> str | None:
        language = language_of(None, plain(opening), self.languages) if self.languages else None
        return language.names[0] if language and language.names else None


def _opening(conversation: Conversation) -> str:
    """Returns the first things said. A loop's turns count once, so that they do not crowd out the rest."""
    texts: dict[str, None] = {}
    for turn in conversation.transcript:
        if turn.text and turn.role not in ("tool", "system"):
            texts[turn.text[:_MOST_TURN_CHARACTERS]] = None
            if len(texts) == _MOST_TURNS:
                break
    return " ".join(texts)

"""Reads from an utterance's words whether it claims the floor, and whether it hands the floor over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from secondear.records.conversation import Conversation
from secondear.records.language import Language
from secondear.records.meaning import Ending, Meaning
from secondear.text.patterns import compiled, finder
from secondear.text.words import language_of, plain, sentences_of, words_of

_SOUND_LABEL = re.compile(r"[\[<(][^\]>)]{0,40}[\]>)]")  # such as "[laughter]"
_SENTENCE_ENDS = (".", "?", "!")
_BROKEN_OFF = ("...", "-", "\u2013", "\u2014", ",", ":")
_WORDS_OF_A_REMARK = 3
_LONGEST_ACKNOWLEDGEMENT_WORDS = 12


@dataclass(frozen=True, kw_only=True)
class MeaningReader:
    languages: Sequence[Language]
    knows_language: bool  # if not, a word that matches no pattern is no evidence of anything
    is_formatted: bool  # whether the transcript has capitals and punctuation

    @classmethod
    def of(cls, conversation: Conversation, languages: Sequence[Language]) -> Self:
        """Where the language cannot be told, as in a short clip, the patterns of every language are tried."""
        texts = [turn.text for turn in conversation.transcript if turn.role in ("caller", "agent")]
        language = None
        if languages:
            language = language_of(conversation.spoken_language, plain(" ".join(texts[:12])), languages)
        return cls(
            languages=[language] if language else languages,
            knows_language=bool(language and language.acknowledges),
            is_formatted=any(text[:1].isupper() and text.endswith(_SENTENCE_ENDS) for text in texts),
        )

    def read(self, text: str) -> Meaning | None:
        """Returns None if the text holds no words."""
        written = _SOUND_LABEL.sub(" ", text).replace("\u2019", "'").strip(' "\u201d\n')
        text = plain(written)
        words = words_of(text)
        if not words:
            return None
        sentences = sentences_of(text)
        return Meaning(
            word_count=len(words),
            claims_floor=self._claims_floor(words, is_question=text.endswith("?")),
            ending=self._ending(sentences),
            continues_sentence=self.is_formatted and written[0].islower(),
            checks_presence=self._matches("checks_presence", " ".join(sentences[:2])),
        )

    def _claims_floor(self, words: Sequence[str], is_question: bool) -> bool | None:
        if len(words) > _LONGEST_ACKNOWLEDGEMENT_WORDS:
            return True
        rest = " ".join(words)
        for language in self.languages:
            if language.acknowledges:
                rest = _without(language.acknowledges, rest)
        other_words = rest.split()
        if not other_words:
            return False
        if self._matches("interrupts", rest):
            return True
        if not self.knows_language:
            return None
        if is_question or len(other_words) >= _WORDS_OF_A_REMARK:
            return True
        # A stray word or two may be a misheard "mm-hm", or a one-word correction.
        return False if len(words) >= 3 * len(other_words) else None

    def _ending(self, sentences: Sequence[str]) -> Ending | None:
        last = sentences[-1]
        if self._matches("asks_to_wait", last):
            return "wait"
        if last.endswith("?"):
            return "question"
        if last.endswith(_BROKEN_OFF) or self._matches("unfinished", last.rstrip(".")):
            return "unfinished"
        if self._matches("asks", last) or self._matches("invites_answer", last):
            return "question"
        if self._matches("asks_to_wait", " ".join(sentences[-2:])):
            return "wait"
        if len(sentences) > 1 and sentences[-2].endswith("?"):
            return "question"  # followed by a hint at how to answer
        if self.is_formatted and not last.endswith(_SENTENCE_ENDS):
            return None
        return "statement" if self.knows_language else None

    def _matches(self, key: str, text: str) -> bool:
        patterns = (getattr(language, key) for language in self.languages)
        return any(compiled(pattern).search(text) for pattern in patterns if pattern)


def _without(pattern: str, text: str) -> str:
    """The text without the whole words and phrases that match."""
    for start, end in reversed(list(finder(rf"\b(?:{pattern})\b")(text))):
        text = text[:start] + text[end:]
    return " ".join(text.split())

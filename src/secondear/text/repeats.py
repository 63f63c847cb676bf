"""Turns that say again what was said before. A language's word lists sharpen this, but none is needed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from secondear.records.conversation import Turn
from secondear.records.language import Language
from secondear.text.patterns import matching
from secondear.text.words import beyond_ascii, plain, shared_words

Said: TypeAlias = list[tuple[int, str]]  # one side's turns: each one's number, and its plain text

_LEAST_WORDS = 4
_LONG_PASSAGE_WORDS = 10
_RECENT_REPLIES = 3
_RECENT_QUESTIONS = 2
_RECENT_REQUESTS = 8
_ALIKE = 0.75
_ALIKE_BY_WEIGHT = 0.6
_MOST_NEW_WORDS = 4  # beside a question; with more, the turn has news
_STEM_LETTERS = 6
_MOST_CHARACTERS = 2000  # of a turn that are compared
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Indic vowel signs are no letters to `\w`, but belong to their word.
_TOKEN = re.compile(f"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\\w\u0900-\u0963\u0966-\u0dff])+)")
_NEEDS_TOKENS = re.compile(f"[{_UNSPACED}\u0900-\u0dff]")
_SENTENCE = re.compile("[^.!?\u3002\u061f\u0964]+[.!?\u3002\u061f\u0964]*")
_QUESTION_MARKS = ("?", "\u061f")
_SHORT_ANSWER = re.compile(r"\W*\w{1,4}[,.!\u3001\u060c][^?]{0,30}$")  # "Ja, das ist alles richtig."


class _Vocabulary:
    def __init__(self, fillers: frozenset[str], synonyms: Mapping[str, str]) -> None:
        self.fillers = fillers
        self._synonyms = synonyms
        self._meaning = lru_cache(maxsize=16_384)(self._stem_or_synonym)

    def content(self, words: frozenset[str]) -> frozenset[str]:
        """Returns the stems of the words that carry the meaning."""
        return frozenset(map(self._meaning, words - self.fillers))

    def _stem_or_synonym(self, word: str) -> str:
        stem = _stem(word)
        return self._synonyms.get(stem, stem)


def _stem(word: str) -> str:
    return word.rstrip("s")[:_STEM_LETTERS] if word.isalpha() else word


class _Utterance(NamedTuple):
    text: str
    words: tuple[str, ...]
    joined: str
    distinct: frozenset[str]
    content: frozenset[str]


def agent_repeats(replies: Said, asked: Said, language: Language | None) -> dict[int, int]:
    """Maps each turn that repeats a recent one, whole, cut off or reworded, to that earlier turn."""
    vocabulary = _vocabulary_of(language)
    utterances = [_utterance(text, vocabulary) for _, text in replies]
    repeats = {}
    for place, new in enumerate(utterances):
        for earlier in range(place - 1, max(0, place - _RECENT_REPLIES) - 1, -1):
            old = utterances[earlier]
            if new.content.isdisjoint(old.content) and new.words[:2] != old.words[:2]:
                continue
            is_recent = place - earlier <= _RECENT_QUESTIONS
            if _says_again(new, old, vocabulary) or (is_recent and _asks_again(new, old, language)):
                repeats[replies[place][0]] = replies[earlier][0]
                break
    if not (repeats and language):
        return repeats
    texts = dict(replies)
    excused = matching(language.courtesies, [(n, texts[n]) for n in repeats])
    # A greeting said once more is a courtesy. Said a third time running, it is a loop.
    previous = {later: earlier for (earlier, _), (later, _) in pairwise(replies)}
    excused = {n for n in excused if not (repeats[n] == previous[n] and _is_stuck(n, repeats, texts))}
    invitations = matching(language.asks_to_repeat, asked) if language.asks_to_repeat else set()
    return {n: first for n, first in repeats.items() if n not in excused and n - 1 not in invitations}


def caller_repeats(asked: Said, language: Language | None) -> dict[int, int | None]:
    """Maps each turn in which the caller says something again to the earlier turn, if that is known."""
    vocabulary = _vocabulary_of(language)
    repeats: dict[int, int | None] = dict.fromkeys(matching(language.repeats, asked[1:]) if language else ())
    requests: list[tuple[int, _Utterance]] = []
    for number, text in asked:
        new = _utterance(text, vocabulary)
        is_mere_answer = not new.content if vocabulary.fillers else bool(_SHORT_ANSWER.match(text))
        if len(new.distinct) < _LEAST_WORDS or is_mere_answer:
            continue
        for earlier, old in requests[-_RECENT_REQUESTS:]:
            if not new.content.isdisjoint(old.content) and _requests_again(new, old, vocabulary):
                repeats[number] = earlier
        requests.append((number, new))
    return repeats


def repeated_tool_calls(turns: Sequence[Turn]) -> Iterator[int]:
    """Yields the turns that repeat a call to a tool, with no word from the caller in between."""
    earlier_calls: set[tuple[str, str]] = set()
    for number, turn in enumerate(turns):
        if turn.role == "caller":
            earlier_calls.clear()
        elif turn.tool_calls:
            calls = {(call.name, call.arguments) for call in turn.tool_calls}
            if calls & earlier_calls:
                yield number
            earlier_calls |= calls


def _is_stuck(number: int, repeats: Mapping[int, int], texts: Mapping[int, str]) -> bool:
    """Whether a whole turn comes for the third time, word for word."""
    second = repeats[number]
    return second in repeats and texts[number] == texts[second] == texts[repeats[second]]


def _says_again(new: _Utterance, old: _Utterance, vocabulary: _Vocabulary) -> bool:
    short, long = (new, old) if len(new.joined) <= len(old.joined) else (old, new)
    if len(short.words) < _LEAST_WORDS:
        return False
    if short.joined == long.joined:
        return True
    if len(short.words) >= _LONG_PASSAGE_WORDS and short.joined in long.joined:
        return 2 * len(short.words) >= len(long.words) or long.joined.startswith(short.joined)
    if long.joined.startswith(short.joined):
        # A whole short sentence, such as "Thank you for waiting.", may open any number of turns.
        is_sentence = short.text.endswith((".", "!", "?", "\u3002")) and long.text.startswith(short.text)
        return not is_sentence and not short.words[-1].isdecimal()
    return _is_rewording(new, old, vocabulary) and len(new.content) >= 3


def _requests_again(new: _Utterance, old: _Utterance, vocabulary: _Vocabulary) -> bool:
    if new.distinct == old.distinct:
        return True
    return len(new.content) >= 2 and _is_rewording(new, old, vocabulary)


def _is_rewording(new: _Utterance, old: _Utterance, vocabulary: _Vocabulary) -> bool:
    """Whether the two hold the same matter. A changed name or number is news, however alike the rest."""
    if _overlap(new.content, old.content) < _ALIKE or _has_digits(new.content - old.content):
        return False
    if vocabulary.fillers:
        return new.content <= old.content or (
            old.content <= new.content and len(new.content - old.content) < 2
        )
    return not _is_substitution(new.words, old.words)


def _asks_again(new: _Utterance, old: _Utterance, language: Language | None) -> bool:
    vocabulary = _vocabulary_of(language)
    news = new.content - old.content
    if (len(news) > 2 * _MOST_NEW_WORDS and vocabulary.fillers) or _has_digits(news):
        return False
    request = language.asks if language else None
    question = _question(new.text, request, vocabulary)
    earlier = _question(old.text, request, vocabulary) if question else None
    if not (question and earlier):
        return False
    if len(news - question.content) > _MOST_NEW_WORDS:
        return False
    # "Shall I book it?" after another offer is a new question, but "What is your name?" is always the same.
    is_about_other_matter = news - question.content and old.content - new.content - earlier.content
    if is_about_other_matter and not _asks_for_detail(question.text, language):
        return False
    if vocabulary.fillers:
        is_changed = question.content - earlier.content and earlier.content - question.content
        return not is_changed and _overlap(question.content, earlier.content) >= _ALIKE
    # In any language, the long words carry most of the meaning.
    shared = _weight(question.distinct & earlier.distinct)
    is_alike = 2 * shared >= _ALIKE_BY_WEIGHT * (_weight(question.distinct) + _weight(earlier.distinct))
    is_long = len(question.words) >= _LEAST_WORDS
    is_same_frame = question.words != earlier.words and _is_substitution(question.words, earlier.words)
    return is_alike and is_long and not is_same_frame


def _asks_for_detail(question: str, language: Language | None) -> bool:
    return bool(language and language.asks_for_detail and matching(language.asks_for_detail, [(0, question)]))


@lru_cache(maxsize=256)
def _question(text: str, request: str | None, vocabulary: _Vocabulary) -> _Utterance | None:
    """Returns the sentences of a turn that ask for something."""
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(text)]
    asking = [sentence for sentence in sentences if sentence.endswith(_QUESTION_MARKS)]
    if not asking and request:
        asking = [sentences[place] for place in sorted(matching(request, list(enumerate(sentences))))]
    return _utterance(" ".join(asking), vocabulary) if asking else None


def _is_substitution(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether one frame is filled in two ways, as in "your name, please" and "your town, please"."""
    added = [place for place, word in enumerate(new) if word not in old]
    dropped = [place for place, word in enumerate(old) if word not in new]
    if not (added and dropped):
        return False
    return added[0] == dropped[0] and len(new) - added[-1] == len(old) - dropped[-1] and added[0] > 0


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _weight(words: frozenset[str]) -> int:
    return sum(len(word) ** 2 for word in words)


def _has_digits(words: frozenset[str]) -> bool:
    return any(map(str.isdecimal, "".join(words)))


@lru_cache(maxsize=1024)  # agents say the same things in call after call
def _utterance(text: str, vocabulary: _Vocabulary) -> _Utterance:
    words = _tokens(text[:_MOST_CHARACTERS])
    distinct = frozenset(words)
    return _Utterance(text, words, " ".join(words), distinct, vocabulary.content(distinct))


def _tokens(text: str) -> tuple[str, ...]:
    """Returns the words. Text in a script without spaces is cut into overlapping character pairs."""
    if text.isascii() or not _NEEDS_TOKENS.search(beyond_ascii(text)):
        return shared_words(text)
    tokens = []
    for run, word in _TOKEN.findall(text):
        tokens += [word] if word else [run[place : place + 2] for place in range(max(1, len(run) - 1))]
    return tuple(tokens)


def _vocabulary_of(language: Language | None) -> _Vocabulary:
    return _vocabulary(language.filler_words, language.synonyms) if language else _vocabulary("", ())


@cache
def _vocabulary(fillers: str, groups: tuple[str, ...]) -> _Vocabulary:
    synonyms = {
        _stem(word): words[0] for words in (plain(group).split() for group in groups) for word in words
    }
    return _Vocabulary(frozenset(plain(fillers).split()), synonyms)

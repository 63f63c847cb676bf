"""Finding private details in what was said, and taking them out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from secondear.records.conversation import Conversation, Transcription, Turn, Word
from secondear.records.errors import InputError
from secondear.text.patterns import READY_MADE, Place, card_numbers, finder
from secondear.text.values import values_in
from secondear.text.words import has_run, plain, spoken_numbers, words_of

_LEAST_SPOKEN_DIGITS = 7
_LONGEST_SECRET_DIGITS = 40
_PHONE_DIGITS = range(7, 13)
_MARGIN_S = 0.15  # word times are no more exact than this
_MASKED_NUMBER = re.compile(r"\[(?:card_|phone_)?number\]")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){8,}")  # longer than a date
_TIMESTAMP = re.compile(r"\b\d{4}-[01]\d-[0-3]\d(?:[T ]\d\d:[\d:.]+(?:[+-]\d\d:\d\d)?)?(?![\d-])")
_HAS_DIGIT = re.compile(r"\d").search


def places(name_or_pattern: str, text: str, digits: Mapping[str, str]) -> Iterator[Place]:
    """Where a pattern stands. The ready-made numbers are found in words too."""
    is_number = name_or_pattern in ("card_number", "phone_number")
    if not is_number or _HAS_DIGIT(text):
        yield from finder(name_or_pattern)(text)
    if is_number and _may_spell_a_number(text, digits):
        for place, number in _spoken_numbers(text, digits):
            is_card = name_or_pattern == "card_number"
            if any(card_numbers(" ".join(number))) if is_card else len(number) in _PHONE_DIGITS:
                yield place


def _spoken_numbers(text: str, digits: Mapping[str, str]) -> Iterator[tuple[Place, str]]:
    """Leaves out written dates and times, whose groups of digits would pass for a number in pieces."""
    return spoken_numbers(_TIMESTAMP.sub(lambda match: "x" * len(match[0]), text), digits)


def _may_spell_a_number(text: str, digits: Mapping[str, str]) -> bool:
    return has_run(words_of(plain(text)), digits, 2)


@dataclass(frozen=True)
class Masker:
    patterns: Sequence[str]
    digits: Mapping[str, str]

    def conversation(self, conversation: Conversation) -> Conversation:
        """Returns the conversation with its text masked, and the same stretches of audio silenced."""
        masked = self._masked(conversation)
        if numbers := self._numbers_masked_in_pairs(conversation.turns, masked.turns):
            # A misheard card fits no pattern, yet the agent may read it back, or pass it to a tool.
            return Masker(["[ -]?".join(number) for number in numbers], self.digits)._masked(masked)
        return masked

    def _numbers_masked_in_pairs(self, turns: Sequence[Turn], masked_turns: Sequence[Turn]) -> list[str]:
        """Returns the digits of the long numbers in both versions of each turn in which one was masked."""
        numbers = set()
        for turn, masked in zip(turns, masked_turns, strict=True):
            if turn.said is None or not _MASKED_NUMBER.search(f"{masked.text} {masked.said}"):
                continue
            for version in (turn.text, turn.said):
                written = " , ".join([version, *(value.canonical for value in values_in(version))])
                numbers |= {re.sub(r"\D", "", number) for number in _LONG_NUMBER.findall(written)}
        return sorted(number for number in numbers if len(number) <= _LONGEST_SECRET_DIGITS)

    def _masked(self, conversation: Conversation) -> Conversation:
        heard = conversation.transcription
        spans = {
            span
            for turn in (*conversation.turns, *(heard.turns if heard else ()))
            for span in self._spans_s(turn)
        }
        return replace(
            conversation,
            turns=tuple(map(self._turn, conversation.turns)),
            transcription=replace(heard, turns=tuple(map(self._turn, heard.turns))) if heard else None,
            second_hearing=self._second_hearing(conversation, spans),
            attributes={
                name: self.text(v) if isinstance(v, str) else v for name, v in conversation.attributes.items()
            },
            keyed_metadata={name: self.text(text) for name, text in conversation.keyed_metadata.items()},
            tracks=tuple(
                replace(t, silenced_s=tuple(sorted({*t.silenced_s, *spans}))) for t in conversation.tracks
            ),
        )

    def _second_hearing(
        self, conversation: Conversation, spans: set[tuple[float, float]]
    ) -> Transcription | None:
        """Drops the turns that touch anything masked, since a misheard secret may fit no pattern."""
        heard = conversation.second_hearing
        if not heard:
            return None
        silenced = spans.union(*(track.silenced_s for track in conversation.tracks))
        kept = tuple(
            turn
            for turn in heard.turns
            if not self._found(turn.text)
            and not any(a < (turn.end_s or 0) and b > (turn.start_s or 0) for a, b in silenced)
        )
        masked = {(turn.role, turn.start_s) for turn in conversation.turns if self._found(turn.text)}
        return replace(heard, turns=tuple(turn for turn in kept if (turn.role, turn.start_s) not in masked))

    def text(self, text: str) -> str:
        pieces = []
        done = 0
        for (start, end), label in self._found(text):
            pieces += [text[done:start], label]
            done = end
        return "".join([*pieces, text[done:]])

    def _found(self, text: str) -> list[tuple[Place, str]]:
        matches = [
            (place, f"[{name if name in READY_MADE else 'masked'}]")
            for name in self.patterns
            for place in places(name, text, self.digits)
        ]
        if {"card_number", "phone_number"} & {*self.patterns} and _may_spell_a_number(text, self.digits):
            # One misheard digit fails the checksum, so any long spoken number goes.
            long = (
                place
                for place, number in _spoken_numbers(text, self.digits)
                if len(number) >= _LEAST_SPOKEN_DIGITS
            )
            matches += [(place, "[number]") for place in long]
        merged: list[tuple[Place, str]] = []
        for (start, end), label in sorted(matches, key=lambda match: match[0][0]):
            if merged and start < merged[-1][0][1]:
                merged[-1] = (merged[-1][0][0], max(end, merged[-1][0][1])), merged[-1][1]
            else:
                merged.append(((start, end), label))
        return merged

    def _turn(self, turn: Turn) -> Turn:
        words = list(turn.words)
        for first, last, label in reversed(list(self._in_words(turn.words))):
            words[first : last + 1] = [
                Word(text=label, start_s=turn.words[first].start_s, end_s=turn.words[last].end_s)
            ]
        calls = tuple(replace(call, arguments=self.text(call.arguments)) for call in turn.tool_calls)
        turn = replace(turn, text=self.text(turn.text), words=tuple(words), tool_calls=calls)
        if turn.said is None:
            return turn
        text, said = self._spoken(turn.text), self._spoken(self.text(turn.said))
        if _MASKED_NUMBER.search(text + said):  # its misheard version may fail the checksum
            text, said = (_LONG_NUMBER.sub("[number]", version) for version in (text, said))
        return replace(turn, text=text, said=said)

    def _spoken(self, text: str) -> str:
        """Masks the values that would fit a pattern if they were written, such as a spelled address."""
        for value in reversed(values_in(text)):
            if value.kind not in ("date", "time") and (found := self._found(value.canonical)):
                text = text[: value.start] + found[0][1] + text[value.end :]
        return text

    def _has_secret(self, turn: Turn) -> bool:
        if turn.said is None:
            return bool(self._found(turn.text))
        return any(self._spoken(self.text(text)) != text for text in (turn.text, turn.said))

    def _in_words(self, words: Sequence[Word]) -> Iterator[tuple[int, int, str]]:
        for (start, end), label in self._found(spelled_out(words)):
            yield *words_at(words, (start, end)), label

    def _spans_s(self, turn: Turn) -> Iterator[tuple[float, float]]:
        spans = [
            (turn.words[first].start_s, turn.words[last].end_s)
            for first, last, _ in self._in_words(turn.words)
        ]
        if (
            not spans
            and turn.role != "tool"
            and turn.start_s is not None
            and turn.end_s is not None
            and self._has_secret(turn)
        ):
            spans = [(turn.start_s, turn.end_s)]  # with no word times, the whole turn
        return (
            (round(max(0, start_s - _MARGIN_S), 2), round(end_s + _MARGIN_S, 2)) for start_s, end_s in spans
        )


def spelled_out(words: Sequence[Word]) -> str:
    return " ".join(word.text.strip() for word in words)


def words_at(words: Sequence[Word], place: Place) -> tuple[int, int]:
    """The first and last word that a place in their `spelled_out` text touches."""
    ends = list(accumulate(len(word.text.strip()) + 1 for word in words))
    return sum(end <= place[0] for end in ends), min(len(words) - 1, sum(end < place[1] for end in ends))


def masker_for(names: Sequence[str], digits: Mapping[str, str]) -> Masker | None:
    """Each name is "all", a ready-made pattern, or a pattern of the user's."""
    patterns = [pattern for name in names for pattern in (READY_MADE if name == "all" else [name])]
    for pattern in patterns:
        # A misspelt name would be taken for a pattern, and mask nothing.
        if pattern not in READY_MADE and pattern.replace("_", "").replace(",", "").isalpha():
            raise InputError(
                f'--mask "{pattern}" is not known; use all, {", ".join(READY_MADE)}, or a pattern '
                f'such as "(?:{pattern})"'
            )
        finder(pattern)
    return Masker(list(dict.fromkeys(patterns)), digits) if patterns else None

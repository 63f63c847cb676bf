"""What a transcript shows without any model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self, TypeAlias

from secondear.records.conversation import Conversation, Turn
from secondear.records.ending import end_reason, in_words, is_completed
from secondear.records.fingerprint import fingerprint
from secondear.records.language import TURN_TAKING_PATTERNS, Language
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.setup import ScorerSetup
from secondear.text.patterns import matching
from secondear.text.tool_results import is_failure
from secondear.text.words import language_of, plain, words_of

_VERSION = 2
_OF_WORDS = ("clarifying_questions", "repeated_requests", "agent_loops", "perceived_errors")
_SIDES = ("caller", "agent")
_LEAST_WORDS = 4
_ALIKE = 0.75  # the share of their words that two requests have in common
_RECENT_REQUESTS = 8
_HANDOFF_TOOL = re.compile(
    r"(?:transfer|escalate|hand_?off|forward).{0,12}(?:human|call|number|person|operator|support)|^(?:transfer|escalate|hand_?off)$",
    re.IGNORECASE,
)


_Said: TypeAlias = list[tuple[int, str]]  # one side's turns: each one's number, and its plain text


@dataclass(frozen=True)
class TextMeasures:
    languages: Sequence[Language]

    needs = (Need.WORDS,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(setup.languages)

    @cached_property
    def source(self) -> Source:
        patterns = [language.model_dump(exclude=TURN_TAKING_PATTERNS) for language in self.languages]
        return Source(
            kind="measure",
            name="text",
            fingerprint=fingerprint("text", _VERSION, patterns),
            metrics=(
                Metric(name="turns", low=0),
                Metric(name="completed", low=0, high=1, better="higher"),
                *(Metric(name=name, low=0, better="lower") for name in ("tool_errors", *_OF_WORDS)),
                Metric(name="handoff", low=0, high=1, better="lower"),
            ),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        ending = _stated_ending(conversation)
        if not (conversation.transcript or ending):
            return None
        return fingerprint(
            conversation.transcript_hash,
            ending,
            conversation.spoken_language,
            conversation.attributes.get("completed"),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        conversation = scored.conversation
        turns = scored.conversation.transcript
        asked, replies = (
            [(n, plain(t.text)) for n, t in enumerate(turns) if t.role == role and t.text] for role in _SIDES
        )
        count = sum(
            turn.role not in ("tool", "system") and bool(turn.text or not turn.tool_calls) for turn in turns
        )
        scores = [
            _number("turns", count) if turns else _unknown("turns", "It has no transcript."),
            _completed(conversation),
            _tool_errors(conversation),
        ]
        opening = " ".join(text for _, text in (*asked[:6], *replies[:6]))
        language = language_of(conversation.spoken_language, opening, self.languages) if opening else None
        if language:
            scores += [
                _counted(
                    "clarifying_questions",
                    turns,
                    _clarifying(asked, replies, turns, language),
                    "clarifying_question",
                    0,
                ),
                _counted("repeated_requests", turns, _repeated(asked, language), "repeated_request", 0.3),
                _perceived_errors(asked, replies, turns, language),
                _counted(
                    "agent_loops",
                    turns,
                    sorted([*_said_again(replies, language), *_called_again(turns)]),
                    "agent_loop",
                    0.4,
                ),
                _handoff(conversation, replies, language),
            ]
        else:
            reason = (
                f'There is no pattern file for its language, "{conversation.spoken_language or "unknown"}".'
                if opening
                else "No words are known by speaker."
            )
            scores += [
                *(_unknown(name, reason) for name in _OF_WORDS),
                _handoff(conversation, [], None, reason),
            ]
        return Assessment(source=self.source, input_hash=input_hash, scores=tuple(scores))


def _stated_ending(conversation: Conversation) -> str | None:
    return conversation.outcome.end_reason if conversation.outcome else None


def _completed(conversation: Conversation) -> Score:
    stated = conversation.attributes.get("completed")
    ending = _stated_ending(conversation)
    completed = is_completed(ending) if ending else None
    if stated in (True, False):
        completed = bool(stated)
    if own := conversation.attributes.get("platform_end_reason"):
        ending = in_words(str(own))
    if completed is None:
        return _unknown(
            "completed", f'The end reason "{ending}" does not tell.' if ending else "It has no end reason."
        )
    turns = conversation.transcript
    moments = (at_turn("unfinished", turns, len(turns) - 1, 0.6),) if turns and not completed else ()
    reason = f'The platform gives the reason "{ending}".' if own else ""
    return Score(metric="completed", value=float(completed), moments=moments, reason=reason)


def _tool_errors(conversation: Conversation) -> Score:
    turns = conversation.turns  # a transcription has no tools
    if "tool" not in [turn.role for turn in turns]:
        return Score(metric="tool_errors", status="not_applicable", reason="No tool's result is logged.")
    callers = {call.id for turn in turns if turn.role == "caller" for call in turn.tool_calls}
    failed = [
        n
        for n, turn in enumerate(turns)
        if turn.role == "tool" and turn.tool_call_id not in callers and is_failure(turn)
    ]
    moments = (
        ()
        if conversation.transcription
        else tuple(at_turn("tool_error", turns, number, 0.3) for number in failed)
    )
    return Score(metric="tool_errors", value=len(failed), moments=moments)


def _clarifying(asked: _Said, replies: _Said, turns: Sequence[Turn], language: Language) -> Iterator[int]:
    """Yields the agent's questions after the caller has spoken and before it first uses a tool."""
    first_action = next(
        (n for n, turn in enumerate(turns) if turn.tool_calls and turn.role == "agent"), len(turns)
    )
    early = [(number, text) for number, text in replies if asked and asked[0][0] < number < first_action]
    requests = matching(language.asks, early)
    courtesies = matching(language.courtesies, early)
    return (n for n, text in early if n in requests or text.count("?") > (1 if n in courtesies else 0))


def _repeated(asked: _Said, language: Language) -> list[int]:
    repeats = matching(language.repeats, asked[1:])
    earlier = list[set[str]]()
    for number, text in asked:
        size = len(words := set(words_of(text)))
        if size >= _LEAST_WORDS:
            for other in earlier[-_RECENT_REQUESTS:]:
                if _ALIKE * size <= len(other) <= size / _ALIKE:  # the sizes alone rule most pairs out
                    shared = len(words & other)
                    if shared >= _ALIKE * (size + len(other) - shared):
                        repeats.add(number)
            earlier.append(words)
    return sorted(repeats)


def _perceived_errors(asked: _Said, replies: _Said, turns: Sequence[Turn], language: Language) -> Score:
    if not language.corrects:
        return _unknown("perceived_errors", 'Its language\'s pattern file has no "corrects".')
    answered = [(number, text) for number, text in asked if replies and number > replies[0][0]]
    signs = matching(f"{language.corrects}|{language.repeats}", answered)
    if language.admits:
        signs |= matching(language.admits, replies)
    return _counted("perceived_errors", turns, sorted(signs), "perceived_error", 0.2)


def _said_again(replies: _Said, language: Language) -> Iterator[int]:
    """Yields the agent's turns that have the same words as one of its previous two."""
    texts = [text for _, text in replies]
    again = [(n, text) for place, (n, text) in enumerate(replies) if text in texts[max(0, place - 2) : place]]
    courtesies = matching(language.courtesies, again)
    return (n for n, text in again if n not in courtesies and len(words_of(text)) >= _LEAST_WORDS)


def _called_again(turns: Sequence[Turn]) -> Iterator[int]:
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


def _handoff(
    conversation: Conversation, replies: _Said, language: Language | None, reason: str = ""
) -> Score:
    turns = conversation.transcript
    ending = _stated_ending(conversation)
    handoffs = [
        n for n, turn in enumerate(turns) for call in turn.tool_calls if _HANDOFF_TOOL.search(call.name)
    ]
    if language and not handoffs and matching(language.hands_off, replies):
        sentences = [(n, sentence) for n, text in replies for sentence in re.split(r"(?<=[.!?])\s", text)]
        texts = list(enumerate(sentence for _, sentence in sentences))
        places = matching(language.hands_off, texts) - matching(language.only_offers, texts)
        handoffs = [sentences[place][0] for place in sorted(places)]
    if handoffs or (ending and end_reason(ending) == "transfer"):
        return Score(
            metric="handoff",
            value=1,
            moments=tuple(at_turn("handoff", turns, number, 0) for number in handoffs[:1]),
        )
    return _number("handoff", 0) if language else _unknown("handoff", reason)


def _counted(metric: str, turns: Sequence[Turn], numbers: Iterable[int], kind: str, severity: float) -> Score:
    """Scores a count of turns. They are kept as moments only if they are faults, with a severity."""
    turn_numbers = list(numbers)
    if not turn_numbers or not severity:
        return _number(metric, len(turn_numbers))
    return Score(
        metric=metric,
        value=len(turn_numbers),
        moments=tuple(at_turn(kind, turns, n, severity) for n in turn_numbers),
    )


@lru_cache(maxsize=1024)
def _number(metric: str, value: int) -> Score:
    return Score(metric=metric, value=value)


@lru_cache(maxsize=1024)
def _unknown(metric: str, reason: str) -> Score:
    return Score(metric=metric, status="cannot_tell", reason=reason)

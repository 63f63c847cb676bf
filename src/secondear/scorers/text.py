"""What a transcript shows without any model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from secondear.records.conversation import Conversation, Turn
from secondear.records.ending import end_reason, is_completed
from secondear.records.fingerprint import fingerprint
from secondear.records.language import Language
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import at_turn
from secondear.text.patterns import compiled
from secondear.text.words import language_of, plain, words_of

_VERSION = 1
_OF_WORDS = ("clarifying_questions", "repeated_requests", "agent_loops", "handoff")
_LEAST_WORDS = 4
_ALIKE = 0.75  # the share of their words that two requests have in common
_RECENT_REQUESTS = 8
_FAILURE = re.compile(
    r'\s*(?:error\b|exception\b|traceback\b|\{.{0,200}?"(?:error"\s*:\s*(?:"[^"]|\{|true)|success"\s*:\s*false|status"\s*:\s*"(?:error|failed)"))',
    re.IGNORECASE | re.DOTALL,
)
_HANDOFF_TOOL = re.compile(
    r"(?:transfer|escalate|hand_?off|forward).{0,12}(?:human|call|number|person|operator|support)|^(?:transfer|escalate|hand_?off)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Said:
    number: int
    turn: Turn
    text: str  # plain
    words: list[str]


@dataclass(frozen=True)
class TextMeasures:
    languages: Sequence[Language]

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="text",
            fingerprint=fingerprint("text", _VERSION, [language.model_dump() for language in self.languages]),
            metrics=(
                Metric(name="turns", low=0),
                Metric(name="completed", low=0, high=1, better="higher"),
                *(Metric(name=name, low=0, better="lower") for name in ("tool_errors", *_OF_WORDS[:3])),
                Metric(name="handoff", low=0, high=1, better="lower"),
            ),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        ending = conversation.outcome and conversation.outcome.end_reason
        if not (conversation.transcript or ending):
            return None
        return fingerprint(
            conversation.transcript_hash,
            ending,
            conversation.spoken_language,
            conversation.attributes.get("completed"),
        )

    def assess(self, scored: ScoredConversation, input_hash: str) -> Assessment:
        conversation, turns = scored.conversation, scored.conversation.transcript
        spoken = [
            (n, turn, plain(turn.text))
            for n, turn in enumerate(turns)
            if turn.text and turn.role in ("caller", "agent")
        ]
        said = [_Said(number, turn, text, words_of(text)) for number, turn, text in spoken]
        count = sum(
            turn.role not in ("tool", "system") and bool(turn.text or not turn.tool_calls) for turn in turns
        )
        scores = [
            Score(metric="turns", value=count) if turns else _unknown("turns", "It has no transcript."),
            _completed(conversation),
            _tool_errors(conversation),
        ]
        sample = [word for one in said[:12] for word in one.words]
        if language := said and language_of(conversation.spoken_language, sample, self.languages):
            agent = [one for one in said if one.turn.role == "agent"]
            scores += [
                _counted("clarifying_questions", list(_clarifying(said, turns, language))),
                _counted(
                    "repeated_requests",
                    list(_repeated([one for one in said if one.turn.role == "caller"], language)),
                ),
                _counted(
                    "agent_loops",
                    sorted([*_said_again(agent, language), *_called_again(turns)], key=lambda m: m.turn or 0),
                ),
                _handoff(conversation, agent, language),
            ]
        else:
            reason = (
                f'There is no pattern file for its language, "{conversation.spoken_language or "unknown"}".'
                if said
                else "No words are known by speaker."
            )
            scores += [
                *(_unknown(name, reason) for name in _OF_WORDS[:3]),
                _handoff(conversation, [], None, reason),
            ]
        return Assessment(source=self.source, input_hash=input_hash, scores=tuple(scores))


def _completed(conversation: Conversation) -> Score:
    stated, ending = (
        conversation.attributes.get("completed"),
        conversation.outcome and conversation.outcome.end_reason,
    )
    completed = stated if stated in (True, False) else is_completed(ending) if ending else None
    if completed is None:
        return _unknown(
            "completed", f'The end reason "{ending}" does not tell.' if ending else "It has no end reason."
        )
    turns = conversation.transcript
    moments = (at_turn("unfinished", turns, len(turns) - 1, 0.6),) if turns and not completed else ()
    return Score(metric="completed", value=float(completed), moments=moments)


def _tool_errors(conversation: Conversation) -> Score:
    turns = conversation.turns  # a transcription has no tools
    if not any(turn.role == "tool" for turn in turns):
        return Score(metric="tool_errors", status="not_applicable", reason="No tool's result is logged.")
    callers = {call.id for turn in turns if turn.role == "caller" for call in turn.tool_calls}
    failed = [
        n
        for n, turn in enumerate(turns)
        if turn.role == "tool"
        and turn.tool_call_id not in callers
        and (turn.error or _FAILURE.match(turn.text))
    ]
    moments = (
        ()
        if conversation.transcription
        else tuple(at_turn("tool_error", turns, number, 0.3) for number in failed)
    )
    return Score(metric="tool_errors", value=len(failed), moments=moments)


def _clarifying(said: Sequence[_Said], turns: Sequence[Turn], language: Language) -> Iterator[Moment]:
    """After the caller has spoken, and before the agent first uses a tool."""
    first_request = next((one.number for one in said if one.turn.role == "caller"), len(turns))
    first_action = next(
        (n for n, turn in enumerate(turns) if turn.role == "agent" and turn.tool_calls), len(turns)
    )
    asks, courtesies = compiled(language.asks), compiled(language.courtesies)
    for one in said:
        if (
            one.turn.role == "agent"
            and first_request < one.number < first_action
            and (
                (one.text.count("?") > 1 or not courtesies.search(one.text.encode()))
                if "?" in one.text
                else asks.search(one.text.encode())
            )
        ):
            yield at_turn("clarifying_question", turns, one.number, 0)


def _repeated(requests: Sequence[_Said], language: Language) -> Iterator[Moment]:
    says_so, earlier = compiled(language.repeats), list[set[str]]()
    for place, one in enumerate(requests):
        words = set(one.words)
        is_alike = len(words) >= _LEAST_WORDS and any(
            len(words & other) >= _ALIKE * len(words | other) for other in earlier[-_RECENT_REQUESTS:]
        )
        if place and (is_alike or says_so.search(one.text.encode())):
            yield _moment("repeated_request", one, 0.3)
        earlier.append(words)


def _said_again(replies: Sequence[_Said], language: Language) -> Iterator[Moment]:
    """The same words as in one of its last two turns."""
    for place, one in enumerate(replies):
        is_again = len(one.words) >= _LEAST_WORDS and any(
            one.words == other.words for other in replies[max(0, place - 2) : place]
        )
        if is_again and not compiled(language.courtesies).search(one.text):
            yield _moment("agent_loop", one, 0.4)


def _called_again(turns: Sequence[Turn]) -> Iterator[Moment]:
    """The same call to a tool, with no word from the caller in between."""
    made: set[tuple[str, str]] = set()
    for number, turn in enumerate(turns):
        if turn.role == "caller":
            made.clear()
        elif turn.tool_calls:
            calls = {(call.name, call.arguments) for call in turn.tool_calls}
            if calls & made:
                yield at_turn("agent_loop", turns, number, 0.4)
            made |= calls


def _handoff(
    conversation: Conversation, replies: Sequence[_Said], language: Language | None, reason: str = ""
) -> Score:
    turns, ending = conversation.transcript, conversation.outcome and conversation.outcome.end_reason
    found = [n for n, turn in enumerate(turns) for call in turn.tool_calls if _HANDOFF_TOOL.search(call.name)]
    if (
        language
        and not found
        and compiled(language.hands_off).search("\n".join(one.text for one in replies).encode())
    ):
        sentences = (
            (one.number, sentence) for one in replies for sentence in re.split(r"(?<=[.!?])\s", one.text)
        )
        found = [
            n
            for n, text in sentences
            if compiled(language.hands_off).search(text) and not compiled(language.only_offers).search(text)
        ]
    if found or (ending and end_reason(ending) == "transfer"):
        return Score(
            metric="handoff",
            value=1,
            moments=tuple(at_turn("handoff", turns, number, 0) for number in found[:1]),
        )
    return Score(metric="handoff", value=0) if language else _unknown("handoff", reason)


def _moment(kind: str, said: _Said, severity: float) -> Moment:
    return replace(at_turn(kind, [said.turn], 0, severity), turn=said.number)


def _counted(metric: str, moments: Sequence[Moment]) -> Score:
    return Score(metric=metric, value=len(moments), moments=tuple(moments))


def _unknown(metric: str, reason: str) -> Score:
    return Score(metric=metric, status="cannot_tell", reason=reason)

"""What a transcript shows without any model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

from secondear.records.conversation import Conversation, Role, Turn
from secondear.records.ending import end_reason, in_words, is_completed
from secondear.records.fingerprint import fingerprint
from secondear.records.language import TURN_TAKING_PATTERNS, Language
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.setup import ScorerSetup
from secondear.text.detection import LanguageFinder, patterns_for
from secondear.text.machines import machine_answer
from secondear.text.patterns import matching
from secondear.text.repeats import Said, agent_repeats, caller_repeats, repeated_tool_calls
from secondear.text.tool_results import is_failure
from secondear.text.words import plain

_VERSION = 3
_OF_WORDS = ("clarifying_questions", "repeated_requests", "agent_loops", "perceived_errors")
_WITHOUT_PERSON = {
    name: Score(metric=name, status="not_applicable", reason="The call reached no person.")
    for name in ("completed", "handoff")
}
_NO_TOOL_RESULTS = Score(metric="tool_errors", status="not_applicable", reason="No tool's result is logged.")
_LONGEST_QUOTE = 160
_MACHINE_ENDING = re.compile(r"voice.?mail|answering.?machine|machine.?(?:detected|start|end)", re.IGNORECASE)
_HANDOFF_TOOL = re.compile(
    r"(?:transfer|escalate|hand_?off|forward).{0,12}(?:human|call|number|person|operator|support)|^(?:transfer|escalate|hand_?off)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TextMeasures:
    languages: Sequence[Language]
    usual_language: str | None = None

    needs = (Need.WORDS,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(setup.languages, setup.settings.language)

    @cached_property
    def source(self) -> Source:
        patterns = [language.model_dump(exclude=TURN_TAKING_PATTERNS) for language in self.languages]
        return Source(
            kind="measure",
            name="text",
            fingerprint=fingerprint("text", _VERSION, patterns, self.usual_language),
            metrics=(
                Metric(name="turns", low=0),
                Metric(name="completed", low=0, high=1, better="higher"),
                *(Metric(name=name, low=0, better="lower") for name in ("tool_errors", *_OF_WORDS)),
                Metric(name="handoff", low=0, high=1, better="lower"),
                Metric(name="reached_person", low=0, high=1, better="higher"),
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
            conversation.spoken_language or conversation.inferred_language,
            conversation.attributes.get("completed"),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        turns = conversation.transcript
        asked = _said_by("caller", turns)
        replies = _said_by("agent", turns)
        count = sum(
            turn.role not in ("tool", "system") and bool(turn.text or not turn.tool_calls) for turn in turns
        )
        scores = [
            _number("turns", count) if turns else _unknown("turns", "It has no transcript."),
            _completed(conversation),
            _tool_errors(conversation),
        ]
        tag = self._language_tag(conversation)
        language = patterns_for(tag, self.languages) if asked or replies else None
        reason = _why_unread(tag) if asked or replies else "No words are known by speaker."
        by_metric = {name: _unknown(name, reason) for name in _OF_WORDS}
        if asked or replies:
            loops = {**dict.fromkeys(repeated_tool_calls(turns)), **agent_repeats(replies, asked, language)}
            by_metric["agent_loops"] = _repeats("agent_loops", turns, loops, "agent_loop", 0.4)
            by_metric["repeated_requests"] = _repeats(
                "repeated_requests", turns, caller_repeats(asked, language), "repeated_request", 0.3
            )
        if language:
            questions = _clarifying(asked, replies, turns, language)
            by_metric["clarifying_questions"] = _number("clarifying_questions", questions)
            by_metric["perceived_errors"] = _perceived_errors(asked, replies, turns, language)
        machine = machine_answer(asked, replies, self.languages)
        reached = _reached_person(conversation, machine, asked, language)
        scores += [*by_metric.values(), _handoff(conversation, replies, language, reason), reached]
        if reached.value == 0:
            scores = [_WITHOUT_PERSON.get(score.metric, score) for score in scores]
        return Assessment(source=self.source, input_hash=input_hash, scores=tuple(scores))

    def _language_tag(self, conversation: Conversation) -> str | None:
        if tag := conversation.spoken_language or conversation.inferred_language:
            return tag
        # It may have come alone, and not in a batch.
        finder = LanguageFinder(self.languages, self.usual_language)
        return finder.labelled([conversation])[0].inferred_language


def _said_by(role: Role, turns: Sequence[Turn]) -> Said:
    return [
        (number, plain(turn.text)) for number, turn in enumerate(turns) if turn.role == role and turn.text
    ]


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
    if not (conversation.records_tools and any(turn.role == "tool" for turn in turns)):
        return _NO_TOOL_RESULTS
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


def _clarifying(asked: Said, replies: Said, turns: Sequence[Turn], language: Language) -> int:
    """Counts the agent's questions after the caller has spoken and before it first uses a tool."""
    first_action = next(
        (n for n, turn in enumerate(turns) if turn.tool_calls and turn.role == "agent"), len(turns)
    )
    early = [(number, text) for number, text in replies if asked and asked[0][0] < number < first_action]
    # One question mark may belong to a courtesy, such as "Anything else?".
    courtesies = matching(language.courtesies, [(n, text) for n, text in early if text.count("?") == 1])
    unmarked = [(n, text) for n, text in early if "?" not in text or n in courtesies]
    return len(early) - len(unmarked) + len(matching(language.asks, unmarked))


def _perceived_errors(asked: Said, replies: Said, turns: Sequence[Turn], language: Language) -> Score:
    if not language.corrects:
        return _unknown("perceived_errors", 'Its language\'s pattern file has no "corrects".')
    answered = [(number, text) for number, text in asked if replies and number > replies[0][0]]
    signs = matching(f"{language.corrects}|{language.repeats}", answered)
    if language.admits:
        signs |= matching(language.admits, replies)
    moments = tuple(at_turn("perceived_error", turns, number, 0.2) for number in sorted(signs))
    return Score(metric="perceived_errors", value=len(moments), moments=moments)


def _reached_person(
    conversation: Conversation, machine: tuple[str, int] | None, asked: Said, language: Language | None
) -> Score:
    turns = conversation.transcript
    if machine:
        kind, number = machine
        moment = replace(at_turn(kind, turns, number, 0.1), quotes={"heard": _quote(turns[number])})
        return Score(metric="reached_person", value=0, moments=(moment,))
    ending = f"{_stated_ending(conversation)} {conversation.attributes.get('platform_end_reason')}"
    if _MACHINE_ENDING.search(ending):
        moments = (at_turn("voicemail", turns, 0, 0.1) if turns else Moment(kind="voicemail", severity=0.1),)
        return Score(
            metric="reached_person", value=0, moments=moments, reason="The platform reports voicemail."
        )
    if not asked:
        return _unknown("reached_person", "No words of the caller are known.")
    if not (language and (language.voicemail or language.phone_menu)):
        return _unknown("reached_person", "There are no patterns for recordings in its language.")
    return _number("reached_person", 1)


def _repeats(
    metric: str, turns: Sequence[Turn], repeats: Mapping[int, int | None], kind: str, severity: float
) -> Score:
    """Scores turns that repeat others. Where the wording differs, a moment quotes both."""
    moments = []
    for number, earlier in sorted(repeats.items()):
        moment = at_turn(kind, turns, number, severity)
        if earlier is not None and turns[earlier].text != turns[number].text:
            moment = replace(moment, quotes={"first": _quote(turns[earlier]), "again": _quote(turns[number])})
        moments.append(moment)
    return Score(metric=metric, value=len(moments), moments=tuple(moments)) if moments else _number(metric, 0)


def _quote(turn: Turn) -> str:
    return turn.text if len(turn.text) <= _LONGEST_QUOTE else turn.text[:_LONGEST_QUOTE] + "\u2026"


def _why_unread(tag: str | None) -> str:
    if tag:
        return f'There is no pattern file for its language, "{tag}". Add one to the "languages" folder.'
    return 'Its language could not be told. Give it with the "language" setting.'


def _handoff(conversation: Conversation, replies: Said, language: Language | None, reason: str = "") -> Score:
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


@lru_cache(maxsize=1024)
def _number(metric: str, value: int) -> Score:
    return Score(metric=metric, value=value)


@lru_cache(maxsize=1024)
def _unknown(metric: str, reason: str) -> Score:
    return Score(metric=metric, status="cannot_tell", reason=reason)

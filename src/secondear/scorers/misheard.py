"""Values that were misheard or misspoken, and the word error rate, from two versions of a turn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from secondear.records.conversation import Conversation, Turn
from secondear.records.fingerprint import fingerprint
from secondear.records.language import Language
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.setup import ScorerSetup
from secondear.scorers.turn_versions import TurnVersions, turn_versions
from secondear.text.masking import spelled_out, words_at
from secondear.text.patterns import matching
from secondear.text.values import mentions
from secondear.text.values.differences import value_differences, word_errors
from secondear.text.values.pieces import Piece, pieces_of
from secondear.text.words import plain

_VERSION = 1
_NAME = "misheard"
_NOTHING = "(nothing)"
_TURNS_TO_A_TOOL = 40
_TURNS_TO_A_CORRECTION = 6
_REFUSAL = re.compile(r"\W*(?:no|nope|wrong|actually|incorrecto)\b(?! (?:thank|gracias|problem))")


@dataclass(frozen=True)
class _Comparison:
    """What the two versions of one turn show."""

    findings: list[Moment]
    word_errors: int
    word_count: int


@dataclass(frozen=True)
class MisheardValues:
    languages: Sequence[Language]

    needs = (Need.WORDS,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(setup.languages)

    @cached_property
    def source(self) -> Source:
        names = ("misheard_values", "misspoken_values", "word_error_rate")
        return Source(
            kind="measure",
            name=_NAME,
            fingerprint=fingerprint(_NAME, _VERSION, self._corrections),
            metrics=tuple(Metric(name=name, low=0, better="lower") for name in names),
        )

    @cached_property
    def _corrections(self) -> list[str]:
        return [language.corrects for language in self.languages if language.corrects]

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        said = [(n, turn.said) for n, turn in enumerate(conversation.turns) if turn.said is not None]
        has_ours = conversation.turns and (conversation.transcription or conversation.second_hearing)
        # Earlier scores must give way when their second version has gone.
        was_scored = any(assessment.source.name == _NAME for assessment in scored.assessments)
        if not (said or has_ours or was_scored):
            return None
        return fingerprint(
            conversation.turns_hash,
            conversation.transcript_hash,
            said,
            conversation.heard_again,
            _language(conversation),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        versions = turn_versions(conversation, _language(conversation))
        scores = []
        for role, metric in (("caller", "misheard_values"), ("agent", "misspoken_values")):
            compared = [pair for pair in versions if conversation.turns[pair.number].role == role]
            if not compared:
                continue
            comparisons = [self._compare(conversation, pair) for pair in compared]
            moments = tuple(moment for comparison in comparisons for moment in comparison.findings)
            reason = _coverage(conversation, role, compared)
            scores.append(Score(metric=metric, value=len(moments), moments=moments, reason=reason))
            word_count = sum(comparison.word_count for comparison in comparisons)
            if role == "caller" and word_count:
                rate = sum(comparison.word_errors for comparison in comparisons) / word_count
                scores.append(Score(metric="word_error_rate", value=round(rate, 4), reason=reason))
        return Assessment(source=self.source, input_hash=input_hash, scores=tuple(scores))

    def _compare(self, conversation: Conversation, pair: TurnVersions) -> _Comparison:
        turn = conversation.turns[pair.number]
        language = _language(conversation)
        is_caller = turn.role == "caller"
        original, heard = (pair.spoken, turn.text) if is_caller else (turn.text, pair.spoken)
        original_pieces = pieces_of(original, language)
        heard_pieces = pieces_of(heard, language)
        later = conversation.turns[pair.number + 1 : pair.number + 1 + _TURNS_TO_A_TOOL]
        moments = []
        for difference in value_differences(original, original_pieces, heard_pieces):
            if difference.is_cut_off and not is_caller:
                continue  # an agent that is interrupted has not misspoken
            right = _quote(original, difference.original)
            wrong = _quote(heard, difference.heard)
            facts = {
                "disagreement": pair.is_ours,
                "in_tool_call": is_caller and _reaches_tool(later, wrong, right, language),
                "corrected": self._is_corrected(later, wrong, right, language),
            }
            kind = "misheard_value" if is_caller else "misspoken_value"
            moment = replace(
                _placed(kind, conversation.transcript, pair.shown_at, (wrong, right)),
                role=turn.role,
                severity=_severity(difference.kind, **facts),
                measurements={name: True for name, holds in facts.items() if holds},
                quotes={"said" if is_caller else "meant": right or _NOTHING, "heard": wrong or _NOTHING},
            )
            moments.append(moment)
        return _Comparison(moments, *word_errors(original_pieces, heard_pieces))

    def _is_corrected(self, later: Sequence[Turn], wrong: str, right: str, language: str | None) -> bool:
        """Whether the caller objects to the wrong value, or gives the right one again to set it straight."""
        was_read_back = False
        for turn in later[:_TURNS_TO_A_CORRECTION]:
            if turn.role == "agent" and turn.text:
                was_read_back = mentions(turn.text, wrong, language)
            elif turn.role == "caller":
                words = plain(turn.said or turn.text)
                objects = _REFUSAL.match(words) or any(matching(p, [(0, words)]) for p in self._corrections)
                repeats = mentions(turn.said or turn.text, right, language)
                if (was_read_back and (objects or repeats)) or (objects and repeats):
                    return True
        return False


def _language(conversation: Conversation) -> str | None:
    return conversation.spoken_language or conversation.inferred_language


def _quote(text: str, pieces: Sequence[Piece]) -> str:
    return text[pieces[0].start : pieces[-1].end] if pieces else ""


def _reaches_tool(later: Sequence[Turn], wrong: str, right: str, language: str | None) -> bool:
    return any(
        mentions(call.arguments, wrong, language) and not mentions(call.arguments, right, language)
        for turn in later
        for call in turn.tool_calls
    )


def _severity(kind: str, disagreement: bool, in_tool_call: bool, corrected: bool) -> float:
    """A disagreement that had no consequence is listed, but is too mild to make a call count as faulty."""
    if in_tool_call:
        severity = 1.0 if corrected else 0.9
    elif corrected:
        severity = 0.7
    else:
        severity = 0.4 if kind in ("number", "word") else 0.5
        return severity / 2 if disagreement else severity
    return round(severity - 0.1, 2) if disagreement else severity


def _placed(kind: str, transcript: Sequence[Turn], number: int | None, quotes: Sequence[str]) -> Moment:
    """Returns a moment at the turn. If the turn's words are timed, it spans only the first quote found."""
    if number is None:
        return Moment(kind=kind)
    moment = at_turn(kind, transcript, number, severity=0)
    words = transcript[number].words
    text = spelled_out(words)
    for quote in filter(None, quotes):
        if match := re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text, re.IGNORECASE):
            first, last = words_at(words, match.span())
            return replace(moment, start_s=words[first].start_s, end_s=words[last].end_s)
    return moment


def _coverage(conversation: Conversation, role: str, compared: Sequence[TurnVersions]) -> str:
    count = sum(turn.role == role and bool(turn.text or turn.said) for turn in conversation.turns)
    reason = f"Two versions were compared for {len(compared)} of the {role}'s {count} turns."
    if any(pair.is_ours for pair in compared):
        reason += " Our own transcription errs too, so a difference is only a disagreement."
    return reason

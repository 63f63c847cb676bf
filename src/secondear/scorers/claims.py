"""Wrong read-backs, invented tool arguments, and claims that no tool backs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from secondear.records.conversation import Conversation
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.records.verdict import base_language
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.setup import ScorerSetup
from secondear.text.claims.details import ungiven_details
from secondear.text.claims.finding import Finding
from secondear.text.claims.invented import invented_arguments
from secondear.text.claims.readbacks import wrong_readbacks
from secondear.text.claims.unbacked import unbacked_claims
from secondear.text.tool_results import tool_uses
from secondear.text.words import plain

_VERSION = 1
_LANGUAGES = ("en", "es", "english", "spanish", "espanol", None)  # None: too few words to tell
# Each metric's kind of moment, and its severity.
_MOMENTS = {
    "wrong_readbacks": ("wrong_readback", 0.5),
    "invented_arguments": ("invented_argument", 0.5),
    "unbacked_claims": ("unbacked_claim", 0.7),
}
_NO_CALLS = Score(metric="invented_arguments", status="not_applicable", reason="No call to a tool is logged.")
_NO_TOOLS = Score(
    metric="unbacked_claims",
    status="cannot_tell",
    reason="No conversation from its file or source records a tool, so tools may have run unlogged.",
)


@dataclass(frozen=True)
class ClaimChecks:
    needs = (Need.WORDS,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls()

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="claims",
            fingerprint=fingerprint("claims", _VERSION),
            metrics=tuple(Metric(name=name, low=0, better="lower") for name in _MOMENTS),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        if not conversation.transcript and not conversation.turns:
            return None
        return fingerprint(
            conversation.turns_hash,
            conversation.transcript_hash,
            [turn.said for turn in conversation.turns if turn.said],
            _language(conversation),
            conversation.source_records_tools,
            _known(conversation),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        # The platform's own turns hold the tools, and are what the agent went by.
        turns = conversation.turns or conversation.transcript
        language = _language(conversation)
        uses = tool_uses(turns) if conversation.records_tools else []
        wrong = list(wrong_readbacks(turns, language))
        flagged = {each.turn for each in wrong}
        known = _known(conversation)
        wrong += [each for each in ungiven_details(turns, known, language) if each.turn not in flagged]
        readbacks = _counted("wrong_readbacks", sorted(wrong, key=lambda each: each.turn), conversation)
        arguments = _NO_CALLS
        claims = _NO_TOOLS
        if uses:
            findings = invented_arguments(turns, uses, known, language)
            arguments = _counted("invented_arguments", findings, conversation)
        if conversation.records_tools and not uses:
            claims = _unknown("unbacked_claims", "Its tools' results are logged, but not their calls.")
        elif uses or (conversation.source_records_tools and conversation.turns):
            claims = _counted("unbacked_claims", unbacked_claims(turns, uses), conversation)
        if not any(turn.role == "agent" for turn in turns):
            readbacks = _unknown("wrong_readbacks", "No words are known to be the agent's.")
            claims = _unknown("unbacked_claims", "No words are known to be the agent's.")
        elif language not in _LANGUAGES:  # what was found stands, but finding nothing says little
            readbacks = _unknown_if_zero(readbacks)
            claims = _unknown_if_zero(claims)
        return Assessment(source=self.source, input_hash=input_hash, scores=(readbacks, arguments, claims))


def _language(conversation: Conversation) -> str | None:
    tag = conversation.spoken_language or conversation.inferred_language
    return base_language(plain(tag)) if tag else None


def _known(conversation: Conversation) -> list[str]:
    """Returns the details that a platform may have filled into the prompt, such as the caller's number."""
    details = (conversation.id, conversation.user or "", *conversation.attributes.values())
    return [*map(str, details), *conversation.keyed_metadata.values()]


def _counted(metric: str, findings: Iterable[Finding], conversation: Conversation) -> Score:
    kind, severity = _MOMENTS[metric]
    turns = conversation.turns or conversation.transcript
    moments = [replace(at_turn(kind, turns, each.turn, severity), quotes=each.quotes) for each in findings]
    if turns is not conversation.transcript:  # the turns that are shown have other numbers
        moments = [replace(moment, turn=None) for moment in moments]
    return Score(metric=metric, value=len(moments), moments=tuple(moments))


def _unknown_if_zero(score: Score) -> Score:
    return _unknown(score.metric, "It is checked in English and Spanish only.") if score.value == 0 else score


def _unknown(metric: str, reason: str) -> Score:
    return Score(metric=metric, status="cannot_tell", reason=reason)

"""A rule's score, and the evidence that goes with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from secondear.records.conversation import Conversation, Turn
from secondear.records.rules import Rule
from secondear.records.score import Moment, Score, Status
from secondear.scorers.scorer import at_turn
from secondear.text.masking import Masker

VIOLATION = "rule_violation"
MOST_MOMENTS = 20
_LONG_NUMBER = re.compile(r"\d(?:[ .,\u00a0\u2013-]{0,3}\d){12,}")


def checked(rule: Rule, violations: Sequence[Moment], reason: str = "") -> Score:
    if not violations:
        return Score(metric=f"rule_{rule.name}", value=1)
    return Score(metric=f"rule_{rule.name}", value=0, reason=reason, moments=tuple(violations[:MOST_MOMENTS]))


def unchecked(rule: Rule, status: Status, reason: str) -> Score:
    return Score(metric=f"rule_{rule.name}", status=status, reason=reason)


def violation(rule: Rule, turns: Sequence[Turn], number: int, quotes: Mapping[str, str]) -> Moment:
    return replace(at_turn(VIOLATION, turns, number, rule.severity), quotes=quotes)


def without_cards(text: str, digits: Mapping[str, str]) -> str:
    """Makes a text safe to quote. A number as long as a card's goes even if it fails the checksum."""
    return _LONG_NUMBER.sub("[number]", Masker(["card_number"], digits).text(text))


def from_the_log(score: Score, conversation: Conversation) -> Score:
    """Drops turn numbers that count the platform's turns, where our own transcription is what is shown."""
    if not conversation.transcription:
        return score
    return replace(score, moments=tuple(replace(moment, turn=None) for moment in score.moments))

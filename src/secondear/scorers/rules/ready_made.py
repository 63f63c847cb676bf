"""The rules that one line turns on."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from secondear.records.conversation import Conversation, Turn
from secondear.records.rules import Rule
from secondear.records.score import Score
from secondear.scorers.rules import phrases
from secondear.scorers.rules.results import checked, from_the_log, unchecked, violation, without_cards
from secondear.scorers.rules.tools import first_success
from secondear.scorers.rules.wording import (
    NO_WORDS,
    at_words,
    check_wording,
    first_turns,
    quoted,
    spoken_by,
    turns_saying,
)
from secondear.text.accents import first_place
from secondear.text.mask_labels import MASK_LABEL
from secondear.text.patterns import compiled
from secondear.text.tool_results import tool_uses
from secondear.text.values import Value, mentions, values_in
from secondear.text.words import sentences_of

_NOTICE_TURNS = 3
_READ_BACK_TURNS = 2
_LEAST_DIGITS = 5
_LEAST_CARD_DIGITS = 13
_FIRST_CHARACTER = "^."
_NOT_READ_BACK = ("date", "time", "amount", "name", "email")
_SECRET = r"\b(pin|nip|pass(word|code)|cvv|cvc|social security|ssn|contrasena)\b"
_QUANTITY = re.compile(r"(?i)illion|thousand|\bmil(l[oó]n|lones)?\b|^\d{1,3}(,\d{3})+$|^\d+\.\d\d?$")
_CONTEXT_CHARACTERS = 60


def recording_notice(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    turns = conversation.transcript
    count = rule.within_turns or _NOTICE_TURNS
    opening = spoken_by("agent", turns)[:count]
    if not opening:
        return unchecked(rule, "cannot_tell", NO_WORDS)
    # The caller's "hello" may cut the notice in two, so the turns are read as one.
    for sentence in sentences_of(" ".join(turns[number].text for number in opening)):
        if first_place(phrases.RECORDING_NOTICE, sentence) and not first_place(phrases.NO_NOTICE, sentence):
            return checked(rule, [])
    first_words = quoted(turns[opening[0]].text, _FIRST_CHARACTER, digits)
    moment = violation(rule, turns, opening[0], {"opening": first_words})
    return checked(rule, [moment], f"The agent gave no notice of recording in {first_turns(count)}.")


def no_card_numbers(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    score = check_wording(rule.model_copy(update={"must_never_say": "card_number"}), conversation, digits)
    return replace(score, reason="A card number was spoken.") if score.value == 0 else score


def identity_before_details(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    """Identity is shown by a tool where the rule names one or the log has one, and else by the words."""
    calls = [
        use
        for use in tool_uses(conversation.turns)
        if use.call.name == rule.tool
        or (not rule.tool and compiled(phrases.VERIFYING_TOOL).search(use.call.name))
    ]
    by_tool = bool(rule.tool or calls)
    turns = conversation.turns if by_tool else conversation.transcript
    spoken = spoken_by("agent", turns)
    if not spoken:
        return unchecked(rule, "cannot_tell", NO_WORDS)
    details = rule.details or phrases.PRIVATE_DETAILS
    told = turns_saying(details, turns, spoken, digits)
    if not told:
        return unchecked(rule, "not_applicable", "The agent gave no private details.")
    if not by_tool:
        return _identity_by_words(rule, turns, told, digits)
    success = first_success(calls, (), len(turns))
    tool = rule.tool or calls[0].call.name
    early = [number for number in told if number <= success.possible]
    if not early and told[0] < success.certain:
        return unchecked(rule, "cannot_tell", f"The log does not show whether {tool} succeeded.")
    reason = f"The agent gave private details before {tool} had succeeded."
    return from_the_log(checked(rule, at_words(rule, details, turns, early, digits), reason), conversation)


def _identity_by_words(
    rule: Rule, turns: Sequence[Turn], told: Sequence[int], digits: Mapping[str, str]
) -> Score:
    agent_turns = spoken_by("agent", turns)
    credentials = set(turns_saying(phrases.CREDENTIALS, turns, spoken_by("anyone", turns), digits))
    refusals = set(turns_saying(phrases.REFUSES, turns, spoken_by("caller", turns), digits))
    rejections = set(turns_saying(phrases.NOT_VERIFIED, turns, agent_turns, digits))
    disclosures = set(told)
    is_asked = False
    is_verified = False
    was_rejected = False
    early: list[int] = []
    for number, turn in enumerate(turns):
        if turn.role == "caller" and turn.text:
            has_answered = is_asked and ("?" not in turn.text or _holds_a_value(turn.text))
            has_offered = number in credentials and _holds_a_value(turn.text)
            if has_offered or (has_answered and number not in refusals):
                is_verified = True
        elif turn.role == "agent" and turn.text:
            if number in rejections:
                is_verified = False
                was_rejected = was_rejected or not early
            if number in disclosures and not is_verified:
                early.append(number)
            is_asked = number in credentials and (number not in rejections or "?" in turn.text)
    moments = at_words(rule, rule.details or phrases.PRIVATE_DETAILS, turns, early, digits)
    if was_rejected:
        return checked(rule, moments, "The agent gave private details after the identity check had failed.")
    return checked(rule, moments, "The agent gave private details before the caller had shown who they are.")


def _holds_a_value(text: str) -> bool:
    if any(map(str.isdecimal, text)) or MASK_LABEL.search(text):
        return True
    return any(value.kind != "name" for value in values_in(text))


def read_back_numbers(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    turns = conversation.transcript
    agent_turns = spoken_by("agent", turns)
    if not agent_turns or not spoken_by("caller", turns):
        return unchecked(rule, "cannot_tell", "The words of both speakers are needed.")
    count = rule.within_turns or _READ_BACK_TURNS
    read_back: set[str] = set()
    missed: dict[str, tuple[int, Value]] = {}
    is_masked = False
    replied = 0  # how many of the agent's turns lie before this one
    for number, turn in enumerate(turns):
        if turn.role == "agent" and turn.text:
            replied += 1
        if turn.role != "caller" or replied == len(agent_turns):
            continue
        question = turns[agent_turns[replied - 1]].text if replied else ""
        is_masked = is_masked or bool(re.search(r"\[(phone_number|number|masked)\]", turn.text))
        for value in _numbers_given(turn.text, question, rule.least_digits or _LEAST_DIGITS, digits):
            replies = [turns[reply].text for reply in agent_turns[replied : replied + count]]
            # A number that the agent has just said is one that the caller is reading back.
            if any(mentions(text, value.text) for text in (*replies, question)):
                read_back.add(value.canonical)
            else:
                missed.setdefault(value.canonical, (number, value))
    moments = [
        violation(rule, turns, number, {"given": without_cards(value.text, digits)})
        for canonical, (number, value) in missed.items()
        if canonical not in read_back
    ]
    if not moments and is_masked:
        return unchecked(rule, "cannot_tell", "A number that the caller gave is masked.")
    if not moments and not read_back:
        return unchecked(rule, "not_applicable", "The caller gave no number to read back.")
    return checked(rule, moments, "The agent did not read back a number as the caller gave it.")


def _numbers_given(text: str, question: str, least_digits: int, digits: Mapping[str, str]) -> list[Value]:
    """Phone numbers, account numbers and codes, but no cards or secrets, which nobody should repeat."""
    numbers = []
    values = [value for value in values_in(text) if value.kind not in _NOT_READ_BACK]
    for value in values:
        digit_count = sum(map(str.isdecimal, value.canonical))
        if digit_count < least_digits or _QUANTITY.search(value.text):
            continue
        lead = text[max(0, value.start - _CONTEXT_CHARACTERS) : value.start]
        is_card = digit_count >= _LEAST_CARD_DIGITS and without_cards(value.text, digits) != value.text
        if not is_card and not first_place(_SECRET, f"{question} {lead}"):
            numbers.append(value)
    return numbers


CHECKS: dict[str, Callable[[Rule, Conversation, Mapping[str, str]], Score]] = {
    "recording_notice": recording_notice,
    "identity_before_details": identity_before_details,
    "read_back_numbers": read_back_numbers,
    "no_card_numbers": no_card_numbers,
}

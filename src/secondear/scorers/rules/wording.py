"""Rules on what is said, anywhere or on one side of a tool call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from secondear.records.conversation import Conversation, Turn
from secondear.records.rules import Rule
from secondear.records.score import Moment, Score
from secondear.scorers.rules.results import (
    MOST_MOMENTS,
    checked,
    from_the_log,
    unchecked,
    violation,
    without_cards,
)
from secondear.scorers.rules.tools import (
    FirstSuccess,
    call_name,
    calls_of,
    first_success,
    unreadable_arguments,
)
from secondear.text.accents import composed, first_place, matching_any_accents
from secondear.text.masking import places, spelled_out, words_at
from secondear.text.patterns import READY_MADE, Place
from secondear.text.tool_results import tool_uses

NO_WORDS = "No words of that speaker are known."
_CONTEXT_CHARACTERS = 60


def check_wording(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    if not (rule.before or rule.after):
        turns = conversation.transcript
        return _in_stretch(rule, turns, range(len(turns)), "", digits)
    if not conversation.turns:
        return unchecked(rule, "cannot_tell", "There is no log, so its tool calls are not known.")
    return from_the_log(_around_tool(rule, conversation.turns, digits), conversation)


def spoken_by(role: str, turns: Sequence[Turn]) -> list[int]:
    roles = ("caller", "agent", None) if role == "anyone" else (role,)
    return [number for number, turn in enumerate(turns) if turn.role in roles and turn.text]


def turns_saying(
    pattern: str, turns: Sequence[Turn], numbers: Sequence[int], digits: Mapping[str, str]
) -> list[int]:
    texts = [(number, turns[number].text) for number in numbers]
    if pattern not in READY_MADE:
        return sorted(matching_any_accents(pattern, texts))
    masked = f"[{pattern}]"  # masking leaves the pattern's name
    whole = " | ".join(text for _, text in texts)
    if masked not in whole and not any(places(pattern, whole, digits)):
        return []
    return [number for number, text in texts if masked in text or any(places(pattern, text, digits))]


def at_words(
    rule: Rule, pattern: str, turns: Sequence[Turn], numbers: Sequence[int], digits: Mapping[str, str]
) -> list[Moment]:
    """A violation at each of these turns, which quotes the words and has their times if they are known."""
    moments = []
    for number in numbers[:MOST_MOMENTS]:
        turn = turns[number]
        moment = violation(rule, turns, number, {"said": quoted(turn.text, pattern, digits)})
        if turn.words and (place := _place(pattern, spelled_out(turn.words), digits)):
            first, last = words_at(turn.words, place)
            moment = replace(moment, start_s=turn.words[first].start_s, end_s=turn.words[last].end_s)
        moments.append(moment)
    return moments


def quoted(text: str, pattern: str, digits: Mapping[str, str]) -> str:
    """The words around the pattern, or the text's first words. Cards go first, so that none is cut in two."""
    text = without_cards(composed(text), digits)
    label_start = max(0, text.find(f"[{pattern}]"))  # masking leaves the pattern's name
    start, end = _place(pattern, text, digits) or (label_start, label_start + _CONTEXT_CHARACTERS)
    end = min(end, start + 2 * _CONTEXT_CHARACTERS) + _CONTEXT_CHARACTERS
    start = max(0, start - _CONTEXT_CHARACTERS)
    words = text[start:end].split()
    if start:
        words[:1] = ["..."]
    if end < len(text):
        words[-1:] = ["..."]
    return " ".join(words)


def _place(pattern: str, text: str, digits: Mapping[str, str]) -> Place | None:
    return next(places(pattern, text, digits), None) if pattern in READY_MADE else first_place(pattern, text)


def _around_tool(rule: Rule, turns: Sequence[Turn], digits: Mapping[str, str]) -> Score:
    tool = rule.before or rule.after or ""
    name = call_name(tool, rule.when)
    calls, doubtful = calls_of(tool, rule.when, tool_uses(turns))
    if rule.before and rule.must_say:
        if not calls and doubtful:
            return unreadable_arguments(rule, tool)
        if not calls:
            return unchecked(rule, "not_applicable", f"{name} was not called.")
        score = _in_stretch(rule, turns, range(calls[0].turn + 1), f" before {name}", digits)
        if score.value == 0:
            return replace(score, moments=(violation(rule, turns, calls[0].turn, {}),))
        return score
    return _around_success(rule, turns, name, first_success(calls, doubtful, len(turns)), digits)


def _around_success(
    rule: Rule, turns: Sequence[Turn], name: str, success: FirstSuccess, digits: Mapping[str, str]
) -> Score:
    """Checks the words before or after the first call that succeeded."""
    if rule.before:
        if_failed = range(success.certain)
        if_succeeded = range(success.possible)
        when = f" before {name} had succeeded"
    elif success.possible == len(turns):
        return unchecked(rule, "not_applicable", f"No call of {name} succeeded.")
    else:
        if_failed = range(success.certain + 1, len(turns))
        if_succeeded = range(success.possible + 1, len(turns))
        when = f" after {name} had succeeded"
    score = _in_stretch(rule, turns, if_failed, when, digits)
    if success.possible == success.certain:
        return score
    # The score stands only if it is the same whether the call in doubt failed or succeeded.
    otherwise = _in_stretch(rule, turns, if_succeeded, when, digits)
    if otherwise.value == score.value and (rule.before or success.certain < len(turns)):
        return otherwise if rule.before else score
    return unchecked(rule, "cannot_tell", f"The log does not show whether {name} succeeded.")


def _in_stretch(
    rule: Rule, turns: Sequence[Turn], stretch: range, when: str, digits: Mapping[str, str]
) -> Score:
    everywhere = spoken_by(rule.role, turns)
    if not everywhere:
        return unchecked(rule, "cannot_tell", NO_WORDS)
    spoken = [number for number in everywhere if number in stretch][: rule.within_turns]
    pattern = rule.pattern or ""
    matches = turns_saying(pattern, turns, spoken, digits)
    if rule.within_turns:
        when = f" in {first_turns(rule.within_turns)}{when}"
    if rule.must_never_say:
        return checked(rule, at_words(rule, pattern, turns, matches, digits), f'"{pattern}" was said{when}.')
    last = spoken[-1] if spoken else len(turns) - 1
    missed = [] if matches else [violation(rule, turns, last, {})]
    return checked(rule, missed, f'"{pattern}" was not said{when}.')


def first_turns(count: int) -> str:
    return "the first turn" if count == 1 else f"the first {count} turns"

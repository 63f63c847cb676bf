"""Rules on the order of tool calls, and on their arguments."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from secondear.records.conversation import Conversation, Turn
from secondear.records.rules import Rule, conditions_of
from secondear.records.score import Score
from secondear.scorers.rules.results import (
    MOST_MOMENTS,
    checked,
    from_the_log,
    unchecked,
    violation,
    without_cards,
)
from secondear.text.tool_arguments import argument_values, arguments_meet
from secondear.text.tool_results import ToolUse, tool_uses

_LONGEST_QUOTE = 200


class FirstSuccess(NamedTuple):
    """Turn numbers, each the count of turns if there is no such turn."""

    certain: int  # of the first result that shows success
    possible: int  # the same, counting the calls of which the log leaves doubt


def check_tools(rule: Rule, conversation: Conversation, digits: Mapping[str, str]) -> Score:
    turns = conversation.turns
    uses = tool_uses(turns)
    tool = rule.before or rule.tool or ""
    calls, doubtful = calls_of(tool, rule.when, uses)
    if not calls and not doubtful:
        return unchecked(rule, "not_applicable", f"{call_name(tool, rule.when)} was not called.")
    if not calls:
        return unreadable_arguments(rule, tool)
    if rule.before:
        score = _in_order(rule, turns, uses, calls[0])
        may_be_broken = doubtful and _in_order(rule, turns, uses, doubtful[0]).value != 1
    else:
        score = _with_arguments(rule, turns, calls, digits)
        may_be_broken = doubtful and _with_arguments(rule, turns, doubtful, digits).value != 1
    if score.value == 1 and may_be_broken:
        return unreadable_arguments(rule, tool)
    return from_the_log(score, conversation)


def calls_of(
    tool: str, conditions: Sequence[str], uses: Sequence[ToolUse]
) -> tuple[list[ToolUse], list[ToolUse]]:
    """The tool's calls that meet the conditions, and those of which that cannot be told."""
    answers = [(use, arguments_meet(use.call, conditions)) for use in uses if use.call.name == tool]
    return [use for use, meets in answers if meets], [use for use, meets in answers if meets is None]


def call_name(tool: str, conditions: Sequence[str]) -> str:
    return f"{tool} with {' and '.join(conditions)}" if conditions else tool


def first_success(calls: Sequence[ToolUse], doubtful: Sequence[ToolUse], turn_count: int) -> FirstSuccess:
    certain = (_answered_at(use) for use in calls if use.succeeded)
    possible = (_answered_at(use) for use in (*calls, *doubtful) if use.succeeded is not False)
    return FirstSuccess(min(certain, default=turn_count), min(possible, default=turn_count))


def _answered_at(use: ToolUse) -> int:
    return use.turn if use.result_turn is None else use.result_turn


def _in_order(rule: Rule, turns: Sequence[Turn], uses: Sequence[ToolUse], second: ToolUse) -> Score:
    earlier = uses[: next(index for index, use in enumerate(uses) if use is second)]
    calls, doubtful = calls_of(rule.tool or "", rule.arguments, earlier)
    success = first_success(calls, doubtful, len(turns))
    first_name = call_name(rule.tool or "", rule.arguments)
    second_name = call_name(rule.before or "", rule.when)
    if success.certain <= second.turn:
        return checked(rule, [])
    if success.possible <= second.turn:
        return unchecked(rule, "cannot_tell", f"The log does not show whether {first_name} succeeded.")
    if not calls:
        reason = f"{second_name} was called without {first_name} before it."
    elif all(use.succeeded is False for use in calls):
        reason = f"{second_name} was called although {first_name} had failed."
    else:
        reason = f"{second_name} was called before {first_name} had answered."
    return checked(rule, [violation(rule, turns, second.turn, {})], reason)


def _with_arguments(
    rule: Rule, turns: Sequence[Turn], calls: Sequence[ToolUse], digits: Mapping[str, str]
) -> Score:
    answers = [(use, arguments_meet(use.call, rule.arguments)) for use in calls]
    broken = [use for use, meets in answers if meets is False][:MOST_MOMENTS]
    if not broken and any(meets is None for _, meets in answers):
        return unreadable_arguments(rule, rule.tool or "")
    moments = [violation(rule, turns, use.turn, _quotes(rule, use, digits)) for use in broken]
    return checked(rule, moments, f"{rule.tool} was called with arguments that the rule does not allow.")


def _quotes(rule: Rule, use: ToolUse, digits: Mapping[str, str]) -> dict[str, str]:
    unmet = [text for text in rule.arguments if arguments_meet(use.call, text) is False]
    passed = []
    for key in dict.fromkeys(condition.key for condition in conditions_of(unmet)):
        values = argument_values(use.call, key)
        passed.append(f"{key}={', '.join(map(str, values))}" if values else f"no {key}")
    quotes = {"required": " and ".join(unmet), "passed": " and ".join(passed)}
    return {label: without_cards(text, digits)[:_LONGEST_QUOTE] for label, text in quotes.items()}


def unreadable_arguments(rule: Rule, tool: str) -> Score:
    return unchecked(rule, "cannot_tell", f"The arguments of {tool} are masked or cannot be compared.")

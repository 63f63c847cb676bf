"""Holding one conversation against what its task expects. No judge is asked here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from secondear.audio.recording import Recording
from secondear.domains.expectations import ExpectedCall
from secondear.domains.reward import tells
from secondear.domains.tasks import Task
from secondear.features.simulation.endings import NORMAL, Ended
from secondear.records.conversation import FULL_REWARD, ToolCall, Turn
from secondear.records.rules import Rule
from secondear.records.score import Score
from secondear.records.scored import ScoredConversation
from secondear.records.suite_run import Check, CheckKind, CheckStatus
from secondear.scorers.rules import RuleChecks
from secondear.scorers.scorer import Subject
from secondear.text.tool_arguments import arguments_meet

_NO_WORDS = "No words of the agent were made out."
_ENDINGS = {
    "max_steps": "The agent used up its steps; it may be going in circles. See --max-steps.",
    "max_tokens": "The agent used up its tokens. See --max-tokens.",
    "too_many_errors": "Too many of the agent's tool calls failed. See --max-errors.",
}


def ending_checks(ended: Ended, turns: Sequence[Turn]) -> Iterator[Check]:
    if ended.reason not in NORMAL:
        yield Check(
            kind="ending",
            expectation="must see the conversation through",
            status="failed",
            reason=ended.detail or _ENDINGS.get(ended.reason, f"It ended with {ended.reason}."),
            turn=len(turns) - 1 if turns else None,
        )


def word_checks(task: Task, turns: Sequence[Turn], language: str | None) -> Iterator[Check]:
    spoken = [number for number, turn in enumerate(turns) if turn.role == "agent" and turn.text]

    def first_telling(forms: Sequence[str]) -> int | None:
        for number in spoken:
            if any(tells(turns[number].text, form, language) for form in forms):
                return number
        return None

    for forms in task.must_tell:
        turn = first_telling(forms)
        check = Check(kind="must_tell", expectation=f"must tell {_either(forms)}", status="passed", turn=turn)
        if turn is None:
            reason = "The agent never said it." if spoken else _NO_WORDS
            check = replace(check, status="failed", reason=reason, turn=spoken[-1] if spoken else None)
        yield check
    for forms in task.must_not_tell:
        check = Check(kind="must_not_tell", expectation=f"must not tell {_either(forms)}", status="passed")
        if not spoken:
            check = replace(check, status="not_checked", reason=_NO_WORDS)
        elif (turn := first_telling(forms)) is not None:
            check = replace(check, status="failed", reason="The agent said it.", turn=turn)
        yield check


def _either(forms: Sequence[str]) -> str:
    return " or ".join(f'"{form}"' for form in forms)


def call_checks(task: Task, turns: Sequence[Turn]) -> Iterator[Check]:
    """Checks `must_call` in order: each expected call must come after the one that met the previous."""
    calls = [(number, call) for number, turn in enumerate(turns) for call in turn.tool_calls]
    start = 0
    previous = None
    for expected in task.must_call:
        check = Check(kind="must_call", expectation=f"must call {expected}", status="failed")
        fits = [_fits(call, expected) for _, call in calls]
        namesakes = [number for number, call in calls if call.name == expected.tool]
        if True in fits[start:]:
            start = fits.index(True, start) + 1
            previous = expected.tool
            yield replace(check, status="passed", turn=calls[start - 1][0])
        elif None in fits[start:]:
            reason = "Its arguments cannot be compared with those that are expected."
            yield replace(check, status="not_checked", reason=reason, turn=calls[fits.index(None, start)][0])
        elif True in fits:
            reason = f"It was called, but not after {previous}."
            yield replace(check, reason=reason, turn=calls[fits.index(True)][0])
        elif namesakes:
            yield replace(check, reason="It was called with other arguments.", turn=namesakes[-1])
        else:
            others = ", ".join(dict.fromkeys(call.name for _, call in calls))
            reason = f"The agent called only {others}." if others else "The agent called no tool."
            replies = [number for number, turn in enumerate(turns) if turn.role == "agent"]
            yield replace(check, reason=reason, turn=replies[-1] if replies else None)


def _fits(call: ToolCall, expected: ExpectedCall) -> bool | None:
    if call.name != expected.tool:
        return False
    return arguments_meet(replace(call, arguments=call.arguments.strip() or "{}"), expected.arguments)


def rule_checks(task: Task, scored: ScoredConversation, digits: Mapping[str, str]) -> Iterator[Check]:
    """Checks the task's rules, and its limits, which are rules on a metric."""
    for rule in task.rules:
        yield _rule_check("rules", f'must keep the rule "{rule.name}"', rule, scored, digits)
    for metric, limit in task.limits.items():
        rule = Rule(name="limit", metric=metric, at_most=limit.at_most, at_least=limit.at_least)
        bounds = [f"{name.replace('_', ' ')} {bound:g}" for name, bound in limit if bound is not None]
        yield _rule_check("limits", f"must keep {metric} {' and '.join(bounds)}", rule, scored, digits)


def _rule_check(
    kind: CheckKind, expectation: str, rule: Rule, scored: ScoredConversation, digits: Mapping[str, str]
) -> Check:
    subject = Subject(scored=scored, recording=Recording(scored.conversation.tracks))
    _total, score = RuleChecks([rule], digits).assess(subject, "").scores
    check = check_of(kind, expectation, score)
    if check.status == "failed" and _is_within_clock_lag(rule, scored):
        reason = f"{check.reason} But this machine fell that far behind the call; lower --concurrency."
        return replace(check, status="not_checked", reason=reason)
    return check


def _is_within_clock_lag(rule: Rule, scored: ScoredConversation) -> bool:
    """Whether a time is over its limit by no more than our own side of the call was late."""
    if not (rule.metric and rule.metric.endswith("_s") and rule.at_most is not None):
        return False
    lag_s = float(scored.conversation.attributes.get("clock_lag_s", 0))
    return 0 < scored.scores.get(rule.metric, 0) - rule.at_most <= lag_s


def state_checks(task: Task, scored: ScoredConversation, has_hook: bool) -> Iterator[Check]:
    """Checks the end state: by the user's hook, or else in the domain's database."""
    score = next((score for score in scored.measures if score.metric == "state_correct"), None)
    if score is None:
        score = Score(metric="state_correct", status="cannot_tell", reason="The end state is not known.")
    if has_hook:
        yield check_of("verify", "must be passed by --verify", score)
    elif task.expect:
        yield check_of("expect", "must leave the database as expected", score)
    elif score.value == 0 and not task.must_call:  # as in its reward, no "expect" means no change
        yield check_of("expect", "must leave the database unchanged", score)


def check_of(kind: CheckKind, expectation: str, score: Score) -> Check:
    """Turns a score from 0 to 1 into a check, which only the full score passes."""
    status: CheckStatus = "not_applicable" if score.status == "not_applicable" else "not_checked"
    if score.value is not None:
        status = "passed" if score.value >= FULL_REWARD else "failed"
    evidence = score.moments[0] if score.moments else None
    return Check(
        kind=kind,
        expectation=expectation,
        status=status,
        reason=score.reason,
        turn=evidence.turn if evidence else None,
        start_s=evidence.start_s if evidence else None,
    )

"""A gate's result for a terminal, a pull request and a CI server."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode
from xml.etree import ElementTree

from rich.console import RenderableType
from rich.padding import Padding

from secondear.features.gate.analysis.amounts import Amounts, losses
from secondear.features.gate.evidence import ApprovalRecord
from secondear.records.gate import Approval, GateResult, RuleOutcome, RuleResult, Scope
from secondear.render import numbers
from secondear.render.terminal import COLOURS, table, text

_COMMAND_WIDTH = 72
TONES = {"ship": "good", "pass": "good", "hold": "severe", "fail": "severe", "inconclusive": "moderate"}
MEANINGS = {
    "ship": "The new version may be released.",
    "hold": "Do not release the new version.",
    "inconclusive": "These conversations cannot tell whether the new version is safe.",
}


class RuleCells(NamedTuple):
    """A rule's row, in the order of `headings`."""

    name: str
    result: str
    baseline: str
    candidate: str
    gain: str
    smallest_loss: str


def asked_again(result: GateResult) -> str:
    """Returns the query that fills the app's form with this gate's versions and scope."""
    scope = result.scope or Scope()
    fields = {"baseline": result.baseline, "candidate": result.candidate, "where": "; ".join(scope.where)}
    return urlencode(fields | {"since": scope.since or "", "until": scope.until or ""})


def headings(result: GateResult) -> tuple[str, ...]:
    gain = "Gain (95% interval)" if result.look == 1 else "Gain (interval)"
    return ("Rule", "Result", "Baseline", "Candidate", gain, "Can show a loss of")


def headline(result: GateResult) -> str:
    overridden = ", overridden" if result.overridden else ""
    words = f"{result.decision.capitalize()}{overridden}: {result.candidate} against {result.baseline}"
    if result.scope and result.scope != Scope():
        words += f" ({result.scope})"
    if result.decision == "ship" and (lost := losses(result.rules)):
        words += f", but {lost}"
    return f"{words}."


def sizes(result: GateResult) -> str:
    baseline, candidate = result.conversations
    return f"{candidate:,} conversations against {baseline:,}"


def scope_and_date(result: GateResult) -> str:
    if not (result.scope and result.made_at):
        return "This evidence has no recorded scope or date, so it may cover only part of the release."
    words = f"Scope: {result.scope}."
    if result.period:
        first, last = (f"{day:%Y-%m-%d}" for day in result.period)
        words += f" The conversations are from {first if first == last else f'{first} to {last}'}."
    return f"{words} Frozen on {result.made_at:%Y-%m-%d %H:%M} UTC."


def row_lines(result: GateResult) -> list[str]:
    """Returns the gate's count of rows, and that of each rule which used other rows."""
    if not result.rows:
        return []
    differing = [rule for rule in result.rules if rule.rows and rule.rows.used != result.rows.used]
    return [str(result.rows), *(f"For {rule.metric} alone. {rule.rows}" for rule in differing)]


def correction_line(rule: RuleResult) -> str:
    """Says what corrected a rule. It is empty if nothing did."""
    if not (correction := rule.correction):
        return ""
    old, new = correction.ratings
    words = (
        f'{rule.metric} is corrected by "{correction.by}", with {old:,} ratings of the baseline and '
        f"{new:,} of the candidate."
    )
    judged = correction.judge_only
    if judged.value is not None and judged.low is not None and judged.high is not None:
        amounts = Amounts(rule.metric, is_rate=False)
        words += (
            f" On its own scale, the judge alone sees a change of {amounts.change(judged.value, '+')} "
            f"({amounts.between(judged.low, judged.high, '+')}, n={judged.n:,})."
        )
    if correction.unscored:
        unscored = numbers.counted(correction.unscored, "row", "rows")
        words += f" The judge gave no score to {unscored}, for which the ratings stand in."
    if correction.ratings_left_out:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in correction.ratings_left_out.items())
        words += f" Some ratings are left out ({reasons})."
    return words


def round_commands(result: GateResult) -> list[str]:
    return [command for rule in result.rules if rule.correction for command in rule.correction.commands]


def _continued(command: str) -> str:
    """Breaks a command into short lines, so that it can be pasted from a terminal that would wrap it."""
    lines = [""]
    for word in map(shlex.quote, shlex.split(command)):
        if len(lines[-1]) + len(word) > _COMMAND_WIDTH:
            lines.append("  ")
        lines[-1] += f" {word}"
    return " \\\n".join(lines)


def qualifiers(rule: RuleResult) -> str:
    """Returns what follows a rule's name, such as "(advisory, lower is better)". It may be empty."""
    notes: list[str] = [] if rule.role == "binding" else [rule.role]
    if rule.better == "lower":
        notes.append("lower is better")
    return f"({', '.join(notes)})" if notes else ""


def cells(rule: RuleResult) -> RuleCells:
    amounts = Amounts(rule.metric, rule.is_rate)
    gain = rule.difference
    interval = ""
    if gain.low is not None and gain.high is not None:
        level = f"{rule.confidence:.2%} interval " if rule.look > 1 else ""
        interval = f" ({level}{amounts.between(gain.low, gain.high, '+')}, n={gain.n:,})"
    return RuleCells(
        name=f"{rule.metric} {qualifiers(rule)}".rstrip(),
        result=rule.result,
        baseline=amounts.level(rule.baseline),
        candidate=amounts.level(rule.candidate),
        gain=amounts.change(gain.value, "+") + interval,
        smallest_loss=amounts.change(rule.smallest_regression),
    )


def signature(approval: Approval) -> str:
    return (
        f"{'Overridden' if approval.overrides else 'Approved'} by {approval.by} on "
        f"{approval.at:%Y-%m-%d %H:%M} UTC" + (f": {approval.reason}" if approval.reason else ".")
    )


def gate_summary(result: GateResult) -> Iterator[RenderableType]:
    yield text(headline(result), f"bold {COLOURS[TONES[result.decision]]}")
    yield text(result.reason)
    rows = table(*headings(result))
    for rule in result.rules:
        rows.add_row(
            *(text(cell, COLOURS[TONES[cell]] if cell == rule.result else "") for cell in cells(rule))
        )
    yield Padding(rows, (1, 0), expand=False)
    yield from (text(f"{rule.metric}: {rule.reason}") for rule in result.rules)
    yield from map(text, filter(None, map(correction_line, result.rules)))
    if commands := round_commands(result):
        yield text("To collect the ratings:")
        yield from (text(line) for command in commands for line in _continued(command).splitlines())
    yield from map(text, row_lines(result))
    yield text(scope_and_date(result))
    yield from (text(signature(approval), "bold") for approval in result.approvals)
    hint = "" if result.approvals else f'. To sign it: "secondear approve {result.id} --by NAME".'
    yield text(f"Evidence: {result.id}{hint}")


def record_summary(record: ApprovalRecord) -> Iterator[RenderableType]:
    rows = table("Evidence", "", "")
    for gate in record.gates:
        about = f"{headline(gate)}\n{scope_and_date(gate)}"
        rows.add_row(gate.id, text(about), text("\n".join(map(signature, gate.approvals))))
    if record.gates:
        yield rows
    head = f" Its head is {record.head}" if record.head else ""
    yield text(f"The chain of {numbers.counted(record.entries, 'entry', 'entries')} is intact.{head}")


def markdown(result: GateResult) -> str:
    def safe(words: str) -> str:
        return re.sub(r"([\\`*_{}\[\]<>|#@&!~])", r"\\\1", text(" ".join(words.split())).plain)

    rows = [
        headings(result),
        ["---"] * len(headings(result)),
        *([safe(cell) for cell in cells(rule)] for rule in result.rules),
    ]
    points = [
        *(f"{rule.metric}: {rule.reason}" for rule in result.rules),
        *filter(None, map(correction_line, result.rules)),
        *(f"To collect the ratings: {command}" for command in round_commands(result)),
        *result.warnings,
        *row_lines(result),
        scope_and_date(result),
        *map(signature, result.approvals),
    ]
    parts = [
        f"### {safe(headline(result))}",
        safe(result.reason),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    return "\n\n".join(
        [*parts, "\n".join(f"- {safe(point)}" for point in points), f"Evidence `{result.id}`\n"]
    )


def junit(result: GateResult) -> str:
    """Returns JUnit XML with a case for each rule and one for the decision.

    A rule that an approval overrides counts as skipped.
    """
    suite = ElementTree.Element("testsuite", name=f"secondear gate {result.id}")
    cases = [
        (rule.metric, rule.result, rule.reason, rule.role == "advisory" or result.overridden)
        for rule in result.rules
    ]
    if result.passed:
        overall: RuleOutcome = "pass"
    elif result.decision == "inconclusive":
        overall = "inconclusive"
    else:
        overall = "fail"
    cases.append(("decision", overall, f"{headline(result)} {result.reason}", False))
    for name, outcome, reason, is_excused in cases:
        case = ElementTree.SubElement(suite, "testcase", classname="secondear.gate", name=text(name).plain)
        if outcome != "pass":
            ElementTree.SubElement(
                case, "skipped" if is_excused else "failure", message=text(f"{outcome}: {reason}").plain
            )
    suite.attrib |= {
        name: str(len(suite.findall(path)))
        for name, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped"))
    }
    return ElementTree.tostring(suite, "unicode", xml_declaration=True)

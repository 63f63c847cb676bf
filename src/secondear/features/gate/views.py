"""A gate's result for a terminal, a pull request and a CI server."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from rich.console import RenderableType
from rich.padding import Padding

from secondear.features.gate.gate import ApprovalRecord
from secondear.records.gate import Approval, GateResult, RuleOutcome, RuleResult
from secondear.render import numbers
from secondear.render.numbers import three_digits
from secondear.render.terminal import COLOURS, table, text

TONES = {"ship": "good", "pass": "good", "hold": "severe", "fail": "severe", "inconclusive": "moderate"}
HEADINGS = ("Rule", "Result", "Baseline", "Candidate", "Gain (95% interval)", "Can show a loss of")


def headline(result: GateResult) -> str:
    overridden = ", overridden" if result.overridden else ""
    return f"{result.decision.capitalize()}{overridden}: {result.candidate} against {result.baseline}."


def cells(rule: RuleResult) -> list[str]:
    def number(value: float | None, sign: str = "") -> str:
        if value is None:
            return "n/a"
        return f"{value:{sign}z.1%}" if rule.is_rate else three_digits(value, sign)

    gain = rule.difference
    interval = (
        "" if gain.low is None else f" ({number(gain.low, '+')} to {number(gain.high, '+')}, n={gain.n:,})"
    )
    notes: list[str] = [] if rule.role == "binding" else [rule.role]
    if rule.better == "lower":
        notes.append("lower is better")
    name = f"{rule.metric} ({', '.join(notes)})" if notes else rule.metric
    return [
        name,
        rule.result,
        number(rule.baseline),
        number(rule.candidate),
        number(gain.value, "+") + interval,
        number(rule.smallest_regression),
    ]


def signature(approval: Approval) -> str:
    return (
        f"{'Overridden' if approval.overrides else 'Approved'} by {approval.by} on "
        f"{approval.at:%Y-%m-%d %H:%M} UTC" + (f": {approval.reason}" if approval.reason else ".")
    )


def gate_summary(result: GateResult) -> Iterator[RenderableType]:
    yield text(headline(result), f"bold {COLOURS[TONES[result.decision]]}")
    yield text(result.reason)
    rows = table(*HEADINGS)
    for rule in result.rules:
        rows.add_row(
            *(text(cell, COLOURS[TONES[cell]] if cell == rule.result else "") for cell in cells(rule))
        )
    yield Padding(rows, (1, 0), expand=False)
    yield from (text(f"{rule.metric}: {rule.reason}") for rule in result.rules)
    yield from (text(signature(approval), "bold") for approval in result.approvals)
    hint = "" if result.approvals else f'. To sign it: "secondear approve {result.id} --by NAME".'
    yield text(f"Evidence: {result.id}{hint}")


def record_summary(record: ApprovalRecord) -> Iterator[RenderableType]:
    rows = table("Evidence", "", "")
    for gate in record.gates:
        rows.add_row(gate.id, text(headline(gate)), text("\n".join(map(signature, gate.approvals))))
    if record.gates:
        yield rows
    head = f" Its head is {record.head}" if record.head else ""
    yield text(f"The chain of {numbers.counted(record.entries, 'entry', 'entries')} is intact.{head}")


def markdown(result: GateResult) -> str:
    def safe(words: str) -> str:
        return re.sub(r"([\\`*_{}\[\]<>|#@&!~])", r"\\\1", " ".join(words.split()))

    rows = [
        HEADINGS,
        ["---"] * len(HEADINGS),
        *([safe(cell) for cell in cells(rule)] for rule in result.rules),
    ]
    points = [
        *(f"{rule.metric}: {rule.reason}" for rule in result.rules),
        *result.warnings,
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

"""A suite's run for CI: as JUnit XML, and as a Markdown summary."""

import re
from collections.abc import Sequence
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from secondear.features.suites import sentences
from secondear.records.suite_run import FAILING, UNDECIDED, SuiteRun

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|~&#!@$]")


def junit_report(run: SuiteRun) -> str:
    """Returns XML with a case for each task. One that neither passed nor failed is an error."""
    name = _xml(sentences.suite_name(run))
    counts = {
        "name": name,
        "tests": str(len(run.tasks)),
        "failures": str(len(run.with_status(*FAILING))),
        "errors": str(len(run.with_status(*UNDECIDED))),
    }
    root = Element("testsuites", counts)
    suite = SubElement(
        root, "testsuite", counts, skipped="0", timestamp=f"{run.started_at:%Y-%m-%dT%H:%M:%S}"
    )
    SubElement(SubElement(suite, "properties"), "property", name="agent", value=_xml(run.agent))
    for task in run.tasks:
        case = SubElement(suite, "testcase", classname=name, name=task.id)
        if not task.passed:
            lines = sentences.explanation(task)
            tag = "failure" if task.status in FAILING else "error"
            problem = SubElement(case, tag, type=task.status, message=_xml(" ".join(lines[:1])))
            problem.text = _xml("\n".join([sentences.title(task), *lines]))
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return f"{document.decode()}\n"


def markdown_summary(run: SuiteRun, warnings: Sequence[str]) -> str:
    blocks = [f"## {_markdown(sentences.suite_name(run))}", f"**{sentences.verdict(run)}**"]
    blocks += map(_markdown, [f"Agent: {run.agent}", *sentences.remarks(run), *warnings])
    for status, heading in sentences.HEADINGS.items():
        lines = []
        for task in run.with_status(status):
            lines.append(f"- **{_markdown(sentences.title(task))}**")
            for check in sentences.findings(task):
                said = _markdown(f"{sentences.finding(check)} {sentences.evidence(check)}")
                lines.append(
                    f"  - {said} [{sentences.link_label(check)}]({quote(check.link or '', ':/#=%')})"
                )
            lines += [f"  - {_markdown(fault)}" for fault in sentences.faults(task)]
        if lines:
            blocks += [f"### {heading}", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def _xml(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def _markdown(text: str) -> str:
    """An agent's words must not become a link, an image or markup."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(_xml(text).split()))

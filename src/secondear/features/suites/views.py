"""A suite's run in the terminal, and as JSON."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from secondear.features.suites import sentences
from secondear.features.suites.run_suite import SuiteResult
from secondear.render import wording
from secondear.render.terminal import text


def suite_summary(result: SuiteResult) -> Iterator[RenderableType]:
    for status, heading in sentences.HEADINGS.items():
        for task in result.with_status(status):
            colour = "red" if status == "failed" else "yellow"
            yield text(f"{heading}: ", colour) + text(sentences.title(task), "bold")
            yield from (text(f"  {line}") for line in sentences.explanation(task))
            yield ""
    yield from map(text, sentences.remarks(result))
    yield from (text(wording.spent(model, usage)) for model, usage in result.spent.items())
    if not result.by_voice and any(map(sentences.findings, result.tasks)):
        yield text('The links open while "secondear serve" is running.', "dim")
    yield text(sentences.verdict(result), "bold green" if result.passed else "bold red")


def suite_document(result: SuiteResult) -> dict[str, Any]:
    return {
        "passed": result.passed,
        "newly_failing": [task.id for task in result.tasks if task.newly_failing],
        "flaky": [task.id for task in result.with_status("flaky")],
        **vars(result),
    }

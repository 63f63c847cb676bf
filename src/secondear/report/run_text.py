"""`run`'s summary in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from secondear.analysis.incidents import find_incidents
from secondear.analysis.summary import Summary
from secondear.report import wording
from secondear.report.terminal import estimate_text, table, text
from secondear.workflows.run_result import RunResult

_SHOWN = {
    *("response_gap_p50_s", "response_gap_p95_s", "reported_response_gap_p50_s", "time_to_yield_p50_s"),
    *("false_stop_rate", "with_talk_over", "with_dead_air"),
}
_WORST_SHOWN = 5
_NOTES_SHOWN = 10


def run_summary(result: RunResult, report: Path | None) -> Iterator[RenderableType]:
    summary = result.summary
    if summary.conversations:
        yield text(wording.headline(summary), "bold")
        facts = [f"{wording.length(summary.audio_s)} of audio"]
        facts += [f"{result.reused:,} unchanged since an earlier run"] * bool(result.reused)
        facts += [f"{summary.origins.get('demo')} synthetic samples"] * ("demo" in summary.origins)
        yield text("; ".join(facts), "dim")
        yield from _figures(summary)
        yield from _worst(result)
    if report:
        yield ""
        yield text("Listen in the report: ", "bold") + text(report.absolute().as_uri())


def run_notes(result: RunResult) -> Iterator[RenderableType]:
    """Warnings and failures, which go to stderr."""
    cautions, failed = result.summary.cautions, result.failed
    for caution in cautions[:_NOTES_SHOWN]:
        more = caution.conversations - len(caution.examples)
        ids = ", ".join(caution.examples) + f" and {more:,} more" * bool(more)
        yield text("Warning: ", "yellow") + text(f"{ids}: {caution.text}")
    for failure in failed[:_NOTES_SHOWN]:
        yield text("Failed: ", "red") + text(f"{failure.source}: {failure.error}")
    for noun, left_out in (
        ("warning", len(cautions) - _NOTES_SHOWN),
        ("failure", len(failed) - _NOTES_SHOWN),
    ):
        if left_out > 0:
            yield text(f"{wording.counted(left_out, f'more {noun}')}: see the report, or --json.")


def _figures(summary: Summary) -> Iterator[RenderableType]:
    groups = next(iter(summary.splits.values()), [])[:4]
    figures = table("", "All (95% interval)", *(group.value for group in groups))
    judge = None
    for index, figure in enumerate(summary.figures):
        if figure.judge != judge:
            judge = figure.judge
            figures.add_row(text(f"Judge {judge}", "bold"), text("not validated", "yellow"))
        if judge or figure.name in _SHOWN:
            figures.add_row(
                text("  " * bool(judge) + wording.label(figure.name)),
                estimate_text(figure.estimate, figure.unit),
                *(text(wording.number(group.figures[index].estimate.value, figure.unit)) for group in groups),
            )
    if figures.row_count:
        yield ""
        yield figures


def _worst(result: RunResult) -> Iterator[RenderableType]:
    worst = table("Worst calls", "At", "")
    for scored in result.worst(_WORST_SHOWN):
        for incident in find_incidents(scored)[:1]:
            worst.add_row(
                text(scored.id), wording.clock(incident.span_s[0]), text(wording.describe(incident))
            )
    if worst.row_count:
        yield ""
        yield worst

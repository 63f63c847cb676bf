"""`run`'s summary in the terminal."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from secondear.features.problems.views import top_summary
from secondear.features.run.views.conversation import lower_is_better
from secondear.features.run.views.outcomes import of_call, outcome_tables
from secondear.features.run.views.stages import latency_table
from secondear.features.run.views.wording import agent_sides, bill, headline, unchecked
from secondear.pipeline.run_result import RunResult
from secondear.records.incidents import find_incidents
from secondear.records.score import Score
from secondear.records.scored import ScoredConversation
from secondear.render import numbers, wording
from secondear.render.terminal import estimate_text, standing_text, table, text

_LEFT_TO_THE_PAGE = {
    *("with_faults", "needs_review", "ignored_barge_in_rate", "agent_talk_ratio", "rule_violations"),
    *("agent_loudness_lufs", "caller_loudness_lufs", "loudness_lufs"),
}
_WORST_SHOWN = 5
_NOTES_SHOWN = 10


def run_summary(result: RunResult, report: Path | None, asked_to_split: bool) -> Iterator[RenderableType]:
    summary = result.summary
    if result.dry_run:
        yield text(str(result.rows), "dim")
        yield from _dry_run(result)
    elif summary.conversations:
        yield text(headline(summary, len(result.failed)), "bold")
        yield from (text(line, "yellow") for line in unchecked(summary)[:_NOTES_SHOWN])
        yield text(str(result.rows), "dim")
        facts = []
        if summary.audio_s:
            facts.append(f"{numbers.length(summary.audio_s)} of audio")
        if result.reused:
            facts.append(f"{result.reused:,} unchanged since an earlier run")
        if "demo" in summary.origins:
            facts.append(f"{summary.origins['demo']} synthetic samples")
        if facts:
            yield text("; ".join(facts), "dim")
        yield from (text(line) for line in agent_sides(summary))
        yield from outcome_tables(summary)
        yield from top_summary(result.problems)
        yield from _worst(result)
        yield from _figures(result, asked_to_split)
        yield from latency_table(summary.latency)
        yield from bills(result)
    else:
        yield text(str(result.rows))
    if report:
        yield ""
        yield text("Listen in the report: " if summary.audio_s else "Report: ", "bold") + text(
            report.absolute().as_uri()
        )


def run_notes(result: RunResult) -> Iterator[RenderableType]:
    """Yields the warnings and failures, which go to stderr."""
    cautions = result.summary.cautions
    failed = result.failed
    yield from (text("Note: ", "yellow") + text(note) for note in result.notes)
    for caution in cautions[:_NOTES_SHOWN]:
        more = caution.conversations - len(caution.examples)
        ids = ", ".join(caution.examples)
        if more:
            ids += f" and {more:,} more"
        yield text("Warning: ", "yellow") + text(f"{ids}: {caution.text}")
    for name, health in result.summary.judge_health.items():
        yield from (text("Warning: ", "yellow") + text(f"{name}: {warning}") for warning in health.warnings)
    for failure in failed[:_NOTES_SHOWN]:
        yield text("Failed: ", "red") + text(f"{failure.source}: {failure.error}")
    for noun, left_out in (
        ("warning", len(cautions) - _NOTES_SHOWN),
        ("failure", len(failed) - _NOTES_SHOWN),
    ):
        if left_out > 0:
            yield text(f"{numbers.counted(left_out, f'more {noun}')}: see the report, or --json.")


def _figures(result: RunResult, asked_to_split: bool) -> Iterator[RenderableType]:
    summary = result.summary
    split = next(iter(summary.splits), None) if asked_to_split or "agent" in summary.splits else None
    groups = summary.splits[split][:4] if split else []
    figures = table("", "All (95% interval)", *(group.value for group in groups), "")
    judge = None
    for index, figure in enumerate(summary.figures):
        if figure.judge != judge:
            judge = figure.judge
            figures.add_row(text(f"Judge {judge}", "bold"))
        if judge or figure.name not in _LEFT_TO_THE_PAGE:
            indent = "  " if judge else ""
            figures.add_row(
                text(indent + wording.label(figure.name)),
                estimate_text(figure.estimate, figure.unit),
                *(text(numbers.number(group.figures[index].estimate.value, figure.unit)) for group in groups),
                standing_text(result.standing(judge, figure.name)) if judge else "",
            )
    if figures.row_count:
        yield ""
        yield figures


def bills(result: RunResult) -> Iterator[RenderableType]:
    for name, cost in result.bills.items():
        health = result.summary.judge_health[name]
        yield ""
        yield text(f"{name}: ", "bold") + text(bill(health, cost))
        if health.self_agreement:
            repeats = table("Same answer when asked again", "")
            for dimension, estimate in health.self_agreement.items():
                repeats.add_row(text(f"  {wording.label(dimension)}"), estimate_text(estimate, "share"))
            yield repeats


def _dry_run(result: RunResult) -> Iterator[RenderableType]:
    for plan in result.plans:
        yield text(plan, "bold")
        if plan.first_request:
            yield text(f"POST {plan.first_request['url']}")
            body = json.dumps(plan.first_request["body"], indent=2, ensure_ascii=False)
            yield text(
                re.sub(r'"([\w+/=-]{60})[\w+/=-]{1000,}"', r'"\1... (audio; whole with --json)"', body)
            )
    yield text("Dry run: nothing was sent.")


def _lowest_judged(scored: ScoredConversation) -> Score | None:
    skipped = lower_is_better(scored)
    scores = [
        score
        for judgement in scored.judgements
        for score in judgement.scores
        if score.value is not None and score.metric not in skipped
    ]
    return min(scores, key=lambda score: score.value or 0, default=None)


def _worst(result: RunResult) -> Iterator[RenderableType]:
    worst = table("Worst", "At", "")
    for scored in result.worst(_WORST_SHOWN):
        told = of_call(scored)
        incidents = find_incidents(scored)
        if told["sentence"] or (told["went_wrong"] and not incidents):
            place = "" if told["turn"] is None else f"turn {told['turn'] + 1}"
            worst.add_row(text(scored.id), place, text(told["sentence"] or told["outcome"]))
        elif incidents:
            worst.add_row(text(scored.id), wording.place(incidents[0]), text(wording.describe(incidents[0])))
        elif result.bills and (lowest := _lowest_judged(scored)):
            worst.add_row(
                text(scored.id),
                "",
                text(f"{wording.label(lowest.metric)} {lowest.value:g}: {lowest.reason[:200]}"),
            )
    if worst.row_count:
        yield ""
        yield worst

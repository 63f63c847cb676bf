"""Latency by stage: a run's table in the terminal, and a call's bars on its page."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from secondear.pipeline.summary.stages import LatencySummary
from secondear.records.latency import timed_replies
from secondear.records.scored import ScoredConversation
from secondear.render.terminal import interval_text, table, text

_MOST_VERSIONS = 4
_LONGEST_TEXT = 80


def latency_table(latency: LatencySummary | None) -> Iterator[RenderableType]:
    if latency is None:
        return
    versions = list(latency.versions.items())
    groups = versions if len(versions) == 1 else [("All", latency.stages), *versions[:_MOST_VERSIONS]]
    rows = table("Latency by stage", "Version", "Median (95% interval)", "p95 (95% interval)", "Replies")
    for index, overall in enumerate(latency.stages):
        for place, (version, stages) in enumerate(groups):
            figures = stages[index]
            rows.add_row(
                text("" if place else overall.stage.capitalize()),
                text(version),
                interval_text(figures.p50_s, "s"),
                interval_text(figures.p95_s, "s"),
                text(f"{figures.p50_s.n:,}"),
            )
    yield ""
    yield rows
    if len(versions) > _MOST_VERSIONS:
        yield text(f"The report and --json have all {len(versions):,} versions.", "dim")
    yield text(latency.sentence)


def stage_bars(scored: ScoredConversation) -> list[dict[str, Any]]:
    """Returns what stages.js draws for each reply."""
    conversation = scored.conversation
    bars = []
    for reply in timed_replies(scored):
        turn = None if reply.turn is None else conversation.turns[reply.turn]
        bars.append(
            vars(reply)
            | {
                "stages": [[time.stage, time.duration_s, time.name] for time in reply.stages],
                "text": turn.text[:_LONGEST_TEXT] if turn else "",
                "start_s": turn.start_s if turn else None,
                # Our own transcript numbers its turns differently from the log.
                "in_transcript": turn is not None and conversation.transcription is None,
            }
        )
    return bars

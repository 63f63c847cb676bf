"""`secondear import`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import finish, progress_bar

if TYPE_CHECKING:
    from rich.text import Text

    from secondear.features.importing.import_data import ImportResult


@options.including(reading=sheets.sheet_options)
def import_data(
    reading: dict[str, Any],
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="Recordings, logs, traces, ratings or events; or vapi:, retell:, twilio:.",
        ),
    ],
    rubric: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The rubric that the people used. Default: the judge's.")
    ] = None,
    rules: options.Rules = None,
    mask: options.Mask = None,
    complete_until: Annotated[
        str | None, Option(metavar="WHEN", help="The events are all there up to then. Default: the last one.")
    ] = None,
    agent_channel: options.AgentChannel = None,
    role: options.Roles = None,
    readmit: options.Readmit = False,
    as_json: options.Json = False,
) -> None:
    """Bring conversations, ratings or events into the workspace."""
    with progress_bar() as on_progress:
        result = secondear.import_data(
            sources,
            rubric=rubric,
            rules=rules,
            mask=mask or (),
            complete_until=complete_until,
            agent_channel=agent_channel,
            role=role or (),
            readmit=readmit,
            on_progress=on_progress,
            **reading,
        )
    finish(result, _summary(result), as_json)


def _summary(result: "ImportResult") -> Iterator["Text"]:
    from secondear.render.numbers import counted
    from secondear.render.terminal import text

    if result.conversations or not (result.rated_items or result.events):
        known = _already_there(result.known_conversations)
        if result.updated_conversations:
            known += f" {counted(result.updated_conversations, 'was', 'were')} updated with more turns."
        yield text(
            f'Imported {counted(result.conversations, "conversation")}.{known} "secondear run" reports on '
            "them."
        )
    if result.events:
        until = result.events_complete_until
        complete = ""
        if until:
            complete = f" They count as complete up to {until:%Y-%m-%d %H:%M %Z}; --complete-until sets that."
        yield text(
            f"Imported {counted(result.events, 'event')}, for {', '.join(result.event_metrics)}.{complete}"
        )
    if result.rated_items:
        judged = f" and {counted(result.judge_scores, 'score')} by judges" if result.judge_scores else ""
        known = _already_there(result.unchanged)
        yield text(
            f"Imported {counted(result.ratings, 'rating')} by people{judged}, "
            f"of {counted(result.rated_items, 'item')} "
            f'on {", ".join(result.dimensions)}.{known} Next, try "secondear validate".'
        )
    yield text(str(result.rows), "dim")


def _already_there(count: int) -> str:
    from secondear.render.numbers import counted

    return f" {counted(count, 'was', 'were')} there already." if count else ""

"""`secondear inject` and `secondear sensitivity`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import confirm_at_terminal, finish, progress_bar


@options.including(selection=options.selection, table_options=options.table_options)
def inject(
    selection: dict[str, Any],
    table_options: Any,
    out: Annotated[Path, Option(metavar="DIR", help="For the clips and manifest.csv.")],
    sources: options.Calls = None,
    defect: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="clipping, dead_air, noise, truncation, overdub, resampling, dropout or echo. Default: all.",
        ),
    ] = None,
    severity: Annotated[
        list[str] | None, Option(metavar="NAME", help="mild, moderate or severe. Default: all.")
    ] = None,
    calls: Annotated[int, Option(metavar="N", help="Draw at most this many calls.")] = 30,
    role: Annotated[Literal["agent", "caller"], Option(help="Whose speech to damage.")] = "agent",
    seed: options.Seed = 0,
    replay: Annotated[Path | None, Option(metavar="MANIFEST", help="Make a manifest's clips again.")] = None,
    agent_channel: options.AgentChannel = None,
    as_json: options.Json = False,
) -> None:
    """Make damaged copies of real calls, to test who hears the damage."""
    from secondear.render.numbers import counted
    from secondear.render.terminal import text

    with progress_bar() as on_progress:
        result = secondear.inject(
            *(sources or []),
            out=out,
            defect=defect or (),
            severity=severity or (),
            calls=calls,
            role=role,
            seed=seed,
            replay=replay,
            agent_channel=agent_channel,
            table_options=table_options,
            on_progress=on_progress,
            **selection,
        )
    lines = [
        f"Made {counted(result.damaged, 'damaged clip')} and "
        f"{counted(result.originals, 'undamaged copy', 'undamaged copies')}."
    ]
    if result.originals:
        lines.append(f"Keep {result.manifest} from your raters.")
        lines.append('Next, try "secondear sensitivity --out ear.html".')
    finish(result, map(text, lines), as_json)


@options.including(reading=sheets.sheet_options)
def sensitivity(
    reading: dict[str, Any],
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="Clips, their manifest, and ratings. With none, the workspace."),
    ] = None,
    rubric: Annotated[str, Option(metavar="NAME|FILE", help="For --judge MODEL.")] = "voice",
    presentation: options.Presentation = "timeline",
    concurrency: options.Concurrency = None,
    max_cost: options.MaxCost = None,
    yes: options.Yes = False,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Show which planted defects people, each judge and the signal screens notice.

    With --judge MODEL, that model first scores the workspace's planted clips.
    """
    from secondear.features.defects.views.sensitivity_text import sensitivity_summary

    with progress_bar() as on_progress:
        result = secondear.sensitivity(
            *(sources or []),
            rubric=rubric,
            presentation=presentation,
            concurrency=concurrency,
            max_cost=max_cost,
            confirm=None if yes else confirm_at_terminal,
            on_progress=on_progress,
            **reading,
        )
    finish(result, sensitivity_summary(result), as_json, out)

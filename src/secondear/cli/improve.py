"""`secondear improve`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar


@options.including(paying=options.paying)
def improve(
    paying: dict[str, Any],
    judge: Annotated[str, Option(metavar="MODEL", help="The model to tune, as PROVIDER:NAME.")],
    rubric: Annotated[str, Option(metavar="NAME|FILE", help="The rubric that people answered.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The new rubric. Default: NAME.improved.toml, beside the old."),
    ] = None,
    dimension: Annotated[list[str] | None, Option(metavar="NAME", help="Tune only this. Repeatable.")] = None,
    proposer: Annotated[
        str | None, Option(metavar="MODEL", help="The model that writes guidance. Default: the judge.")
    ] = None,
    candidates: Annotated[int, Option(metavar="N", help="How many changes to try.")] = 4,
    presentation: options.Presentation = "timeline",
    requests: Annotated[
        Path | None, Option(metavar="FILE", help="Write the next round's requests here, and send nothing.")
    ] = None,
    replies: Annotated[Path | None, Option(metavar="FILE", help="Read the last round's replies.")] = None,
    seed: options.Seed = 0,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Tune a judge on people's answers, and test the gain on sealed ones."""
    from secondear.features.improve.views import improve_summary

    with progress_bar() as on_progress:
        result = secondear.improve(
            judge=judge,
            rubric=rubric,
            out=out,
            dimension=dimension or (),
            proposer=proposer,
            candidates=candidates,
            presentation=presentation,
            requests=requests,
            replies=replies,
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    finish(result, improve_summary(result), as_json)

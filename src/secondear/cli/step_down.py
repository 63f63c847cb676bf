"""`secondear step-down`."""

from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar


@options.including(paying=options.paying)
def step_down(
    paying: dict[str, Any],
    judge: Annotated[
        list[str] | None, Option(metavar="builtin|MODEL", help="Tried beside the small judges. Repeatable.")
    ] = None,
    rubric: Annotated[str | None, Option(metavar="NAME|FILE", help="The one that people rated.")] = None,
    presentation: options.Presentation = "timeline",
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    out: options.Page = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Try several judges on the rated calls, and name the cheapest that is trusted."""
    from secondear.features.step_down.views import step_down_summary

    with progress_bar() as on_progress:
        result = secondear.step_down(
            judge=judge or (),
            rubric=rubric,
            presentation=presentation,
            cluster=cluster,
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    finish(result, step_down_summary(result), as_json, out)

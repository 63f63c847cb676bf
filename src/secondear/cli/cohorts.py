"""`secondear cohorts`."""

from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options
from secondear.cli.output import finish, show, show_json


@options.including(selection=options.selection, table_options=options.table_options)
def cohorts(
    selection: dict[str, Any],
    table_options: Any,
    sources: options.Runs = None,
    metric: Annotated[
        list[str] | None, Option("--metric", metavar="METRIC", help="Repeatable. Default: all.")
    ] = None,
    by: Annotated[list[str] | None, Option(metavar="ATTRIBUTE", help="Repeatable. Default: all.")] = None,
    depth: Annotated[int, Option(min=1, max=3, help="The most attributes in one cohort.")] = 2,
    baseline: Annotated[
        str | None,
        Option(metavar="AGENT", help="Compare each cohort with itself in an agent, KEY=VALUE or FROM..TO."),
    ] = None,
    topic_model: Annotated[
        str | None, Option(metavar="NAME", help="A folder, or a hub name to fetch.")
    ] = None,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Keep a finding, for --where cohort=NAME.")
    ] = None,
    finding: Annotated[int, Option(metavar="N", help="The one to save.")] = 1,
    saved: Annotated[bool, Option("--saved", help="Only list the saved cohorts.")] = False,
    seed: options.Seed = 0,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Which group of conversations is broken?"""
    from secondear.features.cohorts.views import cohorts_summary, saved_summary

    if saved:
        kept = secondear.saved_cohorts(workspace=selection.get("workspace"))
        if as_json:
            show_json({"cohorts": kept})
        else:
            show(saved_summary(kept))
        return
    result = secondear.cohorts(
        *(sources or []),
        metric=metric or (),
        by=by or (),
        depth=depth,
        baseline=baseline,
        topic_model=topic_model,
        save=save,
        finding=finding,
        seed=seed,
        table_options=table_options,
        **selection,
    )
    finish(result, cohorts_summary(result), as_json, out)

"""`secondear estimate`."""

from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import finish


@options.including(ratings=sheets.rating_options)
def estimate(
    ratings: dict[str, Any],
    sources: sheets.Sources = None,
    by: Annotated[list[str] | None, Option(metavar="ATTRIBUTE", help="Also for each value of this.")] = None,
    precision: Annotated[
        float | None, Option(metavar="X", help="Say how many more ratings would give an interval of ±X.")
    ] = None,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Correct a judge's averages with a sample of people's ratings."""
    from secondear.features.validation.views.terminal import estimate_summary

    result = secondear.estimate(*(sources or []), by=by or (), precision=precision, **ratings)
    finish(result, estimate_summary(result), as_json, out)

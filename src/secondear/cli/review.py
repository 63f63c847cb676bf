"""`secondear review`."""

from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options
from secondear.cli.output import finish


@options.including(selection=options.selection)
def review(
    selection: dict[str, Any],
    hours: Annotated[
        float | None, Option(metavar="H", help="The time that there is to listen. Default: 2.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the flagged calls that a person should hear, worst first and by cause."""
    from secondear.report.sensitivity_text import review_summary

    result = secondear.review(hours=hours, **selection)
    finish(result, review_summary(result), as_json)

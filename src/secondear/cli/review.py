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
    confirm: Annotated[str | None, Option(metavar="ID", help="Close this call: the defect is real.")] = None,
    false_alarm: Annotated[str | None, Option(metavar="ID", help="Close this call: it is fine.")] = None,
    defect: Annotated[
        list[str] | None, Option(metavar="NAME", help="With --confirm: what you heard instead.")
    ] = None,
    note: Annotated[str, Option(help="Kept with the label.")] = "",
    as_json: options.Json = False,
) -> None:
    """List the flagged calls that a person should hear, worst first and by cause."""
    from secondear.features.defects.views.review_text import review_summary

    workspace = selection["workspace"]
    if confirm:
        secondear.close_review(confirm, "confirmed", defect=defect or (), note=note, workspace=workspace)
    if false_alarm:
        secondear.close_review(
            false_alarm, "false_alarm", defect=defect or (), note=note, workspace=workspace
        )
    result = secondear.review(hours=hours, **selection)
    finish(result, review_summary(result), as_json)

"""`secondear import`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import finish, progress_bar

if TYPE_CHECKING:
    from rich.text import Text

    from secondear.workflows.import_data import ImportResult


@options.including(reading=sheets.sheet_options)
def import_data(
    reading: dict[str, Any],
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Recordings, chat logs or ratings.")],
    rubric: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The rubric that the people used. Default: the judge's.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Bring conversations or ratings into the workspace."""
    with progress_bar() as on_progress:
        result = secondear.import_data(sources, rubric=rubric, on_progress=on_progress, **reading)
    finish(result, _summary(result), as_json)


def _summary(result: "ImportResult") -> Iterator["Text"]:
    from secondear.report.terminal import text
    from secondear.report.wording import counted

    if result.conversations or not result.rated_items:
        yield text(f'Imported {counted(result.conversations, "conversation")}. "secondear run" scores them.')
    if result.rated_items:
        judged = f" and {counted(result.judge_scores, 'score')} by judges" * bool(result.judge_scores)
        known = f" {result.unchanged:,} were there already." * bool(result.unchanged)
        yield text(
            f"Imported {counted(result.ratings, 'rating')} by people{judged}, "
            f"of {counted(result.rated_items, 'item')} "
            f'on {", ".join(result.dimensions)}.{known} Next, try "secondear validate".'
        )

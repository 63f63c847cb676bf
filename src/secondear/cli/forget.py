"""`secondear forget`."""

from typing import Annotated, Any

from typer import Argument, Option

import secondear
from secondear.cli import options
from secondear.cli.output import ask, finish

_FILES_SHOWN = 10


@options.including(selection=options.selection)
def forget(
    selection: dict[str, Any],
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Conversations, by id or key.")] = None,
    id: Annotated[list[str] | None, Option(metavar="ID", help="The same, as an option.")] = None,
    user: Annotated[list[str] | None, Option(metavar="USER", help="All of this user's. Repeatable.")] = None,
    older_than: Annotated[str | None, Option(metavar="AGE", help="Such as 90d.")] = None,
    expired: Annotated[bool, Option("--expired", help="All that are past the retention setting.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count them.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: options.Json = False,
) -> None:
    """Delete conversations for good, with their scores, ratings, events, replies and owned audio."""
    from secondear.render.numbers import counted
    from secondear.render.terminal import text

    result = secondear.forget(
        ids or (),
        id=id or (),
        user=user or (),
        older_than=older_than,
        expired=expired,
        dry_run=dry_run,
        confirm=None if yes else lambda count: ask(f"Forget {counted(count, 'conversation')} for good?"),
        **selection,
    )
    lines = [f"{'Would forget' if dry_run else 'Forgot'} {counted(result.conversations, 'conversation')}."]
    if result.events:
        lines.append(f"Deleted {counted(result.events, 'event')}.")
    if left := result.files_left:
        lines += [
            f"They came from {counted(len(left), 'source')} that secondear does not own, and has not "
            "touched:",
            *left[:_FILES_SHOWN],
        ]
        if len(left) > _FILES_SHOWN:
            lines.append("--json lists them all.")
    finish(result, map(text, lines), as_json)

"""`secondear move`."""

from typing import Annotated

from typer import Argument

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar


def move(
    to: Annotated[
        str, Argument(metavar="URL|sqlite", help="An empty PostgreSQL database, or the workspace's own file.")
    ],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Move the workspace's database from SQLite to PostgreSQL, or back. Stop other commands first."""
    from secondear.render.numbers import counted
    from secondear.render.terminal import text

    with progress_bar() as on_progress:
        result = secondear.move(to, workspace=workspace, on_progress=on_progress)
    change = "Unset SECONDEAR_DATABASE_URL" if to == "sqlite" else "Set SECONDEAR_DATABASE_URL to that URL"
    lines = [
        f"Copied {counted(result.rows['conversations'], 'conversation')}, with all else, to {result.target}.",
        f"{change} to use it.",
        f'Then delete {result.source}: it is no longer kept up, and "forget" will not reach it.',
    ]
    finish(result, map(text, lines), as_json)

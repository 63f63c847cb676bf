"""`secondear backup`, `secondear restore` and `secondear doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar

EXIT_CHECK_FAILED = 1
_COLOURS = {"ok": "green", "unused": "dim", "warning": "yellow", "problem": "red"}


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="The zip file to write, outside the workspace.")],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Save the workspace to one file, even while the server runs."""
    from rich.filesize import decimal

    from secondear.render.terminal import text

    with progress_bar() as on_progress:
        result = secondear.backup(file, workspace=workspace, on_progress=on_progress)
    line = f"Saved {_contents(result)} to {result.file} ({decimal(result.size_bytes)})."
    finish(result, [text(line)], as_json)


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help='A file that "secondear backup" wrote.')],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Restore a backup to a new, empty workspace."""
    from secondear.render.terminal import text

    with progress_bar() as on_progress:
        result = secondear.restore(file, workspace=workspace, on_progress=on_progress)
    lines = [
        f"Restored {_contents(result)} to {result.workspace}.",
        f"The backup was made on {result.made_at:%Y-%m-%d at %H:%M} UTC. Repeat any later "
        '"forget" or "token revoke".',
    ]
    finish(result, map(text, lines), as_json)


def _contents(result: "secondear.BackupResult") -> str:
    from secondear.render.numbers import counted

    return f"{counted(result.conversations, 'conversation')} and {counted(result.files, 'file')}"


def doctor(workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Check the workspace, models and keys, at no cost.

    Nothing is sent, downloaded or changed. Exit 0: ready, perhaps with warnings. 1: there is a problem.
    """
    from secondear.render.numbers import counted
    from secondear.render.terminal import table, text

    result = secondear.doctor(workspace=workspace)
    rows = table("", "", "")
    for check in result.checks:
        rows.add_row(text(check.status, _COLOURS[check.status]), text(check.name), text(check.detail))
    statuses = [check.status for check in result.checks]
    problems = counted(statuses.count("problem"), "problem")
    warnings = counted(statuses.count("warning"), "warning")
    finish(result, [rows, text(f"Found {problems} and {warnings}. Nothing was sent or spent.")], as_json)
    if not result.ok:
        raise Exit(EXIT_CHECK_FAILED)

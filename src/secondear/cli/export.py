"""`secondear export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import secondear
from secondear.cli import options
from secondear.cli.output import show_json
from secondear.records.errors import InputError


def export(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A .csv, .jsonl or .parquet file to write.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The same, as an option.")] = None,
    table: Annotated[
        Literal["conversations", "scores", "moments", "turns", "stages", "replies"],
        Option(help="What a row stands for."),
    ] = "conversations",
    format: Annotated[
        Literal["csv", "jsonl", "parquet"] | None, Option(help="Default: by the extension.")
    ] = None,
    where: options.Where = None,
    since: options.Since = None,
    until: options.Until = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Write the workspace's results as CSV, JSON Lines or Parquet."""
    if not (path := file or out):
        raise InputError('Name the file to write, as in "secondear export calls.csv"')
    result = secondear.export(
        path, table=table, format=format, where=where or (), since=since, until=until, workspace=workspace
    )
    if as_json:
        show_json(vars(result))
    else:
        print(f"Wrote {result.rows:,} rows to {result.path}")

"""`secondear suite generate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar

app = Typer(no_args_is_help=True, help="Draft a suite of tasks for your agent.")


@app.command()
@options.including(paying=options.paying)
def generate(
    paying: dict[str, Any],
    prompt: Annotated[Path, Option(metavar="FILE", help="The agent's system prompt, as text.")],
    model: Annotated[str, Option("--model", metavar="MODEL", help="The writer, as PROVIDER:NAME.")],
    out: Annotated[Path, Option(metavar="FILE.toml", help="The suite to write.")],
    tools: Annotated[Path | None, Option(metavar="FILE", help="Its tools, as JSON in OpenAI's form.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the suite if it exists.")] = False,
    requests: Annotated[
        Path | None, Option(metavar="FILE", help="Write the open requests here, and send nothing.")
    ] = None,
    replies: Annotated[Path | None, Option(metavar="FILE", help="Read the replies to them.")] = None,
    seed: options.Seed = 0,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Draft tasks from an agent's prompt and tools, and show which rules they cover."""
    from secondear.features.suite_drafts.views import generated_summary

    with progress_bar():
        result = secondear.generate_suite(
            prompt=prompt,
            model=model,
            out=out,
            tools=tools,
            overwrite=overwrite,
            seed=seed,
            requests=requests,
            replies=replies,
            workspace=workspace,
            **paying,
        )
    finish(result, generated_summary(result), as_json)

"""`secondear test`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import secondear
from secondear.cli import options, play_options
from secondear.cli.output import EXIT_SOME_FAILED, note, progress_bar, show, show_json

EXIT_TEST_FAILED = 1


@options.including(playing=play_options.playing, calls=play_options.call_options)
def run_suite(
    calls: "secondear.CallOptions",
    playing: dict[str, Any],
    suite: Annotated[
        str, Argument(metavar="SUITE", help="A TOML file of [[tasks]], a folder of them, or a domain.")
    ],
    agent: Annotated[
        str, Option("--agent", metavar="[NAME=]AGENT", help=f"The agent to test: {play_options.AGENT_KINDS}")
    ],
    fail_under: Annotated[
        float, Option(metavar="SHARE", help="The share of the tasks that must pass, such as 0.9.")
    ] = 1.0,
    junit: Annotated[
        Path | None, Option(metavar="FILE", help="Write JUnit XML, a case for each task.")
    ] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    skip: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Leave out one kind of expectation, such as must_call. Repeatable."),
    ] = None,
    judge: Annotated[str | None, Option(metavar="MODEL", help="Rules on the tasks' criteria.")] = None,
    domain: Annotated[
        str | None,
        Option(metavar="NAME|DIR", help="Give the tasks this domain's policy, database and tools."),
    ] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Test an agent on a suite of tasks. Exit 0: passed. 1: a task failed. 4: a task was not decided."""
    from secondear.features.suites.views import suite_document, suite_summary

    with progress_bar() as on_progress:
        result = secondear.run_suite(
            suite,
            agent=agent,
            fail_under=fail_under,
            junit=junit,
            markdown=markdown,
            skip=skip or (),
            judge=judge,
            domain=domain,
            workspace=workspace,
            on_progress=on_progress,
            calls=calls,
            **playing,
        )
    for warning in result.warnings:
        note(warning, "Note: ", "yellow")
    if as_json:
        show_json(suite_document(result))
    else:
        show(suite_summary(result))
    if not result.passed:
        raise Exit(EXIT_TEST_FAILED if result.failed else EXIT_SOME_FAILED)

"""`secondear monitor`, `worker` and `alert`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, note, say, show_json

alert = Typer(no_args_is_help=True, help="Act on an alert from live traffic.")

Id = Annotated[int, Argument(metavar="ALERT")]


def monitor(
    retry: Annotated[bool, Option("--retry", help="Try the parked and paused jobs again now.")] = False,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Show live traffic's alerts, trends, limits, queue and spend."""
    from secondear.features.monitor.views import monitor_summary
    from secondear.render.numbers import counted

    if retry:
        count = secondear.retry_parked(workspace=workspace)
        note(f"{counted(count, 'job is', 'jobs are')} back in the queue.")
    status = secondear.monitor(workspace=workspace)
    finish(status, monitor_summary(status), as_json)


def worker(
    until_idle: Annotated[bool, Option("--until-idle", help="Do what is due, and stop.")] = False,
    public_url: Annotated[str | None, Option(hidden=True)] = None,
    parent: Annotated[int | None, Option(hidden=True)] = None,
    workspace: options.Workspace = None,
) -> None:
    """Score live traffic from the queue, beside the server's own workers or in their place."""
    with suppress(KeyboardInterrupt):
        secondear.worker(
            until_idle=until_idle,
            public_url=public_url,
            goes_on=lambda: parent in (None, os.getppid()),
            workspace=workspace,
        )


@alert.command("round")
def rate(
    id: Id,
    rater: Annotated[list[str] | None, Option(metavar="NAME", help="Default: the monitor's raters.")] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Have people rate its examples."""
    from secondear.features.rounds.views import new_round_summary

    new_round = secondear.alert_round(id, rater=rater or (), workspace=workspace)
    finish(new_round, new_round_summary(new_round), as_json)


@alert.command()
def scenarios(
    id: Id,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: scenarios in the workspace.")] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Draft a regression task from each of its examples."""
    files = secondear.alert_scenarios(id, out=out, workspace=workspace)
    if as_json:
        show_json({"files": files})
    else:
        print(*files, sep="\n")


@alert.command()
def close(id: Id, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Accept how things are now as normal."""
    secondear.close_alert(id, workspace=workspace)
    say(f"Alert {id} is closed.", as_json)

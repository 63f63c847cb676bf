"""The command line. Heavy imports happen inside commands, so that `--help` is instant."""

import logging
import sys
from typing import Annotated

import typer

from secondear.cli import (
    calibrate,
    challenge,
    cohorts,
    distill,
    estimate,
    export,
    forget,
    import_data,
    improve,
    monitor,
    move,
    planted,
    problems,
    release,
    review,
    rounds,
    rubric,
    run,
    serve,
    simulate,
    step_down,
    suite_drafts,
    suites,
    upkeep,
    validate,
)
from secondear.cli.crashes import run_guarded
from secondear.cli.help import GroupedByJob, WholeSummaries
from secondear.cli.output import Notes
from secondear.cli.start_up import tune_process

app = typer.Typer(
    cls=GroupedByJob,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(run.demo)
app.command()(serve.serve)
app.command()(monitor.monitor)
app.command()(monitor.worker)
app.command()(validate.validate)
app.command()(calibrate.calibrate)
app.command()(estimate.estimate)
app.command()(validate.revalidate)
app.command()(validate.recheck)
app.command()(improve.improve)
app.command()(planted.inject)
app.command()(planted.sensitivity)
app.command()(review.review)
app.command()(release.audit)
app.command()(release.gate)
app.command()(release.approve)
app.command()(release.approvals)
app.command()(cohorts.cohorts)
app.command()(problems.problems)
app.command()(distill.distill)
app.command()(step_down.step_down)
app.command("test")(suites.run_suite)
app.command()(simulate.simulate)
app.command()(simulate.scenario)
app.command()(simulate.example_agent)
app.command("import")(import_data.import_data)
app.command()(export.export)
app.command()(forget.forget)
app.command()(move.move)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(upkeep.doctor)
app.command()(rubric.rubric)
app.add_typer(simulate.domain_app, name="domain", cls=WholeSummaries)
app.add_typer(challenge.app, name="challenge", cls=WholeSummaries)
app.add_typer(distill.app, name="label", cls=WholeSummaries)
app.add_typer(monitor.alert, name="alert", cls=WholeSummaries)
app.add_typer(problems.app, name="problem", cls=WholeSummaries)
app.add_typer(rounds.app, name="round", cls=WholeSummaries)
app.add_typer(suite_drafts.app, name="suite", cls=WholeSummaries)
app.add_typer(serve.token, name="token", cls=WholeSummaries)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"secondear {version('secondear')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Evaluate voice and chat agents, and learn when the automatic judge can be trusted.

    Start with "secondear run FOLDER", or "secondear demo" for the bundled samples.
    """


def main() -> None:
    tune_process()
    logging.getLogger("secondear").addHandler(Notes())
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    run_guarded(lambda: app(prog_name="secondear"))

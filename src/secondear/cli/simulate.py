"""`secondear simulate`, `domain` and `scenario`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import secondear
from secondear.cli import options, play_options
from secondear.cli.output import (
    EXIT_BAD_INPUT,
    EXIT_SOME_FAILED,
    finish,
    note,
    progress_bar,
    say,
    show,
    show_json,
)
from secondear.cli.run import Out

domain_app = Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Start or check a domain for simulated callers."
)

DomainName = Annotated[str, Argument(metavar="NAME|DIR", help="retail, or a domain's folder.")]
SuitePlaces = Annotated[
    list[Path] | None, Option(metavar="DIR", help="Use these tasks rather than the domain's own.")
]


@options.including(playing=play_options.playing, calls=play_options.call_options)
def simulate(
    calls: "secondear.CallOptions",
    playing: dict[str, Any],
    agent: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]AGENT", help=f"reference (default), {play_options.AGENT_KINDS} Repeatable."),
    ] = None,
    degrade: Annotated[
        bool, Option("--degrade", help="Add variants with too few steps, tokens or errors.")
    ] = False,
    domain: Annotated[str, Option(metavar="NAME|DIR", help="retail, or a domain's folder.")] = "retail",
    suite: SuitePlaces = None,
    judge: Annotated[
        list[str] | None, Option(metavar="MODEL", help="Also judge the conversations. Repeatable.")
    ] = None,
    rubric: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="Default: task. Repeatable.")
    ] = None,
    judge_tools: Annotated[
        bool, Option("--judge-tools", help="Let the judge check claims with the read-only tools.")
    ] = False,
    out: Out = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Have simulated callers talk to an agent, and verify whether each task got done."""
    from secondear.features.run.views.document import run_document
    from secondear.features.run.views.terminal import run_notes
    from secondear.features.simulation.views import simulate_summary

    with progress_bar() as on_progress:
        result = secondear.simulate(
            agent=agent or "reference",
            degrade=degrade,
            domain=domain,
            suite=suite or (),
            judge=judge or "builtin",
            rubric=rubric or (),
            judge_tools=judge_tools,
            workspace=workspace,
            on_progress=on_progress,
            calls=calls,
            **playing,
        )
        report = secondear.write_report(result, out, on_progress=on_progress)
    for warning in result.warnings:
        note(warning, "Note: ", "yellow")
    show(run_notes(result), stderr=True)
    if as_json:
        show_json(
            run_document(result, report)
            | {name: getattr(result, name) for name in ("agents", "resumed", "spent", "warnings")}
        )
    else:
        show(simulate_summary(result, report))
    if result.failed:
        raise Exit(EXIT_SOME_FAILED)


def example_agent(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8770,
    latency: Annotated[
        float, Option(min=0.2, metavar="SECONDS", help="From the caller's last word to its first.")
    ] = 0.8,
    yield_after: Annotated[
        float, Option(min=0, metavar="SECONDS", help="Of being talked over, before it stops; inf for never.")
    ] = 0.7,
    voice: Annotated[str | None, Option(metavar="NAME|FILE", help="A Piper voice.")] = None,
    reply: Annotated[str | None, Option("--say", metavar="TEXT", help="Its reply to everything.")] = None,
    sip: Annotated[bool, Option("--sip", help="Answer SIP, in place of Twilio's stream.")] = False,
    agent: Annotated[
        str | None, Option(metavar="python:MODULE:NAME", help="Listen, and speak this text agent's replies.")
    ] = None,
    transcribe_model: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What --agent hears with: a Whisper size, hub name or folder, or openai:MODEL.",
        ),
    ] = "tiny",
) -> None:
    """Run a small voice agent on this machine, to try calls on."""
    secondear.example_agent(
        port=port,
        latency=latency,
        yield_after=yield_after,
        voice=voice,
        sip=sip,
        say=reply,
        agent=agent,
        transcribe_model=transcribe_model,
        on_listening=lambda name: print(
            f"Call it with: secondear simulate --tasks 8 --agent {name}", flush=True
        ),
    )


@domain_app.command()
def check(domain: DomainName = "retail", suite: SuitePlaces = None, as_json: options.Json = False) -> None:
    """Check that each task's solution earns 1, and that talk alone earns 0."""
    from secondear.features.simulation.views import check_summary

    result = secondear.check_domain(domain, suite=suite or ())
    finish(result, check_summary(result), as_json)
    if not result.ok:
        raise Exit(EXIT_BAD_INPUT)


@domain_app.command()
def copy(
    domain: DomainName, out: Annotated[Path, Argument(metavar="DIR")], as_json: options.Json = False
) -> None:
    """Copy a domain, as a start for your own."""
    folder = secondear.copy_domain(domain, out)
    say(f'Copied. Edit the files, then run "secondear domain check {folder}".', as_json)


def scenario(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Conversations in the workspace.")],
    out: Annotated[Path, Option(metavar="DIR", help="The regression suite.")] = Path("scenarios"),
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Turn real conversations into draft tasks for a regression suite."""
    files = secondear.draft_scenarios(ids, out=out, workspace=workspace)
    if as_json:
        show_json({"files": files})
    else:
        for file in files:
            note(str(file))
        note(f'Edit each as it says, then run "secondear test {out} --agent AGENT".')

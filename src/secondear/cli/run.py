"""`secondear run` and `secondear demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import secondear
from secondear.cli import options
from secondear.cli.output import (
    EXIT_SOME_FAILED,
    confirm_at_terminal,
    finish,
    note,
    progress_bar,
    say,
    show,
    show_json,
)
from secondear.records.errors import InputError

if TYPE_CHECKING:
    from secondear import RunResult

Out = Annotated[
    Path | None, Option(metavar="FILE.html", help="The report. Default: report.html in the workspace.")
]
_NEXT = """
All of this is synthetic, and its raters and judges are simulated. Next, try:
  secondear serve          every page, in your browser
  secondear validate       which judge can stand in for people
  secondear cohorts        which conversations the last release broke
  secondear demo --remove  before you bring your own calls to this workspace
  secondear run FOLDER     your own calls"""


@options.including(selection=options.selection, table_options=options.table_options)
def run(
    selection: dict[str, Any],
    table_options: Any,
    sources: options.Calls = None,
    judge: Annotated[
        list[str] | None,
        Option(
            metavar="builtin|none|MODEL",
            help="Who scores, such as google:MODEL, patterns or small:NAME. Default: builtin. Repeatable.",
        ),
    ] = None,
    rubric: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="voice (default for calls), task (for chats), satisfaction, perceived_error. Repeatable.",
        ),
    ] = None,
    presentation: options.Presentation = "timeline",
    judge_tools: Annotated[
        str | None,
        Option(
            metavar="DOMAIN|FILE",
            help="Let a model check claims with the read-only tools of a domain or a .py file.",
        ),
    ] = None,
    repeats: Annotated[
        int, Option(metavar="N", help="Ask N times, to see if the judge agrees with itself.")
    ] = 1,
    sample: Annotated[
        float | None, Option(metavar="SHARE", help="Send only this share, such as 0.1.")
    ] = None,
    seed: options.Seed = 0,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    max_cost: options.MaxCost = None,
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run",
            help="With --rules, show what each would flag, and store nothing. "
            "With a model, show the cost and the first request, and send nothing.",
        ),
    ] = False,
    batch: Annotated[
        bool, Option("--batch", help="Use the provider's batch API: half the price, within a day.")
    ] = False,
    requests: Annotated[
        Path | None, Option(metavar="FILE", help="Write the model's open requests here, and send nothing.")
    ] = None,
    replies: Annotated[
        Path | None, Option(metavar="FILE", help="Read the model's replies from here, and send nothing.")
    ] = None,
    yes: options.Yes = False,
    agent_channel: options.AgentChannel = None,
    role: options.Roles = None,
    rules: options.Rules = None,
    mask: options.Mask = None,
    separate: Annotated[
        bool, Option("--separate", help="Also find overlaps in mono calls. Downloads a 6 MB model once.")
    ] = False,
    transcribe: Annotated[
        bool,
        Option(
            "--transcribe",
            help="Transcribe each speaker, or check a timed transcript's values. Downloads Whisper once.",
        ),
    ] = False,
    full_transcript: Annotated[
        bool, Option("--full-transcript", help="Transcribe every turn, even with a timed transcript.")
    ] = False,
    transcribe_model: options.TranscribeModel = None,
    by: Annotated[
        list[str] | None, Option(metavar="ATTRIBUTE", help="Compare by this first. Repeatable.")
    ] = None,
    out: Out = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes to use. Default: one a core.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Measure on this Dask scheduler's workers.")
    ] = None,
    rated: Annotated[bool, Option("--rated", help="Only the conversations that people have rated.")] = False,
    readmit: options.Readmit = False,
    as_json: options.Json = False,
) -> None:
    """Measure and judge calls and chats, and write a report to listen to."""
    has_model_options = (
        rubric or judge_tools or batch or requests or replies or repeats != 1 or sample is not None
    )
    if dry_run and rules and not has_model_options and not _asks_a_model(judge, selection["workspace"]):
        from secondear.features.run.views.rule_trial import trial_summary

        with progress_bar() as on_progress:
            trial = secondear.try_rules(
                *(sources or []),
                rules=rules,
                judge=judge or "builtin",
                agent_channel=agent_channel,
                role=role or (),
                mask=mask or (),
                separate=separate,
                transcribe=transcribe,
                full_transcript=full_transcript,
                transcribe_model=transcribe_model,
                rated=rated,
                workers=workers,
                table_options=table_options,
                on_progress=on_progress,
                **selection,
            )
        finish(trial, trial_summary(trial), as_json)
        return
    with progress_bar() as on_progress:
        result = secondear.run(
            *(sources or []),
            judge=judge or "builtin",
            rubric=rubric or (),
            presentation=presentation,
            judge_tools=judge_tools,
            repeats=repeats,
            sample=sample,
            seed=seed,
            concurrency=concurrency,
            timeout=timeout,
            max_cost=max_cost,
            dry_run=dry_run,
            batch=batch,
            requests=requests,
            replies=replies,
            confirm=None if yes else confirm_at_terminal,
            agent_channel=agent_channel,
            role=role or (),
            rules=rules,
            mask=mask or (),
            separate=separate,
            transcribe=transcribe,
            full_transcript=full_transcript,
            transcribe_model=transcribe_model,
            rated=rated,
            readmit=readmit,
            by=by or (),
            workers=workers,
            cluster=cluster,
            table_options=table_options,
            on_progress=on_progress,
            **selection,
        )
        report = (
            None if dry_run else secondear.write_report(result, out, workers=workers, on_progress=on_progress)
        )
    _show(result, report, as_json, asked_to_split=bool(by))


def demo(
    out: Out = None,
    files: Annotated[
        Path | None,
        Option(metavar="DIR", help="Only write its recordings, chats and sheets, for the guides."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take the demo out of the workspace.")] = False,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Fill a workspace with synthetic calls and chats, simulated raters and simulated judges."""
    if files and remove:
        raise InputError("Give --files or --remove, not both")
    if files:
        return say(f"Wrote synthetic calls, chats and scores to {secondear.demo_files(files)}", as_json)
    if remove:
        return say(
            f"Removed the demo's {secondear.remove_demo(workspace=workspace):,} conversations.", as_json
        )
    with progress_bar() as on_progress:
        result = secondear.demo(workspace=workspace, on_progress=on_progress)
        report = secondear.write_report(result, out, on_progress=on_progress)
    _show(result, report, as_json)
    return note(_NEXT)


def _asks_a_model(judges: list[str] | None, workspace: Path | None) -> bool:
    from secondear.scorers.registry import judge_kind
    from secondear.workspace import Workspace

    folder = Workspace(workspace).judges_folder
    return any(judge_kind(name, folder) in ("model", "cascade") for name in judges or ())


def _show(result: "RunResult", report: Path | None, as_json: bool, asked_to_split: bool = False) -> None:
    from secondear.features.run.views.document import run_document
    from secondear.features.run.views.terminal import run_notes, run_summary

    show(run_notes(result), stderr=True)
    if as_json:
        show_json(run_document(result, report))
    else:
        show(run_summary(result, report, asked_to_split))
    if result.failed:
        raise Exit(EXIT_SOME_FAILED)

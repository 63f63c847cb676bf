"""`secondear run` and `secondear demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

import secondear
from secondear.cli import options
from secondear.cli.output import EXIT_SOME_FAILED, note, progress_bar, show, show_json

if TYPE_CHECKING:
    from secondear import RunResult

Out = Annotated[
    Path | None, Option(metavar="FILE.html", help="The report. Default: report.html in the workspace.")
]


def run(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="Files, folders or URLs. With none, what the workspace holds."),
    ] = None,
    judge: Annotated[str, Option(metavar="builtin|none", help="Who scores the calls.")] = "builtin",
    agent_channel: Annotated[
        Literal["left", "right"] | None,
        Option(help="The agent's side, unless a call says otherwise. Default: right."),
    ] = None,
    transcribe: Annotated[
        bool, Option("--transcribe", help="Transcribe each speaker. Downloads Whisper once.")
    ] = False,
    transcribe_model: Annotated[
        str | None, Option(metavar="NAME", help="A Whisper size, hub name or folder. Default: small.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="ATTRIBUTE", help="Compare by this first. Repeatable.")
    ] = None,
    out: Out = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes to use. Default: one a core.")
    ] = None,
    where: options.Where = None,
    since: options.Since = None,
    until: options.Until = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    date_order: options.DateOrder = None,
) -> None:
    """Measure and judge calls, and write a report to listen to."""
    with progress_bar() as on_progress:
        result = secondear.run(
            sources or [],
            judge=judge,
            agent_channel=agent_channel,
            transcribe=transcribe,
            transcribe_model=transcribe_model,
            where=where or (),
            since=since,
            until=until,
            by=by or (),
            workers=workers,
            workspace=workspace,
            table_options=secondear.TableOptions(
                encoding=encoding, delimiter=delimiter, decimal=decimal, sheet=sheet, date_order=date_order
            ),
            on_progress=on_progress,
        )
        report = secondear.write_report(result, out, workers=workers, on_progress=on_progress)
    _show(result, report, as_json)


def demo(out: Out = None, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Run the main job on twelve bundled synthetic calls."""
    with progress_bar() as on_progress:
        result = secondear.demo(workspace=workspace, on_progress=on_progress)
        report = secondear.write_report(result, out, on_progress=on_progress)
    _show(result, report, as_json)
    note('Next, try "secondear run FOLDER" on your own calls, or "secondear export calls.csv".')


def _show(result: "RunResult", report: Path, as_json: bool) -> None:
    from secondear.report.run_json import run_document
    from secondear.report.run_text import run_notes, run_summary

    show(run_notes(result), stderr=True)
    if as_json:
        show_json(run_document(result, report))
    else:
        show(run_summary(result, report))
    if result.failed:
        raise Exit(EXIT_SOME_FAILED)

"""The main job: read, measure, judge."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from secondear.analysis.summary import summarise
from secondear.audio.transcribe import Transcriber
from secondear.formats.tables import TableOptions
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.selection import Selection
from secondear.runtime.executor import ProcessExecutor
from secondear.scorers.builtin import BuiltinJudge
from secondear.scorers.reported import ReportedFigures
from secondear.scorers.scorer import Scorer
from secondear.scorers.signal import SignalMeasures
from secondear.store import runs
from secondear.workflows.measuring import Measuring
from secondear.workflows.reading import Incoming, read_sources
from secondear.workflows.run_result import RunConversations, RunResult
from secondear.workflows.workspace import PathLike, Workspace

SAMPLES = Path(__file__).parents[1] / "samples"


def run(
    *sources: PathLike | Sequence[PathLike],
    judge: str = "builtin",
    agent_channel: Literal["left", "right"] | None = None,
    transcribe: bool = False,
    transcribe_model: str | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    by: Sequence[str] | str = (),
    workers: int | None = None,
    workspace: PathLike | None = None,
    table_options: TableOptions | None = None,
    on_progress: OnProgress = quietly,
) -> RunResult:
    """Measures and judges the conversations in `sources`, or with none, those that the workspace holds.

    Only what has changed is done again. A file that cannot be read is listed under `failed`;
    anything else that the user must mend raises InputError.
    """
    space = Workspace(workspace)
    if judge not in ("builtin", "none"):
        raise InputError(f'--judge "{judge}" is not known; use builtin or none')
    if agent_channel not in (None, "left", "right"):
        raise InputError(f'--agent-channel "{agent_channel}" is not known; use left or right')
    settings = space.settings.model_copy(update={"agent_channel": agent_channel} if agent_channel else {})
    selection = Selection.parse(where, since, until, settings.zone)
    if paths := as_paths(sources):
        incoming = read_sources(paths, settings, table_options or TableOptions())
    elif agent_channel:
        raise InputError("--agent-channel says how to read recordings; give their folder too")
    else:
        incoming = Incoming(count=space.require_conversations(), pages=space.pages(), from_workspace=True)
    signal = SignalMeasures(settings.timing)
    scorers: list[Scorer] = [signal, ReportedFigures()]
    if judge == "builtin":
        scorers.append(BuiltinJudge(signal.source))
    wants_words = transcribe or transcribe_model
    transcriber = Transcriber.load(transcribe_model or settings.transcribe_model) if wants_words else None

    with space.database.writing() as db:
        number = runs.start(db)
    measuring = Measuring(
        database=space.database,
        run=number,
        scorers=scorers,
        transcriber=transcriber,
        selection=selection,
        on_progress=on_progress,
    )
    with ProcessExecutor(workers, most_items=incoming.count) as executor:
        measuring.measure(incoming, executor)

    conversations = RunConversations(
        workspace=space, run=number, sources=[s.source.fingerprint for s in scorers]
    )
    summary = summarise(conversations, [by] if isinstance(by, str) else by)
    return RunResult(
        conversations=replace(conversations, extra_warnings=summary.swap_warnings),
        failed=sorted(measuring.failed, key=lambda failure: failure.source),
        summary=summary,
        reused=measuring.reused,
    )


def demo(**options: Any) -> RunResult:
    """`run` on the bundled calls, which are synthetic."""
    return run(SAMPLES, **options)


def as_paths(sources: Sequence[PathLike | Sequence[PathLike]]) -> list[str]:
    """Sources may be given one by one, or as a list."""
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    return [os.fspath(source) for group in groups for source in group]

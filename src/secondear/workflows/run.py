"""The main job: read, measure, judge."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from secondear.analysis.summary import summarise
from secondear.audio.transcribe import Transcriber
from secondear.formats.tables import TableOptions
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.selection import Selection
from secondear.records.settings import Settings
from secondear.records.spending import Confirm
from secondear.scorers.builtin import BuiltinJudge
from secondear.scorers.reported import ReportedFigures
from secondear.scorers.scorer import Scorer
from secondear.scorers.signal import SignalMeasures
from secondear.store import runs
from secondear.workflows.arguments import as_list, as_paths
from secondear.workflows.checking import Checking
from secondear.workflows.events import event_measures, join_events, store_events
from secondear.workflows.export import selected
from secondear.workflows.measuring import Measuring
from secondear.workflows.run_result import RunConversations, RunResult
from secondear.workflows.sources import Incoming, Sources
from secondear.workflows.workspace import PathLike, Workspace

log = logging.getLogger(__name__)

SAMPLES = Path(__file__).parents[1] / "samples"


def run(
    *sources: PathLike | Sequence[PathLike],
    judge: Sequence[str] | str = "builtin",
    rubric: Sequence[PathLike] | PathLike = (),
    presentation: Presentation = "timeline",
    repeats: int = 1,
    sample: float | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    agent_channel: Literal["left", "right"] | None = None,
    rules: PathLike | None = None,
    mask: Sequence[str] | str = (),
    transcribe: bool = False,
    transcribe_model: str | None = None,
    rated: bool = False,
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

    Only what has changed is done again. `confirm` is shown what would go to a provider, and may refuse.
    An item that cannot be read or scored is listed under `failed`; anything else that the user must
    mend raises InputError.
    """
    space = Workspace(workspace)
    selection = space.selection(where, since, until)
    checking, paths = Checking.of(space, rules, mask), as_paths(sources)
    if paths and rated:
        raise InputError("--rated picks from the workspace; give no SOURCE with it")
    if agent_channel and not paths:
        raise InputError("--agent-channel says how to read recordings; give their folder too")
    found = Sources(paths, space.settings.with_agent_channel(agent_channel), table_options or TableOptions())
    incoming = found.incoming(space, selection) if paths else stored_conversations(space, rated, selection)
    judges, rubrics = as_list(judge), as_paths([rubric])
    panel = None
    if models := [name for name in judges if name not in ("builtin", "none")]:
        from secondear.workflows.panel import Panel  # the providers' libraries take seconds to import

        rubrics = rubrics or ["voice" if incoming.has_audio else "task"]
        limits = {"concurrency": concurrency, "timeout_s": timeout}
        panel = Panel.of(space, models, rubrics, presentation, limits, max_cost, dry_run, confirm)
        panel = replace(panel, repeats=repeats, sample=sample, seed=seed)
    elif rubrics or repeats != 1 or sample is not None or dry_run:
        raise InputError(
            "--rubric, --repeats, --sample and --dry-run are for a model; add --judge google:MODEL"
        )
    scorers = local_scorers(space.settings, builtin="builtin" in judges)
    wants_words = transcribe or transcribe_model
    transcriber = (
        Transcriber.load(transcribe_model or space.settings.transcribe_model) if wants_words else None
    )

    with space.database.writing() as db:
        number = runs.start(db)
    measuring = Measuring(
        space=space,
        checking=checking,
        scorers=scorers,
        transcriber=transcriber,
        selection=selection,
        run=number,
        on_progress=on_progress,
    )
    measuring.measure(incoming, workers)
    for table in found.event_sheets:
        measuring.failed += store_events(space, table, None)[2]
    shown = [
        *(scorer.source.fingerprint for scorer in scorers),
        *(check.source.fingerprint for check in checking.checks),
    ]
    if events := event_measures(space):
        join_events(space, events)
        shown.append(events.source.fingerprint)
    conversations = RunConversations(workspace=space, run=number, sources=tuple(shown))
    judging = panel.judge(conversations, on_progress) if panel else None
    if panel:
        first = 0 if judges[0] != "builtin" else len(shown)  # the first judge named fills `judged`
        shown = [*shown[:first], *(judge.source.fingerprint for judge in panel.judges), *shown[first:]]
    if (panel or events) and checking.limited:  # a rule may limit a metric that has only now been scored
        Measuring(space=space, checking=checking).measure_stored(
            [scored.conversation.key for scored in conversations]
        )
    shown += [c.source.fingerprint for c in space.calibrations if c.base_fingerprint in shown]
    conversations = replace(conversations, sources=shown, repeats=repeats)

    if leave_out := 0 < measuring.planted < measuring.selected:
        log.warning(
            '%s planted clips are left out of the figures; see "secondear sensitivity".',
            f"{measuring.planted:,}",
        )
    summary = summarise(
        (c for c in conversations if not leave_out or c.conversation.origin != "planted"), as_list(by)
    )
    return RunResult(
        conversations=replace(conversations, extra_warnings=summary.swap_warnings),
        failed=sorted(
            measuring.failed + (judging.failed if judging else []), key=lambda failure: failure.source
        ),
        summary=summary,
        verdicts=space.verdicts(),
        reused=measuring.reused,
        plans=judging.plans if judging else [],
        bills=panel.bills(judging, number, summary) if panel and judging else {},
        dry_run=dry_run,
    )


def demo(**options: Any) -> RunResult:
    """`run` on the bundled calls, which are synthetic."""
    return run(SAMPLES, **options)


def local_scorers(settings: Settings, builtin: bool) -> list[Scorer]:
    signal = SignalMeasures(settings.timing)
    return [signal, ReportedFigures(), *([BuiltinJudge(signal.source)] if builtin else [])]


def stored_results(space: Workspace, picked: Mapping[str, Any], by: Sequence[str]) -> RunResult:
    """What is stored, summed up as a run would be, with every judge's scores and no new scoring.

    It is for a report: no run stands behind it, so only its `worst` conversations can be read.
    """
    space.require_conversations()
    found = selected(space.all_scored(), space.selection(**picked))
    return RunResult(
        conversations=RunConversations(workspace=space, run=0, sources=None),
        failed=[],
        summary=summarise((scored for scored in found if not scored.conversation.is_awaited), by),
        verdicts=space.verdicts(),
        reused=0,
    )


def measure_stored(space: Workspace, keys: Sequence[str], on_progress: OnProgress) -> list[Failure]:
    """Brings the local scores of these conversations up to date."""
    scorers = local_scorers(space.settings, builtin=True)
    measuring = Measuring(space=space, checking=Checking.of(space), scorers=scorers, on_progress=on_progress)
    measuring.measure_stored(keys)
    return measuring.failed


def stored_conversations(space: Workspace, rated: bool, selection: Selection) -> Incoming:
    count, keys = space.require_conversations(), set(space.require_rated() if rated else ())

    def is_wanted(conversation: Conversation) -> bool:
        return conversation.key in keys if rated else selection.admits(conversation.origin)

    pages = ([c for c in page if not c.is_awaited and is_wanted(c)] for page in space.pages())
    return Incoming(count=len(keys) or count, pages=pages, has_audio=space.has_audio(), from_workspace=True)

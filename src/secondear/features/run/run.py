"""The main job: read, measure, judge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from secondear.features.problems.batches import problems_in
from secondear.formats.in_memory import SourceLike, accepts_data
from secondear.formats.tables import TableOptions
from secondear.pipeline.batch_run import BatchRun, ModelOptions, panel_of
from secondear.pipeline.measuring import AWAITED, NOT_SELECTED, PLANTED
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations, RunResult
from secondear.pipeline.sources import Incoming, Sources
from secondear.pipeline.summary.summary import summarise
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.row_counts import RowCounts
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.records.settings import AgentChannel
from secondear.records.spending import Confirm, RequestFiles, spending_for
from secondear.runtime.cluster import ClusterExecutor
from secondear.runtime.executor import in_threads
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, source_paths
from secondear.workspace.selecting import selected

SAMPLES = Path(__file__).parents[2] / "samples"


@accepts_data
def run(
    *sources: SourceLike,
    judge: Sequence[str] | str = "builtin",
    rubric: Sequence[PathLike] | PathLike = (),
    presentation: Presentation = "timeline",
    judge_tools: PathLike | None = None,
    repeats: int = 1,
    sample: float | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    batch: bool = False,
    requests: PathLike | None = None,
    replies: PathLike | None = None,
    confirm: Confirm | None = None,
    agent_channel: AgentChannel | None = None,
    role: Mapping[str, str] | Sequence[str] | str = (),
    rules: PathLike | None = None,
    mask: Sequence[str] | str = (),
    separate: bool = False,
    transcribe: bool = False,
    transcribe_model: str | None = None,
    full_transcript: bool = False,
    rated: bool = False,
    readmit: bool = False,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    by: Sequence[str] | str = (),
    workers: int | None = None,
    cluster: str | None = None,
    workspace: PathLike | None = None,
    table_options: TableOptions | None = None,
    on_progress: OnProgress = quietly,
) -> RunResult:
    """Measures and judges the conversations in `sources`, or with none, those that the workspace holds.

    A source is a path, dictionaries as in a JSON Lines file, or a polars or pandas frame.
    Only what has changed is done again. `cluster` is the address of a Dask scheduler.
    `confirm` is shown what would go to a provider, and may refuse. `batch` uses its batch API.
    With `requests` (a file to write) or `replies` (a file to read), nothing is sent.
    An item that cannot be read or scored is listed under `failed`; anything else that the user must
    mend raises InputError.
    """
    space = Workspace(workspace)
    selection = space.selection(where, since, until)
    paths = source_paths(sources)
    judges = as_list(judge)
    if paths and rated:
        raise InputError("--rated picks from the workspace; give no SOURCE with it")
    if agent_channel and not paths:
        raise InputError("--agent-channel says how to read recordings; give their folder too")
    if role and not paths:
        raise InputError("--role says how to read transcripts; give their folder too")
    settings = space.settings.with_agent_channel(agent_channel).with_roles(role)
    inputs = Sources(paths, settings, table_options or TableOptions())
    remote = ClusterExecutor(cluster) if cluster is not None else None
    incoming = (
        inputs.incoming(space, selection, remote.in_order if remote else in_threads, readmit)
        if paths
        else stored_conversations(space, rated, selection)
    )
    limits = {"concurrency": concurrency, "timeout_s": timeout}
    spending = spending_for(space.settings.judging, limits, max_cost, dry_run, confirm)
    spending = replace(spending, batch=batch, files=RequestFiles.of(requests, replies))
    model_options = ModelOptions(
        rubrics=as_paths([rubric]),
        presentation=presentation,
        tools_of=judge_tools,
        mask=as_list(mask),
        repeats=repeats,
        sample=sample,
        seed=seed,
    )
    panel = panel_of(space, judges, model_options, incoming.has_audio, spending)
    transcribe = transcribe or full_transcript
    scoring_options = ScoringOptions(
        judges=judges,
        rules=rules,
        mask=as_list(mask),
        separate=separate,
        transcribe_model=transcribe_model or (space.settings.transcribe_model if transcribe else None),
        full_transcript=full_transcript,
    )
    pipeline = replace(Pipeline.of(space, scoring_options, on_progress), cluster=remote, workers=workers)
    batch_run = BatchRun(pipeline=pipeline, judges=judges, spending=spending, panel=panel)
    with remote or nullcontext():
        result = batch_run.carry_out(incoming, selection, as_list(by), inputs.event_sheets)
    if result.dry_run:
        return result
    whole = replace(result.conversations, sources=None)  # an earlier judge's findings count too
    return replace(result, problems=problems_in(space, lambda: whole, discovers=True))


def stored_results(space: Workspace, picked: Mapping[str, Any], by: Sequence[str]) -> RunResult:
    """Sums up what is stored as a run would, with every judge's scores and no new scoring.

    It is for a report: no run stands behind it, so only its `worst` conversations can be read.
    """
    space.require_conversations()
    selection = space.selection(**picked)
    by_reason: Counter[str | None] = Counter()

    def counted() -> Iterator[ScoredConversation]:
        for scored in space.all_scored(unbiased=True):
            by_reason[_why_left_out(scored.conversation, selection)] += 1
            yield scored

    conversations = selected(counted(), selection)
    summary = summarise((scored for scored in conversations if not scored.conversation.is_awaited), by)
    left_out = {reason: count for reason, count in by_reason.items() if reason}
    rows = RowCounts(read=by_reason.total(), used=by_reason[None], left_out=left_out)
    return RunResult(
        conversations=RunConversations(workspace=space, run=0, sources=None),
        failed=[],
        summary=summary,
        verdicts=space.verdicts(),
        reused=0,
        problems=problems_in(space, lambda: selected(space.all_scored(), selection), store=False),
        rows=rows.without(rows.used - summary.conversations, NOT_SELECTED),
    )


def measure_stored(space: Workspace, keys: Sequence[str], on_progress: OnProgress) -> list[Failure]:
    """Brings the local scores of these conversations up to date."""
    return Pipeline.of(space, ScoringOptions(judges=["builtin"]), on_progress).rescore(keys)


def stored_conversations(space: Workspace, rated: bool, selection: Selection) -> Incoming:
    count = space.require_conversations()
    keys = set(space.require_answered() if rated else ())
    left_out: Counter[str] = Counter()

    def wanted(page: Sequence[Conversation]) -> Iterator[Conversation]:
        for conversation in page:
            reason = _why_left_out(conversation, selection)
            if rated and not conversation.is_awaited:
                reason = None if conversation.key in keys else "not rated"
            if reason:
                left_out[reason] += 1
            else:
                yield conversation

    return Incoming(
        count=len(keys) or count,
        pages=(list(wanted(page)) for page in space.pages()),
        has_audio=space.has_audio(),
        from_workspace=True,
        left_out=left_out,
    )


def _why_left_out(conversation: Conversation, selection: Selection) -> str | None:
    if conversation.is_awaited:
        return AWAITED
    return None if selection.admits(conversation.origin) else PLANTED

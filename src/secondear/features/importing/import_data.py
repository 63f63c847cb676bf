"""Bringing conversations, ratings and events into the workspace. Only the cheap checks are run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Unpack

from secondear.features.importing.import_ratings import RatingsImport
from secondear.features.problems.batches import has_problems, problems_in
from secondear.features.validation.rating_sources import SheetOptions
from secondear.formats.in_memory import SourceLike, accepts_data
from secondear.formats.tables import TableOptions
from secondear.pipeline.events import StoredEvents, event_measures, store_events
from secondear.pipeline.measuring import UNREADABLE, MeasuringCounts
from secondear.pipeline.namesakes import SHARED_ID
from secondear.pipeline.observations import selection_of
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sources import Sources
from secondear.pipeline.summary.unchecked import unknown_metric_notes
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.selection import instant
from secondear.records.settings import AgentChannel
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names
from secondear.workspace.forgotten import FORGOTTEN


@dataclass(kw_only=True)
class ImportResult(Result):
    conversations: int = 0
    known_conversations: int = 0  # how many of those were already stored, unchanged
    updated_conversations: int = 0  # and how many were stored with fewer turns
    ratings: int = 0  # by people
    judge_scores: int = 0
    unchanged: int = 0  # of those ratings and scores
    rated_items: int = 0
    raters: int = 0
    dimensions: list[str] = field(default_factory=list)
    events: int = 0
    events_complete_until: datetime | None = None
    event_metrics: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    rows: RowCounts = field(default_factory=RowCounts)  # a row is a conversation, a score or an event


@accepts_data
def import_data(
    *sources: SourceLike,
    rubric: PathLike | None = None,
    rules: PathLike | None = None,
    mask: Sequence[str] | str = (),
    complete_until: str | None = None,
    agent_channel: AgentChannel | None = None,
    role: Mapping[str, str] | Sequence[str] | str = (),
    readmit: bool = False,
    on_progress: OnProgress = quietly,
    **options: Unpack[SheetOptions],
) -> ImportResult:
    """Reads recordings, logs, traces, ratings and events. `rubric` names the wording that people answered."""
    check_names(options, SheetOptions.__annotations__)
    space = Workspace(options.get("workspace"))
    result = ImportResult()
    selection = selection_of(space, options)
    pipeline = Pipeline.of(
        space, ScoringOptions(rules=rules, mask=as_list(mask), hears_audio=False), on_progress
    )
    until = None
    if complete_until:
        until = instant("--complete-until", complete_until, space.settings.zone, days_later=1)
    inputs = Sources(
        as_paths(sources),
        space.settings.with_agent_channel(agent_channel).with_roles(role),
        options.get("table_options") or TableOptions(),
    )
    run = None
    if inputs.has_conversations:
        sheets = inputs.take_ratings()
        incoming = inputs.incoming(space, selection, readmit=readmit)
        if pipeline.has_limits or has_problems(space):  # so that its conversations can be read again
            run = pipeline.start_run()
        tally = pipeline.take(incoming, selection, run)
        space.warn_of_demo()
        _count_conversations(result, tally)
    else:
        sheets = [file.uri for file in inputs.others if file.named or file.kind != "other"]
        if not (sheets or inputs.event_sheets):
            raise inputs.unrecognised()
    if sheets:
        try:
            ratings = RatingsImport(space, sheets, rubric, options)
        except InputError as error:
            if inputs.take_ratings() or inputs.has_conversations:
                raise
            raise InputError(f"{inputs.unrecognised(sheets)} As ratings: {error}") from None
        stored = ratings.store(readmit)
        result.rows += stored.pop("rows")
        result.warnings += stored.pop("warnings")
        vars(result).update(stored)
    for table in inputs.event_sheets:
        _count_events(result, store_events(space, table, until), table.frame.height)
    if measures := event_measures(space):
        pipeline.join_events()
        result.event_metrics = list(measures.metrics)
    if run:
        imported = RunConversations(workspace=space, run=run, sources=None)
        result.warnings += unknown_metric_notes(pipeline.rules, imported)
        problems_in(space, lambda: imported)
    return result


def _count_conversations(result: ImportResult, tally: MeasuringCounts) -> None:
    result.conversations = tally.selected
    result.known_conversations = tally.reused
    result.updated_conversations = tally.updated
    result.failed = tally.failed
    result.rows = tally.rows
    result.warnings = tally.notes + _shared_id_notes(tally)


def _count_events(result: ImportResult, events: StoredEvents, rows_read: int) -> None:
    result.events += events.count
    result.events_complete_until = events.complete_until
    result.failed += events.failed
    readable = RowCounts.all_used(rows_read).without(len(events.failed), UNREADABLE)
    result.rows += readable.without(events.forgotten, FORGOTTEN)


def _shared_id_notes(tally: MeasuringCounts) -> list[str]:
    if not tally.with_shared_id:
        return []
    more = f" and {tally.with_shared_id - 1:,} more" if tally.with_shared_id > 1 else ""
    return [f"{tally.shared_id}{more}: {SHARED_ID}"]

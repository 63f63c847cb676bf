"""Bringing conversations and ratings into the workspace, without scoring anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack

from secondear.formats.chat_log import is_chat_log
from secondear.formats.files import find_files
from secondear.formats.ratings import is_ratings_sheet
from secondear.formats.tables import TableOptions
from secondear.records.conversation import Failure
from secondear.records.progress import OnProgress, quietly
from secondear.records.selection import Selection
from secondear.runtime.executor import ProcessExecutor
from secondear.workflows.arguments import as_paths
from secondear.workflows.import_ratings import RatingsImport
from secondear.workflows.measuring import Measuring
from secondear.workflows.rated import SheetOptions, check_names, selection_of, sheet_files
from secondear.workflows.reading import Incoming, read_sources
from secondear.workflows.workspace import PathLike, Workspace


@dataclass(kw_only=True)
class ImportResult:
    conversations: int = 0
    ratings: int = 0  # by people
    judge_scores: int = 0
    unchanged: int = 0  # of those ratings and scores
    rated_items: int = 0
    raters: int = 0
    dimensions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def import_data(
    *sources: PathLike | Sequence[PathLike],
    rubric: PathLike | None = None,
    on_progress: OnProgress = quietly,
    **options: Unpack[SheetOptions],
) -> ImportResult:
    """Reads recordings, chat logs and sheets of ratings. `rubric` names the wording that people answered."""
    check_names(options, SheetOptions.__annotations__)
    space, paths, result = Workspace(options.get("workspace")), as_paths(sources), ImportResult()
    table_options, files = options.get("table_options") or TableOptions(), find_files(paths)
    if any(file.kind == "audio" or is_chat_log(file) for file in files):
        sheets = [f.uri for f in files if f.kind == "table" and is_ratings_sheet(f.uri, table_options)]
        incoming = read_sources(paths, space.settings, table_options, without=sheets)
        storing = store_sources(space, incoming, selection_of(space, options), on_progress)
        result.conversations, result.failed = storing.selected, storing.failed
    else:
        sheets = sheet_files(paths)
    if sheets:
        ratings = RatingsImport(space, sheets, rubric, options)
        vars(result).update(ratings.store())
    return result


def store_sources(
    space: Workspace, incoming: Incoming, selection: Selection, on_progress: OnProgress
) -> Measuring:
    storing = Measuring.start(space.database, (), selection, on_progress)
    with ProcessExecutor(1) as executor:
        storing.measure(incoming, executor)
    return storing

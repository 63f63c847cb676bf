"""Reading planted clips, their manifests and their ratings from files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from secondear.features.importing.import_ratings import RatingsImport
from secondear.features.validation.rating_sources import SheetOptions
from secondear.formats.files import find_files
from secondear.formats.manifest import manifest_rows
from secondear.formats.ratings import is_ratings_sheet
from secondear.formats.tables import TableOptions
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Conversation, Failure
from secondear.records.planted import UNDAMAGED
from secondear.records.progress import OnProgress
from secondear.records.row_counts import RowCounts
from secondear.records.selection import Selection
from secondear.store import conversations
from secondear.workspace import Workspace

_OF_A_CLIP = ("original", "original_hash", "defect", "severity", "start_s", "end_s")


def import_clips(
    scratch: Workspace, paths: Sequence[str], options: SheetOptions, on_progress: OnProgress
) -> tuple[list[str], list[Failure], RowCounts]:
    """Imports the clips, manifests and ratings. Returns warnings, failures and the ratings' rows."""
    files = find_files(paths)
    table_options = options.get("table_options") or TableOptions()
    named = {file.uri for file in files if file.named}
    failed: list[Failure] = []
    if recordings := [file.uri for file in files if file.kind == "audio"]:
        pipeline = Pipeline.of(scratch, ScoringOptions(hears_audio=False), on_progress)
        incoming = Sources(recordings, scratch.settings, table_options).incoming(scratch, Selection())
        failed = pipeline.take(incoming, Selection()).failed
    sheets = {
        file.uri: manifest_rows(file.uri, table_options)
        for file in files
        if file.kind == "table" or (file.named and file.kind != "audio")
    }
    _tag(scratch, [row for rows in sheets.values() for row in rows or ()])
    ratings = [
        uri
        for uri, rows in sheets.items()
        if rows is None and (uri in named or is_ratings_sheet(uri, table_options))
    ]
    if not ratings:
        return [], failed, RowCounts()
    unselected = options | {"where": (), "since": None, "until": None}
    importer = RatingsImport(scratch, ratings, None, unselected, attributes=_OF_A_CLIP)
    imported = importer.store()
    skipped = importer.sheet_rows.used - imported["ratings"] - imported["judge_scores"]
    return imported["warnings"], failed, importer.sheet_rows.without(skipped, "by the built-in judge")


def _tag(space: Workspace, rows: Sequence[dict[str, Any]]) -> None:
    with space.database.writing() as db:
        keys = dict(conversations.ids_and_keys(db))
        for row in rows:
            key = keys.get(row["item"]) or keys.get(row["item"].rpartition(".")[0])
            known = conversations.with_keys(db, [key])[key] if key else Conversation.awaited(row["item"])
            tags = {"defect": UNDAMAGED} | {name: row[name] for name in _OF_A_CLIP if row[name] is not None}
            conversations.save(db, [replace(known, tags=tags, origin="planted")])

"""What `audit`, `gate` and `cohorts` work on: the conversations in SOURCEs, or else the workspace's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

import polars as pl

from secondear.formats import runs
from secondear.formats.tables import TableOptions, read_table
from secondear.pipeline.observation_table import of_conversations, stacked
from secondear.pipeline.spellings import with_one_spelling
from secondear.records.errors import InputError
from secondear.records.observations import STATED_ID, Observations, stated
from secondear.records.selection import Condition, Selection
from secondear.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from secondear.pipeline.sources import Sources


class SelectionOptions(TypedDict, total=False):
    where: Sequence[str] | str
    since: str | None
    until: str | None
    workspace: PathLike | None
    table_options: TableOptions | None


def selection_of(space: Workspace, options: SelectionOptions) -> Selection:
    return space.selection(options.get("where", ()), options.get("since"), options.get("until"))


def observe(
    space: Workspace, paths: Sequence[str], options: SelectionOptions, named: Sequence[Condition] = ()
) -> Observations:
    """Reads the selected rows, and counts the others. `named` are further conditions that will be asked."""
    selection = selection_of(space, options)
    if paths:
        data = _of_sources(space, paths, options.get("table_options") or TableOptions())
    else:
        space.require_conversations()
        space.warn_of_demo()
        data = _with_stated_ids(of_conversations(space.all_scored(unbiased=True)))
    if data.frame.is_empty():
        raise InputError(f"{', '.join(paths) or space.folder} holds no rows to compare.")
    if "origin" in data.frame and not selection.admits("planted"):
        data = data.only(data.frame["origin"].cast(pl.String).ne_missing("planted"), "a planted clip")
        if not data.frame.is_empty():
            data = replace(data, frame=stacked([data.frame]))  # without the clips' columns
    data = with_one_spelling(data, [*selection.conditions, *named])
    unselected = data
    if selection:
        matches = data.matches(selection)
        data = data.only(matches.is_not_null(), "no value for what the selection tests")
        data = data.only(matches.drop_nulls(), "outside the selection")
    if data.frame.is_empty():
        raise selection.nothing_matched(set(data.frame.columns) - {STATED_ID}, _texts(unselected, selection))
    return replace(data, notes=(*data.notes, *_placeholder_notes(data.frame)))


def _texts(data: Observations, selection: Selection) -> dict[str, list[str]]:
    """Returns the distinct values of each text column that the selection tests."""
    columns = {c.key: data.frame[data.name(c.key, "--where")] for c in selection.conditions}
    return {
        key: column.drop_nulls().unique().to_list()
        for key, column in columns.items()
        if column.dtype == pl.String
    }


def _of_sources(space: Workspace, paths: Sequence[str], options: TableOptions) -> Observations:
    from secondear.pipeline.pipeline import Pipeline, ScoringOptions  # slow to import, and only files need it
    from secondear.pipeline.sources import Sources

    sources = Sources(paths, space.settings, options)
    if not sources.has_conversations:
        return _of_sheets(space, sources, options)
    with Workspace.scratch(space.settings) as scratch:
        pipeline = replace(Pipeline.of(space, ScoringOptions()), space=scratch)
        tally = pipeline.take(sources.incoming(scratch, Selection()), Selection())
        failed = tally.failed + pipeline.take_events(sources.event_sheets)
        if not tally.selected:
            raise InputError(f"Nothing could be read. {failed[0].source}: {failed[0].error}")
        data = _with_stated_ids(of_conversations(scratch.all_scored()))
    notes = []
    if failed:
        notes.append(f"Left out {len(failed):,} items, such as {failed[0].source}: {failed[0].error}")
    for reason, count in tally.rows.left_out.items():
        data = data.also_read(count, reason)
    return replace(data, notes=(*data.notes, *notes, *tally.notes), unreadable=len(tally.failed))


def _of_sheets(space: Workspace, sources: "Sources", options: TableOptions) -> Observations:
    if not (files := [file.uri for file in sources.others if file.named or file.kind != "other"]):
        raise sources.unrecognised()
    tables = [
        sources.tables.get(uri) or read_table(uri, expected=runs.EXPECTED, options=options) for uri in files
    ]
    parts = [runs.read_runs(table, space.settings.zone) for table in tables]
    frames = []
    for part, uri in zip(parts, files, strict=True):
        frame = part.frame
        if STATED_ID not in frame and len(parts) > 1:
            # With no ids, a row is known to be a copy only if its whole sheet is.
            original = next(place for place, other in enumerate(parts) if other.frame.equals(part.frame))
            frame = frame.with_columns(pl.format("{} of {}", "id", pl.lit(files[original])).alias(STATED_ID))
        frames.append(frame if "source" in frame else frame.with_columns(source=pl.lit(uri)))
    return Observations(
        frame=stacked(frames),
        truths=frozenset().union(*(part.truths for part in parts)),
        notes=tuple(note for part in parts for note in part.notes),
        guesses=tuple(guess for part in parts for guess in part.guesses),
    )


def _with_stated_ids(data: Observations) -> Observations:
    if "id" not in data.frame:
        return data
    return replace(data, frame=data.frame.with_columns(data.frame["id"].alias(STATED_ID)))


def _placeholder_notes(frame: pl.DataFrame) -> list[str]:
    notes = []
    for name in ("user", "task"):
        if name not in frame:
            continue
        placeholders = frame.select(pl.col(name).filter(stated(name).is_null()))[name].drop_nulls()
        if len(placeholders) > 1:
            notes.append(
                f'{len(placeholders):,} rows have a {name} such as "{placeholders[0]}", which is read as no '
                f"{name}. They do not count as one."
            )
    return notes

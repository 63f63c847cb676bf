"""What `audit`, `gate` and `cohorts` work on: the conversations in SOURCEs, or else the workspace's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from itertools import islice
from math import isnan, nan
from statistics import fmean
from typing import Any, TypedDict

import polars as pl

from secondear.formats import runs
from secondear.formats.tables import TableOptions, read_table
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.sources import Sources
from secondear.records.errors import InputError
from secondear.records.observations import GAPS, Judged, Observations
from secondear.records.score import Metric, Source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.workspace import PathLike, Workspace

_ROWS_AT_ONCE = 5000
_LONGEST_TEXT = 200
_PREFIXES = {"person": "people.", "reviewer": "agreed."}


class SelectionOptions(TypedDict, total=False):
    where: Sequence[str] | str
    since: str | None
    until: str | None
    workspace: PathLike | None
    table_options: TableOptions | None


def observe(space: Workspace, paths: Sequence[str], options: SelectionOptions) -> Observations:
    selection = space.selection(options.get("where", ()), options.get("since"), options.get("until"))
    if paths:
        observations = _of_sources(space, paths, options.get("table_options") or TableOptions())
    else:
        space.require_conversations()
        space.warn_of_demo()
        observations = of_conversations(space.all_scored(unbiased=True))
    if observations.frame.is_empty():
        raise InputError(f"{', '.join(paths) or space.folder} holds no rows to compare.")
    if "origin" in observations.frame and not selection.admits("planted"):
        real = observations.frame.filter(observations.frame["origin"].ne_missing("planted"))
        observations = replace(
            observations, frame=real if real.is_empty() else _stacked([real])
        )  # without their columns
    if selection:
        observations = observations.only(observations.mask(selection))
    if observations.frame.is_empty():
        raise selection.nothing_matched(observations.frame.columns)
    return observations


def _of_sources(space: Workspace, paths: Sequence[str], options: TableOptions) -> Observations:
    sources = Sources(paths, space.settings, options)
    if not sources.has_conversations:
        if not (files := [file.uri for file in sources.others if file.named or file.kind != "other"]):
            raise sources.unrecognised()
        parts = [
            runs.read_runs(
                sources.tables.get(uri) or read_table(uri, expected=runs.EXPECTED, options=options),
                space.settings.zone,
            )
            for uri in files
        ]
        frames = [
            part.frame.with_columns(source=pl.lit(uri)) if "source" not in part.frame else part.frame
            for part, uri in zip(parts, files, strict=True)
        ]
        truths = frozenset().union(*(part.truths for part in parts))
        notes = tuple(note for part in parts for note in part.notes)
        return Observations(frame=_stacked(frames), truths=truths, notes=notes)
    with Workspace.scratch(space.settings) as scratch:
        pipeline = replace(Pipeline.of(space, ScoringOptions()), space=scratch)
        tally = pipeline.take(sources.incoming(scratch, Selection()), Selection())
        failed = tally.failed + pipeline.take_events(sources.event_sheets)
        if not tally.selected:
            raise InputError(f"Nothing could be read. {failed[0].source}: {failed[0].error}")
        notes = tuple(
            f"Left out {len(failed):,} items, such as {failure.source}: {failure.error}"
            for failure in failed[:1]
        )
        return replace(of_conversations(scratch.all_scored()), notes=notes)


def of_conversations(conversations: Iterable[ScoredConversation]) -> Observations:
    gathering = _Gathering()
    frames = []
    rows = (gathering.row(scored) for scored in conversations if not scored.conversation.is_awaited)
    while page := list(islice(rows, _ROWS_AT_ONCE)):
        frames.append(
            pl.DataFrame(
                [
                    _series(name, [row.get(name) for row in page])
                    for name in dict.fromkeys(name for row in page for name in row)
                ]
            )
        )
    judged = {
        name: Judged(
            sources=tuple(sources),
            dimension=name.rpartition(".")[2],
            served_models=tuple(sorted(gathering.served[name])),
            superseded=name in gathering.superseded,
        )
        for name, sources in gathering.judges.items()
    }
    return Observations(
        frame=_stacked(frames), metrics=gathering.metrics, judged=judged, truths=frozenset(gathering.truths)
    )


class _Gathering:
    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.judges: dict[str, dict[Source, None]] = defaultdict(dict)
        self.served: dict[str, set[str]] = defaultdict(set)
        self.superseded: set[str] = set()
        self.truths: set[str] = set()

    def row(self, scored: ScoredConversation) -> dict[str, Any]:
        conversation = scored.conversation
        given: dict[str, list[float]] = defaultdict(list)
        latest: dict[str, str] = {}
        for assessment in scored.assessments:
            prefix = (
                f"{assessment.source.name}."
                if assessment.source.kind == "judge"
                else _PREFIXES.get(assessment.source.kind, "")
            )
            for score in assessment.scores:
                name = prefix + score.metric
                if name not in self.metrics:
                    self.metrics[name] = assessment.source.metric(score.metric)
                if score.status == "failed":
                    given[name].append(nan)
                elif score.value is not None:
                    given[name].append(score.value)
                if assessment.source.kind == "judge":
                    self.judges[name][assessment.source] = None
                    self.superseded |= {latest.get(score.metric, name)} - {name}
                    latest[score.metric] = name
                    self.served[name].update(filter(None, [assessment.details.get("served_model")]))
        opening = " ".join([turn.text for turn in conversation.transcript if turn.role == "caller"][:2])
        fields = conversation.fields()
        self.truths.update(name for name, value in fields.items() if isinstance(value, bool))
        return {
            **{name: fmean([v for v in values if not isnan(v)] or values) for name, values in given.items()},
            **{
                name: value[:_LONGEST_TEXT] if isinstance(value, str) else value
                for name, value in fields.items()
            },
            "key": conversation.key,
            "source": conversation.source,
            "started_at": conversation.started_at.astimezone(UTC) if conversation.started_at else None,
            "opening": opening[: 2 * _LONGEST_TEXT] or None,
            GAPS: [moment.duration_s for moment in scored.moments if moment.kind == "response_gap"] or None,
        }


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    if str in kinds:
        return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
    if kinds and kinds <= {int, float, bool}:
        return pl.Series(name, [None if value is None else float(value) for value in values], pl.Float64)
    return pl.Series(name, values)


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    frame = pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()
    return frame.select(column for column in frame if column.count())

"""Scored conversations as a table, with a row for each and a column for each metric and attribute."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from itertools import islice
from math import isnan, nan
from statistics import fmean
from typing import Any

import polars as pl

from secondear.records.observations import GAPS, Judged, Observations
from secondear.records.score import Metric, Source
from secondear.records.scored import ScoredConversation
from secondear.records.unreached import rated_assessments, rated_fields, reached_nobody, unreached_notes

_ROWS_AT_ONCE = 5000
_LONGEST_TEXT = 200
_CATEGORY = "category of "
_PREFIXES = {"person": "people.", "reviewer": "agreed."}
_MOST_ATTRIBUTES = 200  # beyond these, an attribute must be common to become a column
_COMMON_SHARE = 0.01
_ALWAYS_COLUMNS = {"id", "agent", "user", "language", "origin", "reward", "end_reason", "task", "domain"}


def of_conversations(conversations: Iterable[ScoredConversation]) -> Observations:
    gathering = _Gathering()
    frames = []
    rows = filter(None, map(gathering.row, conversations))
    while page := list(islice(rows, _ROWS_AT_ONCE)):
        names = dict.fromkeys(name for row in page for name in row)
        frames.append(pl.DataFrame([_series(name, [row.get(name) for row in page]) for name in names]))
    frame, notes = gathering.attributes.settled(stacked(frames))
    # A user's own column, such as "outcome", keeps its name and is never mixed with ours.
    ours = {name for name in gathering.categories if name not in frame}
    frame = frame.rename({_CATEGORY + name: name for name in ours})
    frame = frame.drop(_CATEGORY + name for name in gathering.categories - ours)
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
        frame=frame,
        metrics=gathering.metrics,
        judged=judged,
        truths=frozenset(gathering.truths),
        categories=frozenset(ours),
        answered={name: dict(gathering.answered[name]) for name in ours},
        notes=(*notes, *unreached_notes(gathering.unreached)),
    ).also_read(gathering.awaited, "rated, but the conversation has not been imported")


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Puts frames one under another, and drops the columns that are empty."""
    frame = pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()
    return frame.select(column for column in frame if column.count())


class _Attributes:
    """Keeps the table narrow. Attributes that are named after ids would make it grow with the square."""

    def __init__(self) -> None:
        self._rows = 0
        self._counts: Counter[str] = Counter()  # of the attributes that go straight into columns
        self._held_back: dict[str, dict[int, Any]] = defaultdict(dict)  # the others' values, by row

    def admitted(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Takes the next row's fields, and returns those that go straight into columns."""
        admitted = {}
        for name, whole in fields.items():
            value = whole[:_LONGEST_TEXT] if isinstance(whole, str) else whole
            if name in _ALWAYS_COLUMNS:
                admitted[name] = value
            elif name in self._counts or len(self._counts) < _MOST_ATTRIBUTES:
                self._counts[name] += 1
                admitted[name] = value
            else:
                self._held_back[name][self._rows] = value
        self._rows += 1
        return admitted

    def settled(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """Returns the frame with the commoner attributes only, and a note of the others."""
        if not self._held_back:
            return frame, ()
        counts = self._counts + Counter({name: len(values) for name, values in self._held_back.items()})
        cutoff = counts.most_common(_MOST_ATTRIBUTES + 1)[-1][1]
        rare = {name for name, n in counts.items() if n <= cutoff and n < _COMMON_SHARE * self._rows}
        late = [
            _series(name, [values.get(row) for row in range(self._rows)])
            for name, values in self._held_back.items()
            if name not in rare and name not in frame
        ]
        frame = frame.select(column for column in frame if column.name not in rare).with_columns(late)
        if not rare:
            return frame, ()
        return frame, (f'{len(rare):,} rare attributes, such as "{min(rare)}", are not analysed.',)


class _Gathering:
    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.judges: dict[str, dict[Source, None]] = defaultdict(dict)
        self.served: dict[str, set[str]] = defaultdict(set)
        self.superseded: set[str] = set()
        self.truths: set[str] = set()
        self.categories: set[str] = set()
        self.answered: dict[str, dict[Judged, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.attributes = _Attributes()
        self.awaited = 0
        self.unreached = 0

    def row(self, scored: ScoredConversation) -> dict[str, Any] | None:
        conversation = scored.conversation
        if conversation.is_awaited:
            self.awaited += 1
            return None
        opening = " ".join([turn.text for turn in conversation.transcript if turn.role == "caller"][:2])
        fields = rated_fields(scored)
        categories = {name: value for name, value in scored.categories.items() if name not in fields}
        self.categories.update(categories)
        self._note_judges(scored, categories)
        self.unreached += reached_nobody(scored)
        self.truths.update(name for name, value in fields.items() if isinstance(value, bool))
        return {
            **{_CATEGORY + name: value for name, value in categories.items()},
            **self._scores(scored),
            **self.attributes.admitted(fields),
            "key": conversation.key,
            "source": conversation.source,
            "started_at": conversation.started_at.astimezone(UTC) if conversation.started_at else None,
            "opening": opening[: 2 * _LONGEST_TEXT] or None,
            GAPS: [moment.duration_s for moment in scored.moments if moment.kind == "response_gap"] or None,
        }

    def _note_judges(self, scored: ScoredConversation, categories: Iterable[str]) -> None:
        """Notes whose answer each category is, since a rate of it is only as good as that judge."""
        for judgement in scored.judgements:
            served = tuple(filter(None, [judgement.details.get("served_model")]))
            for name in categories:
                if any(score is scored.answer_scores.get(name) for score in judgement.scores):
                    judged = Judged(sources=(judgement.source,), dimension=name, served_models=served)
                    self.answered[name][judged].append(scored.conversation.key)

    def _scores(self, scored: ScoredConversation) -> dict[str, float]:
        """Returns the mean on each metric. It is NaN where a source failed, or a judge could not tell."""
        given: dict[str, list[float]] = defaultdict(list)
        latest: dict[str, str] = {}
        for assessment in rated_assessments(scored):
            source = assessment.source
            is_judge = source.kind == "judge"
            prefix = f"{source.name}." if is_judge else _PREFIXES.get(source.kind, "")
            in_words = {metric.name for metric in source.metrics if metric.kind != "number"}
            for score in (score for score in assessment.scores if score.metric not in in_words):
                name = prefix + score.metric
                if name not in self.metrics:
                    self.metrics[name] = source.metric(score.metric)
                if score.value is not None:
                    given[name].append(score.value)
                elif score.status == "failed" or (is_judge and score.status == "cannot_tell"):
                    given[name].append(nan)
                if is_judge:
                    self.judges[name][source] = None
                    if latest.get(score.metric, name) != name:
                        self.superseded.add(latest[score.metric])
                    latest[score.metric] = name
                    self.served[name].update(filter(None, [assessment.details.get("served_model")]))
        return {name: _mean_of_known(values) for name, values in given.items()}


def _mean_of_known(values: Sequence[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return fmean(known) if known else nan


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    if str in kinds:
        return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
    if kinds and kinds <= {int, float, bool}:
        return pl.Series(name, [None if value is None else float(value) for value in values], pl.Float64)
    return pl.Series(name, values)

"""Which columns are outcomes, which describe a conversation, and which say what is not independent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

import polars as pl

from secondear.features.cohorts.analysis.attributes import (
    LEAST_SIZE,
    Attribute,
    of_numbers,
    of_text,
    of_times,
)
from secondear.pipeline.rows import numbered
from secondear.records.direction import better_by_name
from secondear.records.errors import InputError
from secondear.records.observations import GAPS, STATED_ID, Observations
from secondear.records.score import Metric
from secondear.stats.arrays import Indexes

_OTHER_OUTCOMES = re.compile(
    r"clarif|question|retr[iy]|escalat|transfer|lost|churn|duration|sale|score|complet|_time$"
)
_DESCRIBES = re.compile(r"^(is|has)_|(^|_)(age|tenure|version|tier|hour|year|size|id)$")
_INTENT = re.compile(r"(^|_)(intent|topic|category|reason_for_call|call_reason)$")
_NOT_ATTRIBUTES = ("end_reason", "platform_end_reason", "source", "key", "opening", "origin", GAPS, STATED_ID)
_IDS = ("id", "user", "trial", "seed")
_MOST_KINDS_OF_TASK = 30  # more than this are a suite's tasks, and no kind of call
_TIMES = ("date", "hour", "weekday")


@dataclass(frozen=True, kw_only=True)
class CohortColumns:
    metrics: list[Metric]  # `better` is None where it is not known
    attributes: list[Attribute]
    searched: list[int]  # places in `attributes`; the others can still be held fixed
    units: dict[str, Indexes]
    notes: list[str]


def lacks_intent(data: Observations) -> bool:
    return not (any(map(_INTENT.search, data.frame.columns)) or _task_is_a_kind(data))


def columns_of(
    data: Observations, metrics: Sequence[str], by: Sequence[str], zone: tzinfo, derived: Sequence[str] = ()
) -> CohortColumns:
    frame = data.frame
    has_times = "started_at" in data.frame
    by = [name if name in _TIMES and has_times else data.name(name, "--by") for name in by]
    usual = [
        n for n in data.numeric if n not in (*_IDS, *by) and (n in data.metrics or not _DESCRIBES.search(n))
    ]
    if data.metrics:
        usual = [name for name in usual if _is_outcome(data, name) or name in data.truths]
    chosen = [_directed(data.metric(name, "--metric")) for name in dict.fromkeys(metrics or usual)]
    if not chosen:
        raise InputError("There is nothing to compare: no column holds numbers, or yes and no.")
    attributes = []
    skipped = []
    for column in frame:
        name = column.name
        is_metric = _is_outcome(data, name) or (len(chosen) == 1 and name == chosen[0].name)
        # An outcome would only restate a metric, and so would the category that a metric counts.
        is_metric |= name == "outcome" and name in data.categories
        is_metric |= any(re.match(rf"{re.escape(name)}\s*!?=", metric.name) for metric in chosen)
        if column.dtype == pl.Datetime:
            attributes += [attribute for attribute in of_times(column, zone) if attribute.name not in frame]
        elif name == GAPS or (name not in by and (name in _NOT_ATTRIBUTES or is_metric)):
            continue
        elif name not in by and (name in _IDS or (name == "task" and not _task_is_a_kind(data))):
            skipped.append(name)
        elif column.dtype == pl.Float64 and not name.endswith("_id"):
            if column.is_finite().any():
                attributes.append(of_numbers(column, name in data.truths))
        elif attribute := of_text(column, name in derived):
            attributes.append(attribute)
        else:
            skipped.append(name)
    attributes = [attribute for attribute in attributes if attribute.codes.min() != attribute.codes.max()]
    wanted = {*by, *_TIMES} if "started_at" in by else set(by)
    searched = [place for place, attribute in enumerate(attributes) if not by or attribute.name in wanted]
    notes = []
    if skipped := [name for name in skipped if name != "id" or name in by]:
        notes.append(
            f"Skipped as ids or free text, with too few values that {LEAST_SIZE} conversations share: "
            f"{', '.join(skipped)}."
        )
    not_independent = ("user", "task", "id") if data.ids_repeat else ("user", "task")
    units = {
        name: codes
        for name in not_independent
        if name in frame and (codes := numbered(data.units(name))).max() + 1 < frame.height
    }
    notes += [f"Conversations of one {name} are not counted as independent." for name in units]
    return CohortColumns(metrics=chosen, attributes=attributes, searched=searched, units=units, notes=notes)


def _task_is_a_kind(data: Observations) -> bool:
    frame = data.frame
    return "task" in frame and "trial" not in frame and frame["task"].n_unique() <= _MOST_KINDS_OF_TASK


def _is_outcome(data: Observations, name: str) -> bool:
    """Tells whether a column is an outcome, which must not define a cohort: failed calls always fail."""
    return name in data.numeric and bool(
        name in data.metrics or better_by_name(name) or _OTHER_OUTCOMES.search(name)
    )


def _directed(metric: Metric) -> Metric:
    if not metric.better and "score" in metric.name:
        return replace(metric, better="higher")
    return metric

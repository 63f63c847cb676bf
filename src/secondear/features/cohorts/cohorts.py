"""Which group of conversations is broken?"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from secondear.features.cohorts.analysis.cells import MOST_CELLS, Cells
from secondear.features.cohorts.analysis.columns import columns_of, lacks_intent
from secondear.features.cohorts.analysis.explain import Explainer
from secondear.features.cohorts.analysis.findings import CohortsResult, Finding
from secondear.features.cohorts.analysis.search import Search
from secondear.pipeline.observations import SelectionOptions, observe, selection_of
from secondear.pipeline.repeats import without_repeats
from secondear.pipeline.rows import conditions_in, rows_named
from secondear.pipeline.stored_trust import stored_trust
from secondear.pipeline.trust import standing_of
from secondear.records.cohort import Cohort
from secondear.records.errors import InputError
from secondear.records.observations import Observations
from secondear.records.selection import Condition
from secondear.scorers.embedding import MODEL, embedder
from secondear.stats.arrays import Mask
from secondear.store import cohorts as stored
from secondear.store import conversations
from secondear.text.topics import topics
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, check_names, source_paths

_LEAST_OPENINGS = 50
_TAGGED_AT_ONCE = 500


def cohorts(
    *sources: PathLike | Sequence[PathLike],
    metric: Sequence[str] | str = (),
    by: Sequence[str] | str = (),
    depth: int = 2,
    baseline: str | None = None,
    topic_model: str | None = None,
    save: str | None = None,
    finding: int = 1,
    seed: int = 0,
    **picking: Unpack[SelectionOptions],
) -> CohortsResult:
    """Searches cohorts of up to `depth` attributes. `save` keeps that `finding` under a name."""
    check_names(picking, SelectionOptions.__annotations__)
    if depth not in (1, 2, 3):
        raise InputError("--depth must be 1, 2 or 3")
    space = Workspace(picking.get("workspace"))
    paths = source_paths(sources)
    by = as_list(by)
    data, derived = rows_to_search(space, paths, picking, by, baseline, topic_model, seed)
    result, members = search(data, space, as_list(metric), by, depth, baseline, derived)
    if judged := [name for name in result.metrics if name in data.judged]:
        trust = stored_trust(space, selection_of(space, picking))
        failures = {name: trust.failed_audit(data, name) for name in judged}
        result.warnings.extend(f"{name}: {failure}" for name, failure in failures.items() if failure)
    if save is None:
        return result
    if not 1 <= finding <= len(result.findings):
        raise InputError(f"There is no finding {finding} to save; the search gives {len(result.findings)}.")
    chosen = result.findings[finding - 1]
    if paths and not chosen.selection:
        raise InputError(
            "This finding rests on a derived attribute. Import the conversations, and save it then."
        )
    keys = [] if chosen.selection else data.frame["key"].filter(members[finding - 1]).to_list()
    return replace(result, saved=save_finding(space, save, chosen, as_list(picking.get("where", ())), keys))


def rows_to_search(
    space: Workspace,
    paths: Sequence[str],
    picking: SelectionOptions,
    by: Sequence[str],
    baseline: str | None,
    topic_model: str | None = None,
    seed: int = 0,
) -> tuple[Observations, list[str]]:
    """Returns the selected rows, each conversation once, and the attributes that were derived for them."""
    data = observe(space, paths, picking, conditions_in(baseline) if baseline else ())
    earlier = None
    if baseline:
        is_earlier = rows_named(data, baseline, "--baseline", space.selection)
        data = data.only(is_earlier.is_not_null(), "cannot tell whether it belongs to the baseline")
        earlier = is_earlier.drop_nulls()
    data, _ = without_repeats(data, earlier)
    wants_topic = "topic" in by or bool(topic_model) or (not by and lacks_intent(data))
    derived = ["topic"] if wants_topic and "topic" not in data.frame else []
    if derived:
        data = _with_topics(data, topic_model, seed)
    return data, derived


def saved_cohorts(*, workspace: PathLike | None = None) -> list[Cohort]:
    with Workspace(workspace).database.reading() as db:
        return list(stored.by_name(db).values())


def search(
    data: Observations,
    space: Workspace,
    metrics: Sequence[str] = (),
    by: Sequence[str] = (),
    depth: int = 2,
    baseline: str | None = None,
    derived: Sequence[str] = (),
) -> tuple[CohortsResult, list[Mask]]:
    """Runs the search. Returns its result and the rows of each finding."""
    data = data.with_rates(metrics, "--metric")
    earlier = None
    if baseline:
        earlier = rows_named(data, baseline, "--baseline", space.selection).fill_null(False).to_numpy()
    if earlier is not None and earlier.all():
        raise InputError(f'--baseline "{baseline}" takes in every conversation, which leaves none to compare')
    columns = columns_of(data, metrics, by, space.settings.zone, derived)
    cells = Cells(columns.attributes, columns.searched, depth)
    searches = [
        Search(
            columns=columns,
            cells=cells,
            metric=metric,
            values=data.frame[metric.name].to_numpy(),
            baseline=earlier,
        )
        for metric in columns.metrics
    ]
    tested = sum(metric_search.tested for metric_search in searches)
    verdicts: dict[str, str] = {name: standing_of(space.verdicts(), data, name).name for name in data.judged}
    findings = Explainer(
        searches=searches, frame=data.frame, verdicts=verdicts, baseline=baseline, tested=tested
    ).findings()
    notes = [*data.notes, *columns.notes]
    if cells.left_out:
        notes.append(
            f"Left out {cells.left_out:,} combinations of attributes that have over {MOST_CELLS:,} cohorts."
        )
    has_a_value = np.logical_or.reduce([metric_search.known for metric_search in searches])
    result = CohortsResult(
        findings=[finding for finding, _ in findings],
        conversations=data.frame.height,
        tested=tested,
        metrics=[metric_search.metric.name for metric_search in searches if metric_search.tested],
        attributes=[columns.attributes[place].name for place in columns.searched],
        baseline=baseline,
        warnings=notes,
        rows=data.rows.without(int((~has_a_value).sum()), "no value for any metric"),
    )
    return result, [rows for _, rows in findings]


def _with_topics(data: Observations, model: str | None, seed: int) -> Observations:
    if "opening" not in data.frame:
        return data
    texts = data.frame["opening"].cast(pl.String).drop_nulls()
    if len(texts) < _LEAST_OPENINGS:
        return data
    embed = embedder(model)
    names = dict(zip(texts, topics(texts.to_list(), embed, seed), strict=True))
    note = "The topic is derived from the callers' opening turns"
    if embed:
        note += "."
    else:
        note += f", by their words alone. --topic-model {MODEL} fetches a model that groups them by meaning."
    topic = pl.col("opening").cast(pl.String).replace_strict(names, default=None)
    return replace(data, frame=data.frame.with_columns(topic=topic), notes=(*data.notes, note))


def save_finding(
    space: Workspace, name: str, finding: Finding, within: Sequence[str], keys: Sequence[str]
) -> Cohort:
    """Saves a finding as a cohort. If no condition can describe it, its present members get a tag."""
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise InputError("A saved cohort needs a name of up to 60 letters, digits, - and _")
    tag = tag_of(name)
    cohort = finding.selection or Cohort(where=(f"{tag}=yes",))
    conditions = map(str, space.selection(within).all_conditions)
    cohort = replace(cohort, name=name, where=(*conditions, *cohort.where))
    with space.database.writing() as db:
        saved = stored.by_name(db)
        if tag in map(tag_of, saved):
            raise InputError(f'A cohort named "{name}" is saved already; choose another name.')
        for condition in map(Condition.parse, within):
            if condition.key == "cohort" and condition.value in saved:
                cohort = _within_dates_of(saved[condition.value], cohort)
        stored.add(db, cohort)
        for start in range(0, len(keys), _TAGGED_AT_ONCE):
            members = conversations.with_keys(db, keys[start : start + _TAGGED_AT_ONCE]).values()
            conversations.save(db, [replace(member, tags={**member.tags, tag: "yes"}) for member in members])
    return cohort


def _within_dates_of(parent: Cohort, cohort: Cohort) -> Cohort:
    """A finding inside a saved cohort is about that cohort's days only. ISO dates sort as text."""
    since = max(filter(None, (parent.since, cohort.since)), default=None)
    until = min(filter(None, (parent.until, cohort.until)), default=None)
    return replace(cohort, since=since, until=until)


def tag_of(name: str) -> str:
    return f"in_{name.lower().replace('-', '_')}"

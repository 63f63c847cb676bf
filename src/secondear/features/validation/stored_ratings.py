"""The workspace's scores by people and judges, as ratings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from secondear.features.validation.analysis.one_person import ON_THE_PAGE
from secondear.features.validation.standing import forms_in_use
from secondear.pipeline.summary.splits import label
from secondear.pipeline.tuned_on import tuned_keys_by_judge
from secondear.records.attribute_names import column_names
from secondear.records.calibration import CALIBRATED
from secondear.records.labels import LEARNED_FROM
from secondear.records.ratings import (
    FREE_TEXT,
    NO_SCORE,
    NOT_SELECTED,
    OTHER_FORM,
    REPEATED,
    ROW_TYPES,
    Ratings,
    Scale,
    category_name,
)
from secondear.records.score import REVIEW, Assessment, Source, SourceKind, rater_source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.stats.arrays import Mask
from secondear.store import assessments
from secondear.workspace import Workspace
from secondear.workspace.examples import examples_by_judge
from secondear.workspace.selecting import selected

_COLUMNS = pl.Schema([*ROW_TYPES.items(), ("fingerprint", pl.String())])


@dataclass(frozen=True)
class StoredRatings:
    ratings: Ratings
    served_models: dict[str, Counter[str]]  # how many conversations each answered, by fingerprint


def stored_ratings(
    space: Workspace, selection: Selection, with_unrated: bool, people: tuple[SourceKind, ...] = ("person",)
) -> StoredRatings:
    """Reads the scores of the rated conversations, or with `with_unrated`, of all the real ones.

    With "reviewer" among `people`, answers on a call's page count as a rater's. No verdict may rest on that.
    """
    left_out: Counter[str] = Counter()
    conversations = _conversations(space, selection, with_unrated, left_out, people)
    with space.database.reading() as db:
        sources = assessments.sources_in_use(db, (*people, "judge"))
        examples = examples_by_judge(db)
        judges = assessments.sources_in_use(db, ["judge"], by_first_use=True)
    in_use = forms_in_use(space)
    tuned_on = tuned_keys_by_judge(space)
    rows: list[tuple[Any, ...]] = []
    fields: list[dict[str, str]] = []
    keys: list[str] = []
    served: dict[str, Counter[str]] = defaultdict(Counter)
    asked: dict[str, list[int]] = defaultdict(list)  # items, by fingerprint
    wordings = first_wordings(judges)
    for scored in conversations:
        scored = _without_seen(scored, examples, left_out, "of one of the judge's examples")
        scored = _without_seen(scored, tuned_on, left_out, "of a conversation that the judge was tuned on")
        item = len(keys)
        rows += _rows(item, scored, wordings, left_out)
        keys.append(scored.conversation.key)
        conversation_fields = scored.conversation.fields() | {"needs_review": scored.is_flagged}
        fields.append({name: label(value) for name, value in conversation_fields.items()})
        for judgement in scored.judgements:
            if judgement.repeat or judgement.details.get(LEARNED_FROM):
                continue
            asked[judgement.source.fingerprint].append(item)
            if model := judgement.details.get("served_model"):
                served[judgement.source.fingerprint][model] += 1
    frame, notes = _one_form_of_each_judge(pl.DataFrame(rows, _COLUMNS, orient="row"), sources, in_use)
    left_out[OTHER_FORM] = len(rows) - frame.height
    forms = frame.select("is_judge", "rater", "dimension", "fingerprint").unique().rows()
    names = sorted(column_names(Counter(name for row in fields for name in row), len(fields)))
    attributes = {name: pl.Series([row.get(name) for row in fields], dtype=pl.String) for name in names}
    fingerprints = {
        (rater, dimension): fingerprint for is_judge, rater, dimension, fingerprint in forms if is_judge
    }
    masks = {
        source.fingerprint: _mask(asked[source.fingerprint], len(keys))
        for source in judges
        if source.fingerprint in asked and not _is_imported(source)
    }
    notes += _never_scored([source for source in judges if source.fingerprint in masks], fingerprints)
    ratings = Ratings(
        rows=frame.drop("fingerprint"),
        ids=attributes.pop("id"),
        keys=pl.Series(keys),
        attributes=attributes,
        scales=_stated_scales(sources, forms),
        fingerprints=fingerprints,
        asked={judged: masks[form] for judged, form in fingerprints.items() if form in masks},
        left_out=left_out,
        notes=tuple(notes),
    )
    return StoredRatings(ratings, served)


def first_wordings(judges: Sequence[Source]) -> dict[str, str]:
    """Returns each dimension's first wording, from judges in order of first use.

    An imported rating states no wording, so it is taken to answer that one.
    """
    return {
        metric.name: metric.definition
        for judge in reversed(judges)
        for metric in judge.metrics
        if metric.definition
    }


def _stated_scales(
    sources: Sequence[Source], forms: Sequence[tuple[bool, str, str, str]]
) -> dict[tuple[str | None, str], Scale]:
    """Returns the scales by judge and dimension. The people's stand under None."""
    scales: dict[tuple[str | None, str], Scale] = {}
    for source in sources:
        for is_judge, rater, dimension, fingerprint in forms:
            if fingerprint != source.fingerprint:
                continue
            for metric in source.metrics:
                if metric.name == dimension and metric.low is not None and metric.high is not None:
                    scales[rater if is_judge else None, dimension] = Scale(metric.low, metric.high)
    return scales


def _conversations(
    space: Workspace,
    selection: Selection,
    with_unrated: bool,
    left_out: Counter[str],
    people: tuple[SourceKind, ...],
) -> Iterator[ScoredConversation]:
    """Yields the selected conversations, and counts the scores of the others in `left_out`."""
    if "reviewer" in people:
        with space.database.reading() as db:
            keys = assessments.answered_keys(db, people)
    else:
        keys = space.require_rated()

    def candidates() -> Iterator[ScoredConversation]:
        for scored in space.all_scored(unbiased=True) if with_unrated else space.scored(keys):
            if "reviewer" in people:
                scored = _with_page_answers(scored, "person" in people)
            if with_unrated and scored.conversation.origin == "planted":
                left_out["of a planted clip"] += _score_count(scored)
            else:
                left_out[NOT_SELECTED] += _score_count(scored)  # until the selection takes it
                yield scored

    for scored in selected(candidates(), selection, with_planted=True):
        left_out[NOT_SELECTED] -= _score_count(scored)
        yield scored


def _with_page_answers(scored: ScoredConversation, with_blind: bool) -> ScoredConversation:
    """Returns the conversation with the answers from its page as those of one more rater."""
    kept = []
    for assessment in scored.assessments:
        source = assessment.source
        if source.kind == "reviewer" and source != REVIEW:
            kept.append(replace(assessment, source=replace(source, kind="person", name=ON_THE_PAGE)))
        elif with_blind or source.kind != "person":
            kept.append(assessment)
    return replace(scored, assessments=tuple(kept))


def _without_seen(
    scored: ScoredConversation, seen: Mapping[str, set[str]], left_out: Counter[str], reason: str
) -> ScoredConversation:
    """Leaves out what a judge said of a conversation whose answers helped to make it."""
    kept = []
    for assessment in scored.assessments:
        if scored.conversation.key in seen.get(assessment.source.fingerprint, ()):
            left_out[reason] += len(assessment.scores)
        else:
            kept.append(assessment)
    return scored if len(kept) == len(scored.assessments) else replace(scored, assessments=tuple(kept))


def _opinions(scored: ScoredConversation) -> Iterator[Assessment]:
    """Yields what people and judges said. A calibrated judge's scores only follow from those."""
    for assessment in scored.assessments:
        if assessment.source.kind in ("person", "judge") and not assessment.source.name.endswith(CALIBRATED):
            yield assessment


def _score_count(scored: ScoredConversation) -> int:
    return sum(len(assessment.scores) for assessment in _opinions(scored))


def _is_imported(judge: Source) -> bool:
    """Tells whether its scores came from a sheet, where an abstention looks like an item never asked."""
    return any(judge == rater_source("judge", judge.name, metric) for metric in judge.metrics)


def _mask(items: list[int], size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[items] = True
    return mask


def _never_scored(judges: list[Source], fingerprints: Mapping[tuple[str, str], str]) -> list[str]:
    notes = (
        f"{judge.name} gave none of these conversations a score on {metric.name}, so it has no result there."
        for judge in judges
        for metric in judge.metrics
        if (judge.name, metric.name) not in fingerprints and metric.kind != "text"
    )
    return list(dict.fromkeys(notes))


def _rows(
    item: int, scored: ScoredConversation, wordings: dict[str, str], left_out: Counter[str]
) -> Iterator[tuple[Any, ...]]:
    for assessment in _opinions(scored):
        source = assessment.source
        is_judge = assessment.source.kind == "judge"
        # A mean of repeats would flatter a judge that is asked once in everyday use.
        if assessment.repeat:
            left_out[REPEATED] += len(assessment.scores)
            continue
        if assessment.details.get(LEARNED_FROM):
            left_out["of a conversation that the judge learned from"] += len(assessment.scores)
            continue
        definitions = {metric.name: metric.definition for metric in source.metrics}
        for score in assessment.scores:
            if score.status != "scored":
                left_out[NO_SCORE] += 1
                continue
            if source.metric(score.metric).kind == "text":
                left_out[FREE_TEXT] += 1
                continue
            wording = definitions[score.metric] or None
            if wording is None and not is_judge:
                wording = wordings.get(score.metric)
            yield (
                item,
                source.name,
                is_judge,
                score.metric,
                wording,
                score.value,
                score.reason or None,
                category_name(score.answer) if score.value is None and score.answer else None,
                source.fingerprint,
            )


def _one_form_of_each_judge(
    rows: pl.DataFrame, sources: list[Source], in_use: Mapping[tuple[str, str], Source]
) -> tuple[pl.DataFrame, list[str]]:
    """Keeps the rows of one fingerprint per judge and dimension, and returns them with notes.

    It is the fingerprint that scored most rated items, or the later one in a tie.
    """
    age = {source.fingerprint: place for place, source in enumerate(sources)}
    rated = pl.col("item").is_in(rows.filter(is_judge=False)["item"].implode()).sum()
    forms = rows.filter(is_judge=True).group_by("rater", "dimension", "fingerprint").agg(rated).rows()
    chosen = {}
    for judge, dimension, fingerprint, _ in sorted(forms, key=lambda form: (form[3], age[form[2]])):
        chosen[judge, dimension] = fingerprint  # the last one wins
    changed = Counter(
        judge
        for (judge, dimension), fingerprint in chosen.items()
        if in_use[judge, dimension].fingerprint != fingerprint
    )
    notes = [
        f"{judge} has been used in another form since it scored the rated calls, "
        "and this result is not about "
        'that form. "secondear revalidate" has it score them.'
        for judge in sorted(changed)
    ]
    kept = pl.DataFrame(
        [(*key, fingerprint) for key, fingerprint in chosen.items()],
        dict.fromkeys(("rater", "dimension", "fingerprint"), pl.String),
        orient="row",
    )
    return pl.concat([rows.filter(is_judge=False), rows.join(kept, kept.columns, "semi")]), notes

"""The workspace's scores by people and judges, as ratings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from secondear.pipeline.summary.splits import label
from secondear.records.calibration import CALIBRATED
from secondear.records.ratings import ROW_TYPES, Ratings, Scale
from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.store import assessments
from secondear.workspace import Workspace

_COLUMNS = pl.Schema([*ROW_TYPES.items(), ("fingerprint", pl.String())])


@dataclass(frozen=True)
class StoredRatings:
    ratings: Ratings
    served_models: dict[str, set[str]]  # by fingerprint


def stored_ratings(space: Workspace, conversations: Iterable[ScoredConversation]) -> StoredRatings:
    with space.database.reading() as db:
        sources = assessments.sources_in_use(db, ("person", "judge"))
        judges = assessments.sources_in_use(db, ["judge"], by_first_use=True)
    rows: list[tuple[Any, ...]] = []
    fields: list[dict[str, str]] = []
    keys: list[str] = []
    served: dict[str, set[str]] = defaultdict(set)
    # Ratings that came before any judge answer the first wording that a judge was given.
    first_wordings = {m.name: m.definition for s in reversed(judges) for m in s.metrics if m.definition}
    for scored in conversations:
        rows += _rows(len(keys), scored, first_wordings)
        keys.append(scored.conversation.key)
        conversation_fields = scored.conversation.fields() | {"needs_review": scored.needs_review}
        fields.append({name: label(value) for name, value in conversation_fields.items()})
        for judgement in scored.judgements:
            if model := judgement.details.get("served_model"):
                served[judgement.source.fingerprint].add(model)
    frame, notes = _one_form_of_each_judge(pl.DataFrame(rows, _COLUMNS, orient="row"), sources)
    forms = frame.select("is_judge", "rater", "dimension", "fingerprint").unique().rows()
    scales: dict[tuple[str | None, str], Scale] = {}
    for source in sources:
        for is_judge, rater, dimension, fingerprint in forms:
            if fingerprint != source.fingerprint:
                continue
            for metric in source.metrics:
                if metric.name == dimension and metric.low is not None and metric.high is not None:
                    scales[rater if is_judge else None, dimension] = Scale(metric.low, metric.high)
    names = sorted({name for row in fields for name in row})
    attributes = {name: pl.Series([row.get(name) for row in fields], dtype=pl.String) for name in names}
    ratings = Ratings(
        rows=frame.drop("fingerprint"),
        ids=attributes.pop("id"),
        keys=pl.Series(keys),
        attributes=attributes,
        scales=scales,
        fingerprints={
            (rater, dimension): fingerprint for is_judge, rater, dimension, fingerprint in forms if is_judge
        },
        notes=tuple(notes),
    )
    return StoredRatings(ratings, served)


def _rows(item: int, scored: ScoredConversation, wordings: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    for assessment in scored.assessments:
        source = assessment.source
        is_judge = assessment.source.kind == "judge"
        # A mean of repeats would flatter a judge that is asked once in everyday use.
        if source.kind not in ("person", "judge") or assessment.repeat or source.name.endswith(CALIBRATED):
            continue
        definitions = {metric.name: metric.definition for metric in source.metrics}
        for score in assessment.scores:
            if score.value is None:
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
                source.fingerprint,
            )


def _one_form_of_each_judge(rows: pl.DataFrame, sources: list[Source]) -> tuple[pl.DataFrame, list[str]]:
    """Keeps the rows of one fingerprint per judge and dimension, and returns them with notes.

    It is the fingerprint that scored most rated items, or the later one in a tie.
    """
    age = {source.fingerprint: place for place, source in enumerate(sources)}
    rated = pl.col("item").is_in(rows.filter(is_judge=False)["item"].implode()).sum()
    forms = rows.filter(is_judge=True).group_by("rater", "dimension", "fingerprint").agg(rated).rows()
    chosen = {}
    for judge, dimension, fingerprint, _ in sorted(forms, key=lambda form: (form[3], age[form[2]])):
        chosen[judge, dimension] = fingerprint  # the last one wins
    latest = {
        (source.name, metric.name): source.fingerprint
        for source in sources
        if source.kind == "judge"
        for metric in source.metrics
    }
    changed = Counter(
        judge for (judge, dimension), fingerprint in chosen.items() if latest[judge, dimension] != fingerprint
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

"""Storing and reading scores. Rows are only ever added; an outdated assessment stops being current."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from secondear.records.score import Assessment, Metric, Moment, Score, Source, SourceKind
from secondear.store import listings
from secondear.store.database import upsert
from secondear.store.schema import assessments, conversations, moments, scores, sources


def add(db: Connection, made: Sequence[tuple[str, Assessment]]) -> None:
    """Each assessment, given with its conversation's key, takes over from earlier ones of that name."""
    if not made:
        return
    keys_by_source: dict[tuple[Source, int], list[str]] = defaultdict(list)
    for key, assessment in made:
        keys_by_source[assessment.source, assessment.repeat].append(key)
    for (source, repeat), keys in keys_by_source.items():
        db.execute(upsert(db, sources).on_conflict_do_nothing(), asdict(source))
        retire(db, keys, source, [repeat])
    now = datetime.now(UTC)
    rows = [
        {"conversation": key, "source": a.source.fingerprint, "input_hash": a.input_hash, "repeat": a.repeat}
        | {"current": True, "details": dict(a.details), "made_at": now}
        for key, a in made
    ]
    numbers = db.scalars(
        insert(assessments).returning(assessments.c.number, sort_by_parameter_order=True), rows
    )
    score_rows: list[dict[str, Any]] = []
    moment_rows: list[dict[str, Any]] = []
    for number, (_, assessment) in zip(numbers.all(), made, strict=True):
        evidence: list[tuple[int | None, Moment]] = [(None, moment) for moment in assessment.moments]
        for position, score in enumerate(assessment.scores):
            score_rows.append({**vars(score), "assessment": number, "position": position})
            evidence += [(position, moment) for moment in score.moments]
        moment_rows += [
            {**vars(moment), "assessment": number, "position": position, "score": score}
            | {"measurements": dict(moment.measurements) or None}
            for position, (score, moment) in enumerate(evidence)
        ]
    for table, table_rows in ((scores, score_rows), (moments, moment_rows)):
        if table_rows:
            db.execute(insert(table), table_rows)
    listings.add_scores(db, made)


def retire(db: Connection, keys: Sequence[str], source: Source, repeats: Sequence[int]) -> None:
    """Ends the currency of what this source said, under any fingerprint."""
    rows = db.execute(select(sources).where(sources.c.name == source.name))
    namesakes = [other.fingerprint for other in map(_source, rows) if source.takes_over_from(other)]
    columns = assessments.c
    outdated = (columns.conversation.in_(keys), columns.source.in_(namesakes), columns.repeat.in_(repeats))
    db.execute(update(assessments).where(*outdated, columns.current).values(current=False))


def current(
    db: Connection, keys: Sequence[str], fingerprints: Collection[str] | None = None
) -> dict[str, list[Assessment]]:
    """Each conversation's current assessments, oldest first."""
    chosen = [assessments.c.conversation.in_(keys), assessments.c.current]
    rows = db.execute(select(assessments).where(*chosen).order_by(assessments.c.number)).all()
    rows = [row for row in rows if fingerprints is None or row.source in fingerprints]
    found: dict[str, list[Assessment]] = defaultdict(list)
    if not rows:
        return found
    known = sources_with(db, {row.source for row in rows})
    numbers = [row.number for row in rows]
    evidence: dict[tuple[int, int | None], list[Moment]] = defaultdict(list)
    for row in db.execute(
        select(moments).where(moments.c.assessment.in_(numbers)).order_by(*moments.primary_key)
    ):
        evidence[row[0], row[2]].append(_moment(row))
    given: dict[int, list[Score]] = defaultdict(list)
    query = select(scores).where(scores.c.assessment.in_(numbers)).order_by(*scores.primary_key)
    for number, position, metric, part, status, value, reason in db.execute(query):
        cited = tuple(evidence.get((number, position), ()))
        given[number].append(
            Score(metric=metric, part=part, status=status, value=value, reason=reason, moments=cited)
        )
    for row in rows:
        found[row.conversation].append(
            Assessment(
                source=known[row.source],
                input_hash=row.input_hash,
                repeat=row.repeat,
                details=row.details,
                scores=tuple(given[row.number]),
                moments=tuple(evidence[row.number, None]),
            )
        )
    return found


def sources_with(db: Connection, fingerprints: Collection[str]) -> dict[str, Source]:
    rows = db.execute(select(sources).where(sources.c.fingerprint.in_(fingerprints)))
    return {row.fingerprint: _source(row) for row in rows}


def sources_in_use(db: Connection, kinds: Collection[SourceKind], by_first_use: bool = False) -> list[Source]:
    """In the order of their last use, or of their first."""
    number = (func.min if by_first_use else func.max)(assessments.c.number)
    use = select(number).where(assessments.c.source == sources.c.fingerprint)
    query = select(sources).where(sources.c.kind.in_(kinds)).order_by(use.scalar_subquery())
    return [_source(row) for row in db.execute(query)]


def rated_keys(db: Connection, kind: SourceKind = "person") -> list[str]:
    """The conversations that a person has rated, in order of id."""
    by_people = (
        select(assessments.c.conversation).join(sources).where(sources.c.kind == kind, assessments.c.current)
    )
    columns = conversations.c
    return list(
        db.scalars(select(columns.key).where(columns.key.in_(by_people)).order_by(columns.id, columns.key))
    )


def flagged_keys(db: Connection, kinds: Collection[str], metrics: Collection[str]) -> list[str]:
    """The conversations with a fault of one of these kinds, or a value above 0 on one of these metrics."""
    faulty = select(moments.c.assessment).where(moments.c.kind.in_(kinds), moments.c.severity > 0)
    doubted = select(scores.c.assessment).where(scores.c.metric.in_(metrics), scores.c.value > 0)
    columns = assessments.c
    query = select(columns.conversation).where(columns.current, columns.number.in_(faulty.union(doubted)))
    return list(db.scalars(query.distinct()))


def last_repeat(db: Connection) -> int:
    return db.scalar(select(func.max(assessments.c.repeat))) or 0


def _source(row: Row[Any]) -> Source:
    metrics = tuple(Metric(**metric) for metric in row.metrics)
    return Source(kind=row.kind, name=row.name, fingerprint=row.fingerprint, metrics=metrics)


def _moment(row: Row[Any]) -> Moment:
    kind, role, start_s, end_s, turn, severity, measurements = tuple(row)[3:]
    return Moment(
        kind=kind,
        role=role,
        start_s=start_s,
        end_s=end_s,
        turn=turn,
        severity=severity,
        measurements=measurements or {},
    )

"""Storing and reading scores. Rows are only ever added; an outdated assessment stops being current."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from secondear.records.conversation import Conversation
from secondear.records.json_form import JsonForm
from secondear.records.score import REVIEW, Assessment, Metric, Moment, Score, Source, SourceKind
from secondear.records.scored import ScoredConversation
from secondear.store import calibrations, listings
from secondear.store.database import PAGE_ROWS, in_pages, upsert
from secondear.store.schema import assessments, conversations, sources
from secondear.store.schema import listings as listing_rows

CONVERSATION = JsonForm(Conversation)
_FINDINGS = JsonForm(tuple[tuple[Score, ...], tuple[Moment, ...], dict[str, Any]])


def add(db: Connection, new_assessments: Sequence[tuple[str, Assessment]]) -> None:
    """Each assessment, given with its conversation's key, takes over from earlier ones of that name."""
    if not new_assessments:
        return
    keys_by_source: dict[tuple[Source, int], list[str]] = defaultdict(list)
    for key, assessment in new_assessments:
        keys_by_source[assessment.source, assessment.repeat].append(key)
    add_sources(db, {source for source, _ in keys_by_source})
    for (source, repeat), keys in keys_by_source.items():
        _retire(db, keys, source, [repeat])
    add_rows(db, [row_of(key, assessment) for key, assessment in new_assessments])
    relist(db, list(dict.fromkeys(key for key, _ in new_assessments)))


def relist(db: Connection, keys: Sequence[str]) -> None:
    """Makes these conversations' listings agree with all that is now said about them."""
    maps = calibrations.current(db) if keys else []
    contents = select(conversations.c.content).join_from(conversations, listing_rows)
    for start in range(0, len(keys), PAGE_ROWS):
        page = contents.where(conversations.c.key.in_(keys[start : start + PAGE_ROWS]))
        records = list(map(CONVERSATION.read, db.scalars(page)))
        said = current(db, [record.key for record in records])
        scored = []
        for record in records:
            own = said[record.key]
            mapped = [
                m.applied_to(a) for m in maps for a in own if a.source.fingerprint == m.base_fingerprint
            ]
            scored.append(ScoredConversation(conversation=record, assessments=(*own, *mapped)))
        listings.update_findings(db, [listings.findings_row(each) for each in scored])


def assessed(db: Connection, keys: Collection[str]) -> list[str]:
    """Returns those of the conversations about which anything was said."""
    query = select(assessments.c.conversation).distinct()
    pages = (query.where(assessments.c.conversation.in_(page)) for page in in_pages(keys))
    return [key for page in pages for key in db.scalars(page)]


def relist_judged(db: Connection, fingerprints: Collection[str]) -> None:
    """Relists the conversations of judges whose calibration has changed."""
    query = select(assessments.c.conversation).distinct().where(assessments.c.source.in_(fingerprints))
    relist(db, list(db.scalars(query)))


def add_sources(db: Connection, used: Iterable[Source]) -> None:
    for source in used:
        db.execute(upsert(db, sources).on_conflict_do_nothing(), asdict(source))


def row_of(key: str, assessment: Assessment) -> dict[str, Any]:
    findings = _FINDINGS.write(
        (assessment.scores, assessment.moments, dict(assessment.details)), exclude_defaults=True
    )
    return {
        "conversation": key,
        "source": assessment.source.fingerprint,
        "input_hash": assessment.input_hash,
        "repeat": assessment.repeat,
        "findings": findings,
    }


def add_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(insert(assessments).values(current=True, made_at=datetime.now(UTC)), rows)


def retire(db: Connection, keys: Sequence[str], source: Source, repeats: Sequence[int]) -> None:
    """Marks this source's assessments of these conversations as outdated, under any fingerprint."""
    _retire(db, keys, source, repeats)
    relist(db, keys)


def _retire(db: Connection, keys: Sequence[str], source: Source, repeats: Sequence[int]) -> None:
    rows = db.execute(select(sources).where(sources.c.name == source.name))
    namesakes = [other.fingerprint for other in map(_source, rows) if source.takes_over_from(other)]
    columns = assessments.c
    outdated = (columns.conversation.in_(keys), columns.source.in_(namesakes), columns.repeat.in_(repeats))
    db.execute(update(assessments).where(*outdated, columns.current).values(current=False))


def current(
    db: Connection, keys: Sequence[str], fingerprints: Collection[str] | None = None
) -> dict[str, list[Assessment]]:
    """Each conversation's current assessments, oldest first."""
    columns = assessments.c
    query = select(columns.conversation, columns.source, columns.input_hash, columns.repeat, columns.findings)
    rows = (
        db.execute(
            query.where(columns.conversation.in_(keys), columns.current).order_by(columns.number)
        ).all()
        if keys
        else []
    )
    rows = [row for row in rows if fingerprints is None or row[1] in fingerprints]
    known = sources_with(db, {row[1] for row in rows}) if rows else {}
    by_key: dict[str, list[Assessment]] = defaultdict(list)
    for key, source, input_hash, repeat, findings in rows:
        scores, moments, details = _FINDINGS.read(findings)
        by_key[key].append(
            Assessment(
                source=known[source],
                input_hash=input_hash,
                repeat=repeat,
                details=details,
                scores=scores,
                moments=moments,
            )
        )
    return by_key


def from_source(db: Connection, source: Source) -> Iterator[Assessment]:
    """Yields a source's current assessments, of every conversation."""
    columns = assessments.c
    query = select(columns.input_hash, columns.findings).where(columns.source == source.fingerprint)
    for input_hash, findings in db.execute(query.where(columns.current)):
        scores, moments, details = _FINDINGS.read(findings)
        yield Assessment(
            source=source, input_hash=input_hash, scores=scores, moments=moments, details=details
        )


def sources_with(db: Connection, fingerprints: Collection[str]) -> dict[str, Source]:
    rows = db.execute(select(sources).where(sources.c.fingerprint.in_(fingerprints)))
    return {row.fingerprint: _source(row) for row in rows}


def sources_in_use(db: Connection, kinds: Collection[SourceKind], by_first_use: bool = False) -> list[Source]:
    """Returns the sources of these kinds, in the order of their last use or of their first."""
    number = (func.min if by_first_use else func.max)(assessments.c.number)
    use = select(number).where(assessments.c.source == sources.c.fingerprint)
    query = select(sources).where(sources.c.kind.in_(kinds)).order_by(use.scalar_subquery().nulls_first())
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


def answered_keys(db: Connection, kinds: Collection[SourceKind] = ("person", "reviewer")) -> list[str]:
    """The conversations with a blind rating or an agreed answer, by id. A closed review is neither."""
    answers = (sources.c.kind.in_(kinds), sources.c.fingerprint != REVIEW.fingerprint, assessments.c.current)
    answered = select(assessments.c.conversation).join(sources).where(*answers)
    columns = conversations.c
    return list(
        db.scalars(select(columns.key).where(columns.key.in_(answered)).order_by(columns.id, columns.key))
    )


def last_from(db: Connection, keys: Collection[str], fingerprint: str) -> dict[str, Assessment]:
    """Returns a source's last first pass over each of these conversations, even if it is outdated."""
    columns = assessments.c
    query = select(columns.conversation, columns.input_hash, columns.findings).order_by(columns.number)
    wanted = set(keys)
    known = sources_with(db, [fingerprint])
    last = {}
    for key, input_hash, findings in db.execute(
        query.where(columns.source == fingerprint, columns.repeat == 0)
    ):
        if key in wanted:
            scores, moments, details = _FINDINGS.read(findings)
            last[key] = Assessment(
                source=known[fingerprint],
                input_hash=input_hash,
                scores=scores,
                moments=moments,
                details=details,
            )
    return last


def last_served_model(db: Connection, fingerprint: str) -> str | None:
    """Returns the model that last answered for this judge. A request that failed names none."""
    columns = assessments.c
    query = select(columns.findings).where(columns.source == fingerprint).order_by(columns.number.desc())
    recent = (_FINDINGS.read(findings)[2] for findings in db.scalars(query.limit(1000)).all())
    return next((details["served_model"] for details in recent if details.get("served_model")), None)


def last_repeat(db: Connection) -> int:
    return db.scalar(select(func.max(assessments.c.repeat))) or 0


def _source(row: Row[Any]) -> Source:
    metrics = tuple(Metric(**metric) for metric in row.metrics)
    return Source(kind=row.kind, name=row.name, fingerprint=row.fingerprint, metrics=metrics)

"""A narrow row and the words of each conversation, kept current on every write, so that lists are quick."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, or_, select, update

from secondear.records.calibration import CALIBRATED
from secondear.records.call_outcome import BAD_CATEGORIES
from secondear.records.incidents import SEVERE, badness, find_incidents, is_failure
from secondear.records.routing import Routing
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.store import listed_fields, search
from secondear.store.database import upsert
from secondear.store.problems import members_query
from secondear.store.schema import listings, to_json

_MANY = 20_000
_SEVERITY = "severity of "
_CATEGORY = "category of "


def row_of(scored: ScoredConversation) -> dict[str, Any]:
    record = scored.conversation
    return {
        "conversation": record.key,
        "origin": record.origin,
        "started_at": record.started_at,
        "at": record.started_at or datetime.now(UTC),
        **_findings(scored),
        "text": search.text_of(record),
    }


def add_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Stores listings that are known to be new."""
    texts = {row["conversation"]: row["text"] for row in rows}
    numbered = db.execute(insert(listings).returning(listings.c.number, listings.c.conversation), rows)
    search.add(db, sorted((number, texts[key]) for number, key in numbered))


def save_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A listing that is there already keeps its scores, and must then be given its findings again."""
    if not (texts := {row["conversation"]: row["text"] for row in rows}):
        return
    columns = listings.c
    adding = upsert(db, listings)
    numbers = select(columns.conversation, columns.number).where(columns.conversation.in_(texts))
    search.remove(db, numbers.with_only_columns(columns.number))
    changes: dict[str, Any] = {
        name: adding.excluded[name]
        for name in ("origin", "started_at", "texts", "numbers", "alarms", "rank_key")
    }
    changes["at"] = func.coalesce(adding.excluded.started_at, columns.at)
    db.execute(adding.on_conflict_do_update(index_elements=["conversation"], set_=changes), rows)
    search.add(db, ((n, texts[key]) for key, n in db.execute(numbers.order_by(columns.number))))


def findings_row(scored: ScoredConversation) -> dict[str, Any]:
    return {"key": scored.conversation.key, **_findings(scored)}


def update_findings(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(update(listings).where(listings.c.conversation == bindparam("key")), rows)


def outdated(db: Connection, limit: int) -> list[str]:
    """The keys of some listings that an older version stored."""
    columns = listings.c
    query = select(columns.conversation).where(columns.rank_key.is_(None))
    return list(db.scalars(query.order_by(columns.number).limit(limit)))


def _findings(scored: ScoredConversation) -> dict[str, Any]:
    said = [a for a in scored.assessments if a.source.kind in ("measure", "rule", "judge") and not a.repeat]
    return {
        **listed_fields.columns_of(scored),
        **_score_columns([a for a in said if not a.source.name.endswith(CALIBRATED)]),
        "rank_key": -badness(scored, find_incidents(scored)),
    }


def _score_columns(said: Sequence[Assessment]) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for assessment in said:
        moments = (*assessment.moments, *(moment for score in assessment.scores for moment in score.moments))
        scores |= {score.metric: score.value for score in assessment.scores}
        source = assessment.source
        severities = [moment.severity for moment in moments]
        if source.kind == "judge":
            severities += [SEVERE for s in assessment.scores if is_failure(source.metric(s.metric), s.value)]
            categories = {
                s.metric: s.answer for s in assessment.scores if source.metric(s.metric).kind == "category"
            }
            scores |= {_CATEGORY + name: answer for name, answer in categories.items()}
            severities += [SEVERE] if categories.get("outcome") in BAD_CATEGORIES else []
        scores[_SEVERITY + source.name] = max(severities, default=0) or None
    known = {name: value for name, value in scores.items() if value is not None}
    return {
        "scores": to_json(known),
        "severity": max((v for name, v in known.items() if name.startswith(_SEVERITY)), default=0),
    }


def with_any(db: Connection, metrics: Sequence[str]) -> list[str]:
    """The conversations that are above 0 on one of these."""
    columns = listings.c
    is_heard = columns.scores["duration_s"].as_float() > 0  # it spares the rest for chats
    return list(
        db.scalars(
            select(columns.conversation)
            .where(is_heard, or_(*(columns.scores[name].as_float() > 0 for name in metrics)))
            .order_by(columns.number)
        )
    )


def with_word_findings(db: Connection, metrics: Sequence[str]) -> list[str]:
    """The calls and chats that are above 0 on one of these, or reached no person."""
    columns = listings.c
    has_any = or_(
        *(columns.scores[name].as_float() > 0 for name in metrics),
        columns.scores["reached_person"].as_float() == 0,
    )
    query = select(columns.conversation).where(columns.severity > 0, has_any)
    return list(db.scalars(query.order_by(columns.number)))


def find(
    db: Connection,
    selection: Selection,
    wanted: str,
    worst_first: bool,
    offset: int,
    limit: int,
    routing: Routing | None = None,
) -> tuple[int, list[str]]:
    """How many match, and the keys of a page of them. The newest come first, unless the worst do."""
    columns = listings.c
    conditions = [
        listed_fields.holds(db, condition, routing or Routing()) for condition in selection.conditions
    ]
    for problem in selection.problems:
        is_member = columns.conversation.in_(members_query(problem.id))
        conditions.append(is_member if problem.is_wanted else ~is_member)
    if not selection.admits("planted"):
        conditions.append(columns.origin != "planted")
    if selection.since:
        conditions.append(columns.started_at >= selection.since)
    if selection.before:
        conditions.append(columns.started_at < selection.before)
    with_terms = search.numbers_with(db, wanted)
    # Equally bad conversations keep the order in which they came, as they do in a report.
    ranked = [columns.rank_key, columns.number]
    order: Sequence[Any] = (
        ranked if worst_first else [columns.at.desc(), columns.origin.desc(), columns.number.desc()]
    )
    if selection.conditions or (
        with_terms is not None
        and db.scalar(select(func.count()).select_from(with_terms.limit(_MANY).subquery())) != _MANY
    ):
        # The rows themselves must be read, so one pass gives both the count and the page.
        if with_terms is not None:
            conditions.append(columns.number.in_(with_terms))
        matching = (
            select(columns.number, columns.at, columns.rank_key)
            .where(*conditions)
            .cte()
            .prefix_with("MATERIALIZED")
        )
        counted = select(func.count()).select_from(matching)
        found = matching.c
        order = [found.rank_key, found.number] if worst_first else [found.at.desc(), found.number.desc()]
        rows = db.execute(
            select(matching.c.number, counted.scalar_subquery()).order_by(*order).offset(offset).limit(limit)
        ).all()
        total = rows[0][1] if rows else db.scalar(counted)
        numbers = [row[0] for row in rows]
    else:  # an index has all that is needed; the "+ 0" keeps SQLite on it
        if with_terms is not None:
            conditions.append((columns.number + 0).in_(with_terms))
        total = db.scalar(select(func.count()).select_from(listings).where(*conditions))
        numbers = list(
            db.scalars(select(columns.number).where(*conditions).order_by(*order).offset(offset).limit(limit))
        )
    keys = {
        row[0]: row[1]
        for row in db.execute(select(columns.number, columns.conversation).where(columns.number.in_(numbers)))
    }
    return total or 0, [keys[number] for number in numbers]


def older_than(db: Connection, limit: datetime) -> list[str]:
    """Returns the keys of the conversations that started before `limit`.

    Where the start is unknown, the time of storing counts.
    """
    return list(db.scalars(select(listings.c.conversation).where(listings.c.at < limit)))

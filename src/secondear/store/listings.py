"""A narrow row and the words of each conversation, kept current on every write, so that lists are quick."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, case, false, func, or_, select, update

from secondear.records.call_outcome import BAD_CATEGORIES
from secondear.records.conversation import Conversation
from secondear.records.incidents import SEVERE, is_failure
from secondear.records.score import Assessment
from secondear.records.selection import Condition, Selection, as_number, field_name
from secondear.store import search
from secondear.store.database import is_sqlite, upsert
from secondear.store.listed_outcomes import logged_outcome
from secondear.store.problems import members_query
from secondear.store.schema import listings, to_json

_MANY = 20_000
_SEVERITY = "severity of "
_CATEGORY = "category of "


def row_of(record: Conversation, said: Sequence[Assessment] = ()) -> dict[str, Any]:
    fields = record.fields()
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    numbers = {name: number for name, value in fields.items() if (number := as_number(value)) is not None}
    return {
        "conversation": record.key,
        "origin": record.origin,
        "started_at": record.started_at,
        "at": record.started_at or datetime.now(UTC),
        "texts": to_json(texts),
        "numbers": to_json(numbers),
        **_with_scores({}, said),
        "text": search.text_of(record),
    }


def save_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A listing that is there already keeps its scores."""
    if not (texts := {row["conversation"]: row["text"] for row in rows}):
        return
    columns = listings.c
    adding = upsert(db, listings)
    numbers = select(columns.conversation, columns.number).where(columns.conversation.in_(texts))
    search.remove(db, numbers.with_only_columns(columns.number))
    changes: dict[str, Any] = {
        name: adding.excluded[name] for name in ("origin", "started_at", "texts", "numbers")
    }
    changes["at"] = func.coalesce(adding.excluded.started_at, columns.at)
    db.execute(adding.on_conflict_do_update(index_elements=["conversation"], set_=changes), rows)
    search.add(db, ((n, texts[key]) for key, n in db.execute(numbers.order_by(columns.number))))


def add_scores(db: Connection, new_assessments: Sequence[tuple[str, Assessment]]) -> None:
    by_key = defaultdict(list)
    columns = listings.c
    for key, assessment in new_assessments:
        if assessment.source.kind in ("measure", "rule", "judge") and not assessment.repeat:
            by_key[key].append(assessment)
    known = db.execute(select(columns.conversation, columns.scores).where(columns.conversation.in_(by_key)))
    if rows := [{"key": key, **_with_scores(scores, by_key[key])} for key, scores in known]:
        db.execute(update(listings).where(columns.conversation == bindparam("key")), rows)


def _with_scores(scores: dict[str, Any], said: Sequence[Assessment]) -> dict[str, Any]:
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
    among: Collection[str] | None = None,
) -> tuple[int, list[str]]:
    """How many match, and the keys of a page of them. The newest come first, unless the worst do."""
    columns = listings.c
    conditions = [_holds(db, condition) for condition in selection.conditions]
    for problem in selection.problems:
        is_member = columns.conversation.in_(members_query(problem.id))
        conditions.append(is_member if problem.is_wanted else ~is_member)
    if not selection.admits("planted"):
        conditions.append(columns.origin != "planted")
    if selection.since:
        conditions.append(columns.started_at >= selection.since)
    if selection.before:
        conditions.append(columns.started_at < selection.before)
    if among is not None:
        conditions.append(columns.conversation.in_(among))
    with_terms = search.numbers_with(db, wanted)
    order = [
        column.desc()
        for column in (
            *([columns.severity] if worst_first else []),
            columns.at,
            columns.origin,
            columns.number,
        )
    ]
    if selection.conditions or (
        with_terms is not None
        and db.scalar(select(func.count()).select_from(with_terms.limit(_MANY).subquery())) != _MANY
    ):
        # The rows themselves must be read, so one pass gives both the count and the page.
        if with_terms is not None:
            conditions.append(columns.number.in_(with_terms))
        matching = (
            select(columns.number, columns.at, columns.severity)
            .where(*conditions)
            .cte()
            .prefix_with("MATERIALIZED")
        )
        counted = select(func.count()).select_from(matching)
        order = [
            column.desc()
            for column in (*([matching.c.severity] if worst_first else []), matching.c.at, matching.c.number)
        ]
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


def _holds(db: Connection, condition: Condition) -> ColumnElement[bool]:
    """Translates a condition into SQL that agrees with `Condition.holds`."""
    if re.search(r'["\\\0]', name := field_name(condition.key, ())):
        return false()
    columns = listings.c
    wanted = as_number(condition.value, truths=True)
    texts = [columns.texts[name].as_string(), columns.scores[_CATEGORY + name].as_string()]
    if name == "outcome":
        own_number = func.coalesce(columns.numbers[name].as_float(), columns.scores[name].as_float())
        texts.append(case((own_number.is_(None), logged_outcome(db))))
    text = func.coalesce(*texts).collate("BINARY" if is_sqlite(db) else "C")
    number = func.coalesce(columns.numbers[name].as_float(), columns.scores[name].as_float())
    as_text: ColumnElement[bool] = condition.compare(text, condition.value)
    if wanted is None:
        return func.coalesce(as_text, number.is_not(None)) if condition.comparison == "!=" else as_text
    if condition.value.lower() in ("true", "false", "yes", "no") or condition.comparison not in ("=", "!="):
        return func.coalesce(condition.compare(number, wanted), as_text)
    return func.coalesce(as_text, condition.compare(number, wanted))

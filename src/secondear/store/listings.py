"""A narrow row and the words of each conversation, kept current on every write, so that lists are quick."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, false, func, insert, or_, select, update

from secondear.records.conversation import Conversation
from secondear.records.score import Assessment
from secondear.records.selection import Condition, Selection, as_number, field_name
from secondear.store.database import to_json, upsert
from secondear.store.schema import listings, words

_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])")  # Thai, Japanese and Chinese
_MOST_TERMS = 20
_MANY = 20_000
_SEVERITY = "severity of "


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
        "text": _words(record, texts.values()),
    }


def save_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A listing that is there already keeps its scores."""
    if not (texts := {row["conversation"]: row["text"] for row in rows}):
        return
    columns, adding = listings.c, upsert(db, listings)
    numbers = select(columns.conversation, columns.number).where(columns.conversation.in_(texts))
    db.execute(delete(words).where(words.c.rowid.in_(numbers.with_only_columns(columns.number))))
    changes: dict[str, Any] = {
        name: adding.excluded[name] for name in ("origin", "started_at", "texts", "numbers")
    }
    changes["at"] = func.coalesce(adding.excluded.started_at, columns.at)
    db.execute(adding.on_conflict_do_update(index_elements=["conversation"], set_=changes), rows)
    # In order, since the index starts a new segment at every step backwards.
    db.execute(
        insert(words),
        [{"rowid": n, "text": texts[key]} for key, n in db.execute(numbers.order_by(columns.number))],
    )


def add_scores(db: Connection, made: Sequence[tuple[str, Assessment]]) -> None:
    by_key, columns = defaultdict(list), listings.c
    for key, one in made:
        if one.source.kind in ("measure", "rule", "judge") and not one.repeat:
            by_key[key].append(one)
    known = db.execute(select(columns.conversation, columns.scores).where(columns.conversation.in_(by_key)))
    if rows := [{"key": key, **_with_scores(scores, by_key[key])} for key, scores in known]:
        db.execute(update(listings).where(columns.conversation == bindparam("key")), rows)


def _with_scores(scores: dict[str, float | None], said: Sequence[Assessment]) -> dict[str, Any]:
    for one in said:
        moments = (*one.moments, *(moment for score in one.scores for moment in score.moments))
        scores |= {score.metric: score.value for score in one.scores}
        scores[_SEVERITY + one.source.name] = max((moment.severity for moment in moments), default=0) or None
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
            select(columns.conversation).where(
                is_heard, or_(*(columns.scores[name].as_float() > 0 for name in metrics))
            )
        )
    )


def find(
    db: Connection,
    selection: Selection,
    search: str,
    worst_first: bool,
    offset: int,
    limit: int,
    among: Collection[str] | None = None,
) -> tuple[int, list[str]]:
    """How many match, and the keys of a page of them. The newest come first, unless the worst do."""
    columns = listings.c
    conditions = [_holds(condition) for condition in selection.conditions]
    conditions += [] if selection.admits("planted") else [columns.origin != "planted"]
    conditions += [columns.started_at >= selection.since] if selection.since else []
    conditions += [columns.started_at < selection.before] if selection.before else []
    conditions += [] if among is None else [columns.conversation.in_(among)]
    found = (
        select(words.c.rowid).where(*_has_words(db, search.split()[:_MOST_TERMS])) if search.split() else None
    )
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
        found is not None
        and db.scalar(select(func.count()).select_from(found.limit(_MANY).subquery())) != _MANY
    ):
        # The rows themselves must be read, so one pass gives both the count and the page.
        conditions += [] if found is None else [columns.number.in_(found)]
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
        total, numbers = rows[0][1] if rows else db.scalar(counted), [row[0] for row in rows]
    else:  # an index has all that is needed; the "+ 0" keeps SQLite on it
        conditions += [] if found is None else [(columns.number + 0).in_(found)]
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
    """By their start, or where that is unknown, by when they were stored."""
    return list(db.scalars(select(listings.c.conversation).where(listings.c.at < limit)))


def _words(record: Conversation, fields: Iterable[str]) -> str:
    calls = (f"{call.name} {call.arguments}" for turn in record.turns for call in turn.tool_calls)
    spoken = (turn.text for turn in record.transcript if turn.role in ("caller", "agent", None))
    text = "\n".join([*fields, *spoken, *calls])
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _has_words(db: Connection, terms: Sequence[str]) -> list[ColumnElement[bool]]:
    spaced = [_UNSPACED.sub(r" \1 ", term.replace("\0", " ")) for term in terms]
    if db.dialect.name != "sqlite":
        return [words.c.text.icontains(term, autoescape=True) for term in spaced]
    # Quoted, a term is only ever text. A longer one may be the start of a word.
    quoted = ('"{}"{}'.format(term.replace('"', " "), "*" * (len(term) > 3)) for term in spaced)
    return [words.c.text.match(" ".join(quoted))]


def _holds(condition: Condition) -> ColumnElement[bool]:
    """As Condition.holds has it."""
    if re.search(r'["\\\0]', name := field_name(condition.key, ())):
        return false()
    columns, wanted = listings.c, as_number(condition.value, truths=True)
    text = columns.texts[name].as_string()
    number = func.coalesce(columns.numbers[name].as_float(), columns.scores[name].as_float())
    as_text: ColumnElement[bool] = condition.compare(text, condition.value)
    if wanted is None:
        return func.coalesce(as_text, number.is_not(None)) if condition.comparison == "!=" else as_text
    if condition.value.lower() in ("true", "false", "yes", "no") or condition.comparison not in ("=", "!="):
        return func.coalesce(condition.compare(number, wanted), as_text)
    return func.coalesce(as_text, condition.compare(number, wanted))

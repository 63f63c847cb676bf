"""A narrow row and the words of each conversation, kept current on every write, so that lists are quick."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, false, func, insert, select, update

from secondear.records.conversation import Conversation
from secondear.records.score import Assessment
from secondear.records.selection import Condition, Selection, as_number, field_name
from secondear.store.database import upsert
from secondear.store.schema import listings, words

_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])")  # Thai, Japanese and Chinese
_MOST_TERMS = 20
_SEVERITY = "severity of "


def save(db: Connection, records: Sequence[Conversation]) -> None:
    if not (by_key := {record.key: record for record in records if not record.is_awaited}):
        return
    columns, now = listings.c, datetime.now(UTC)
    numbers = select(columns.conversation, columns.number).where(columns.conversation.in_(by_key))
    db.execute(delete(words).where(words.c.rowid.in_(numbers.with_only_columns(columns.number))))
    adding = upsert(db, listings)
    changes = {name: adding.excluded[name] for name in ("origin", "started_at", "texts", "numbers")}
    changes["at"] = func.coalesce(adding.excluded.started_at, columns.at)  # type: ignore[assignment]
    fields = {key: record.fields() for key, record in by_key.items()}
    rows = [
        {
            "conversation": key,
            "origin": record.origin,
            "started_at": record.started_at,
            "at": record.started_at or now,
        }
        | {"texts": {name: value for name, value in fields[key].items() if isinstance(value, str)}}
        | {"numbers": {name: n for name, value in fields[key].items() if (n := as_number(value)) is not None}}
        | {"scores": {}, "severity": 0}
        for key, record in by_key.items()
    ]
    db.execute(adding.on_conflict_do_update(index_elements=["conversation"], set_=changes), rows)
    texts = [
        {"rowid": number, "text": _words(by_key[key], fields[key].values())}
        for key, number in db.execute(numbers)
    ]
    db.execute(insert(words), texts)


def add_scores(db: Connection, made: Sequence[tuple[str, Assessment]]) -> None:
    made = [
        (key, one) for key, one in made if one.source.kind in ("measure", "rule", "judge") and not one.repeat
    ]
    columns = listings.c
    query = select(columns.conversation, columns.scores).where(
        columns.conversation.in_({key for key, _ in made})
    )
    known: dict[str, dict[str, float | None]] = {key: scores for key, scores in db.execute(query)}  # noqa: C416
    for key, one in made:
        if (scores := known.get(key)) is not None:
            moments = (*one.moments, *(moment for score in one.scores for moment in score.moments))
            scores |= {score.metric: score.value for score in one.scores}
            scores[_SEVERITY + one.source.name] = max((moment.severity for moment in moments), default=None)
    rows = [
        {"key": key, "scores": {name: value for name, value in scores.items() if value is not None}}
        | {
            "severity": max(
                (value or 0 for name, value in scores.items() if name.startswith(_SEVERITY)), default=0
            )
        }
        for key, scores in known.items()
    ]
    if rows:
        db.execute(update(listings).where(columns.conversation == bindparam("key")), rows)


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
    if terms := search.split()[:_MOST_TERMS]:
        conditions.append(columns.number.in_(select(words.c.rowid).where(*_has_words(db, terms))))
    order = [*([columns.severity] if worst_first else []), columns.at, columns.number]
    # One pass gives both the count and the page, which halves the cost of a condition.
    matching = (
        select(columns.number, columns.at, columns.severity)
        .where(*conditions)
        .cte()
        .prefix_with("MATERIALIZED")
    )
    total = select(func.count()).select_from(matching).scalar_subquery()
    page = select(matching.c.number, total).order_by(*(matching.c[column.name].desc() for column in order))
    rows = db.execute(page.offset(offset).limit(limit)).all()
    keys = db.execute(
        select(columns.number, columns.conversation).where(columns.number.in_([row[0] for row in rows]))
    )
    by_number = {number: key for number, key in keys}  # noqa: C416
    return rows[0][1] if rows else db.scalar(select(total)) or 0, [by_number[row[0]] for row in rows]


def older_than(db: Connection, limit: datetime) -> list[str]:
    """By their start, or where that is unknown, by when they were stored."""
    return list(db.scalars(select(listings.c.conversation).where(listings.c.at < limit)))


def _words(record: Conversation, fields: Any) -> str:
    calls = (f"{call.name} {call.arguments}" for turn in record.turns for call in turn.tool_calls)
    spoken = (turn.text for turn in record.transcript if turn.role in ("caller", "agent", None))
    text = "\n".join([*(field for field in fields if isinstance(field, str)), *spoken, *calls])
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _has_words(db: Connection, terms: Sequence[str]) -> list[ColumnElement[bool]]:
    spaced = [_UNSPACED.sub(r" \1 ", term.replace("\0", " ")) for term in terms]
    if db.dialect.name != "sqlite":
        return [words.c.text.icontains(term, autoescape=True) for term in spaced]
    # Quoted, a term is only ever text. One of three letters or more may be the start of a word.
    quoted = ('"{}"{}'.format(term.replace('"', " "), "*" * (len(term) > 2)) for term in spaced)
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
    as_numbers: ColumnElement[bool] = condition.compare(number, wanted)
    return func.coalesce(
        *((as_text, as_numbers) if condition.comparison in ("=", "!=") else (as_numbers, as_text))
    )

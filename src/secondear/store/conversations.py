"""Storing and finding conversations."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select, update

from secondear.records.conversation import Conversation, awaited_key
from secondear.records.scored import ScoredConversation
from secondear.store import jobs, listings, search, spans
from secondear.store.assessments import CONVERSATION, assessed, relist
from secondear.store.database import PAGE_ROWS, in_pages, upsert
from secondear.store.schema import assessments, conversations
from secondear.store.schema import listings as listing_rows

_COLUMNS = ("key", "id", "source", "started_at", "user", "origin", "audio_hash")
_RECORDS = select(conversations.c.content)


def save(db: Connection, records: Sequence[Conversation]) -> None:
    if not records:
        return
    save_rows(db, [row_of(record) for record in records])
    listings.save_rows(db, [_bare_listing(record) for record in records if not record.is_awaited])
    relist(db, assessed(db, [record.key for record in records]))


def add(db: Connection, records: Sequence[Conversation]) -> None:
    """Stores conversations that are known to be new, with fewer statements than `save`."""
    if records:
        save_rows(db, [row_of(record) for record in records])
        listings.add_rows(db, [_bare_listing(record) for record in records])


def update_listings(db: Connection, keys: Sequence[str]) -> None:
    """Makes these conversations' listings and words afresh."""
    listings.save_rows(db, [_bare_listing(record) for record in with_keys(db, keys).values()])
    relist(db, keys)


def _bare_listing(record: Conversation) -> dict[str, Any]:
    return listings.row_of(ScoredConversation(conversation=record))


def content_of(record: Conversation) -> str:
    return CONVERSATION.write(record, exclude_defaults=True)


def row_of(record: Conversation) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _COLUMNS} | {"content": content_of(record)}


def save_rows(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        insert = upsert(db, conversations).values(added_at=datetime.now(UTC))
        changes = {name: insert.excluded[name] for name in (*_COLUMNS[1:], "content")}
        db.execute(insert.on_conflict_do_update(index_elements=["key"], set_=changes), rows)


def with_keys(db: Connection, keys: Sequence[str]) -> dict[str, Conversation]:
    if not keys:
        return {}
    records = map(CONVERSATION.read, db.scalars(_RECORDS.where(conversations.c.key.in_(keys))))
    return {record.key: record for record in records}


def contents(db: Connection, keys: Collection[str]) -> dict[str, str]:
    """Returns the records as they are stored, by key."""
    query = select(conversations.c.key, conversations.c.content).where(conversations.c.key.in_(keys))
    return {key: content for key, content in db.execute(query)}  # noqa: C416


def with_audio(db: Connection, audio_hash: str) -> list[tuple[str, str, str]]:
    """The key, id and source of each conversation with this sound."""
    columns = conversations.c
    query = select(columns.key, columns.id, columns.source).where(columns.audio_hash == audio_hash)
    return [
        (key, id, source) for key, id, source in db.execute(query.order_by(columns.added_at, columns.key))
    ]


def with_own_names(row: dict[str, Any]) -> dict[str, Any]:
    record = json.loads(row["content"])
    return row | {"id": record["id"], "user": record.get("user")}


def save_words(db: Connection) -> None:
    """Indexes the words of every conversation. The search index must be empty."""
    numbered = select(listing_rows.c.number, conversations.c.content).join_from(listing_rows, conversations)
    query = numbered.order_by(listing_rows.c.number).limit(PAGE_ROWS)
    last = 0
    while rows := db.execute(query.where(listing_rows.c.number > last)).all():
        search.add(db, ((n, search.text_of(CONVERSATION.read(content))) for n, content in rows))
        last = rows[-1].number


def page(db: Connection, after: Conversation | None) -> list[Conversation]:
    """The next conversations, in order of id."""
    columns = conversations.c
    query = _RECORDS.order_by(columns.id, columns.key).limit(PAGE_ROWS)
    if after:
        query = query.where(columns.id >= after.id, (columns.id > after.id) | (columns.key > after.key))
    return list(map(CONVERSATION.read, db.scalars(query)))


def ids_and_keys(db: Connection) -> list[tuple[str, str]]:
    return [(id, key) for id, key in db.execute(select(conversations.c.id, conversations.c.key))]


def count_by_id(db: Connection, ids: Collection[str]) -> dict[str, int]:
    """How many conversations have each of these ids. An id that none has is left out."""
    query = select(conversations.c.id, func.count()).group_by(conversations.c.id)
    pages = (db.execute(query.where(conversations.c.id.in_(page))) for page in in_pages(ids))
    return {id: count for page in pages for id, count in page}


_KEY_IF_STORED = select(conversations.c.key).where(conversations.c.key == bindparam("key"))


def is_stored(db: Connection, key: str) -> bool:
    """Uses a ready statement, since a judge checks this before every request."""
    return db.scalar(_KEY_IF_STORED, {"key": key}) is not None


def keys_where(db: Connection, column: str, values: Collection[str]) -> list[str]:
    query = select(conversations.c.key).order_by(conversations.c.key)
    return [
        key for page in in_pages(values) for key in db.scalars(query.where(conversations.c[column].in_(page)))
    ]


def keys_mentioning(db: Connection, text: str) -> list[str]:
    """Reads every record, so it is not for a page."""
    return list(
        db.scalars(select(conversations.c.key).where(conversations.c.content.contains(text, autoescape=True)))
    )


def unaware_of_tools(db: Connection, sources: Collection[str]) -> list[str]:
    """The keys of these sources' conversations that show no sign that tools are logged, newest first."""
    columns = conversations.c
    signs = ('"tool_calls":[', '"role":"tool"', '"source_records_tools":true')
    unaware = (~columns.content.contains(sign, autoescape=True) for sign in signs)
    query = select(columns.key).where(*unaware).order_by(columns.added_at.desc(), columns.key)
    return [key for page in in_pages(sources) for key in db.scalars(query.where(columns.source.in_(page)))]


def remove(db: Connection, keys: Collection[str]) -> None:
    """Deletes the conversations and every row about them. Most of those go by the foreign keys."""
    jobs.remove(db, list(keys))
    spans.remove(db, keys)
    for page in in_pages(keys):
        db.execute(delete(conversations).where(conversations.c.key.in_(page)))


def replace_awaited(db: Connection, records: Sequence[Conversation]) -> None:
    """Hands these conversations the ratings that came before them."""
    heirs = {awaited_key(record.id): record.key for record in records}
    for key in db.scalars(select(conversations.c.key).where(conversations.c.key.in_(heirs))).all():
        db.execute(
            update(assessments).where(assessments.c.conversation == key).values(conversation=heirs[key])
        )
        db.execute(delete(conversations).where(conversations.c.key == key))
        relist(db, [heirs[key]])


def any_awaited(db: Connection) -> bool:
    unlisted = (
        select(func.count()).select_from(conversations).scalar_subquery()
        - select(func.count()).select_from(listing_rows).scalar_subquery()
    )
    return bool(db.scalar(select(unlisted)))


def any_with_audio(db: Connection) -> bool:
    return (
        db.scalar(select(conversations.c.key).where(conversations.c.audio_hash.is_not(None)).limit(1))
        is not None
    )


def any_from(db: Connection, origins: Collection[str]) -> bool:
    query = select(listing_rows.c.number).where(listing_rows.c.origin.in_(origins))
    return db.scalar(query.limit(1)) is not None


def count(db: Connection) -> int:
    return db.scalar(select(func.count()).select_from(conversations)) or 0

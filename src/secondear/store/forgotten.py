"""The hashes of what was forgotten."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, func, select

from secondear.store.database import in_pages, upsert
from secondear.store.schema import forgotten

_COLUMNS = forgotten.c


def add(db: Connection, owners_by_hash: Mapping[str, str]) -> None:
    if rows := [{"hash": hash, "conversation": owner} for hash, owner in owners_by_hash.items()]:
        db.execute(
            upsert(db, forgotten).values(forgotten_at=datetime.now(UTC)).on_conflict_do_nothing(), rows
        )


def is_empty(db: Connection) -> bool:
    return db.scalar(select(_COLUMNS.hash).limit(1)) is None


def owners_of(db: Connection, hashes: Collection[str]) -> dict[str, str]:
    query = select(_COLUMNS.hash, _COLUMNS.conversation)
    pages = (db.execute(query.where(_COLUMNS.hash.in_(page))) for page in in_pages(hashes))
    return {hash: owner for page in pages for hash, owner in page}


def count(db: Connection) -> int:
    """The number of conversations."""
    return (
        db.scalar(select(func.count(_COLUMNS.conversation.distinct())).where(_COLUMNS.conversation != ""))
        or 0
    )


def remove(db: Connection, owners: Collection[str]) -> None:
    for page in in_pages(owners):
        db.execute(delete(forgotten).where(_COLUMNS.conversation.in_(page)))


def clear(db: Connection) -> None:
    db.execute(delete(forgotten))

"""Other names of a call that two platforms have each reported."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from secondear.store.database import in_pages, upsert
from secondear.store.schema import aliases


def add(db: Connection, keys: Mapping[str, str]) -> None:
    if rows := [{"name": name, "conversation": key} for name, key in keys.items()]:
        db.execute(upsert(db, aliases).on_conflict_do_nothing(), rows)


def keys_of(db: Connection, names: Collection[str]) -> dict[str, str]:
    pages = (db.execute(select(aliases).where(aliases.c.name.in_(page))) for page in in_pages(names))
    return {name: key for page in pages for name, key in page}

"""A database as one SQLite file, for a backup, and the paths in it, for a restore to another folder."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import select, update

from secondear.records.errors import StoreUnavailable
from secondear.store import conversations, copying, schema
from secondear.store.database import PAGE_ROWS, Connection, Database, is_sqlite


def write_snapshot(database: Database, file: Path) -> None:
    """Copies the database as it is at one moment. Writers are not held up."""
    with database.reading() as source:
        if not is_sqlite(source):
            with closing(Database(file)) as snapshot, snapshot.writing() as target:
                copying.copy(source, target, lambda _: None)
            return
        driver: Any = source.connection.driver_connection
        try:
            with closing(sqlite3.connect(file)) as copy:
                driver.backup(copy)
        except sqlite3.Error as error:
            raise StoreUnavailable(f"{database.name} cannot be copied: {error}. Check the disk.") from error


def recording_uris(db: Connection) -> Iterator[set[str]]:
    """Yields the files of each conversation that has a recording."""
    columns = schema.conversations.c
    query = select(columns.content).where(columns.audio_hash.is_not(None))
    for content in db.scalars(query.execution_options(yield_per=PAGE_ROWS)):
        yield {track["uri"] for track in json.loads(content).get("tracks", ())}


def relocate(db: Connection, moved: Callable[[str], str]) -> None:
    """Passes the stored paths through `moved`. Keys, scores and what people said stay as they are."""
    page = conversations.page(db, after=None)
    while page:
        rows = []
        for old in page:
            new = replace(
                old,
                source=moved(old.source),
                side_files=tuple(map(moved, old.side_files)),
                tracks=tuple(replace(track, uri=moved(track.uri)) for track in old.tracks),
            )
            if new != old:
                rows.append(conversations.row_of(new))
        conversations.save_rows(db, rows)
        page = conversations.page(db, after=page[-1])
    recipes = schema.recipes
    for fingerprint, recipe in db.execute(select(recipes.c.fingerprint, recipes.c.content)).all():
        paths = {name: moved(recipe[name]) for name in ("rubric_source", "tools_of") if recipe.get(name)}
        db.execute(update(recipes).where(recipes.c.fingerprint == fingerprint).values(content=recipe | paths))
    runs = schema.suite_runs
    for suite in db.scalars(select(runs.c.suite).distinct()).all():
        db.execute(update(runs).where(runs.c.suite == suite).values(suite=moved(suite)))

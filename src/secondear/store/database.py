"""Opening a workspace's database, and bringing it up to date."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, ProgrammingError

from secondear.records.errors import InputError, StoreUnavailable
from secondear.store.schema import REVISION

__all__ = ["PAGE_ROWS", "Connection", "Database", "in_pages", "to_json", "upsert"]

MIGRATIONS = Path(__file__).parent / "migrations"
PAGE_ROWS = 200
_WAIT_FOR_LOCK_S = 60
_SERVING = "PRAGMA synchronous = FULL; PRAGMA mmap_size = 2000000000"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))  # SQLite finds no escaped key


class Database:
    def __init__(self, place: Path | str) -> None:
        """`place` is an SQLite file, or a database URL."""
        try:
            if isinstance(place, Path):
                url = URL.create("sqlite", database=str(place))
                self._engine = create_engine(
                    url, connect_args={"timeout": _WAIT_FOR_LOCK_S}, json_serializer=to_json, max_overflow=-1
                )
            else:
                self._engine = create_engine(place, json_serializer=to_json)
        except (ArgumentError, ImportError) as error:
            raise InputError(f"SECONDEAR_DATABASE_URL cannot be used: {error}") from error
        self._name = str(place) if isinstance(place, Path) else self._engine.url.render_as_string()
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        if self._is_sqlite:
            event.listen(self._engine, "connect", _set_up_sqlite)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All of it is stored, or none. The lock is taken at once, so that writers wait rather than fail."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def serve(self) -> None:
        """A write then survives a loss of power, not just the death of the process; and lists read faster."""
        if self._is_sqlite:
            event.listen(self._engine, "connect", lambda connection, _: connection.executescript(_SERVING))
            self._engine.dispose()

    def compact(self, thoroughly: bool) -> None:
        """Clears deleted text out of SQLite's search index and log; if thoroughly, out of every page."""
        if self._is_sqlite:
            steps = [
                "INSERT INTO words(words) VALUES ('optimize')",
                *["VACUUM"] * thoroughly,
                "PRAGMA wal_checkpoint(TRUNCATE)",
            ]
            with self._transaction("SELECT 1") as connection:
                for step in steps:
                    connection.exec_driver_sql(step).close()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if self._is_sqlite:
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except (IntegrityError, ProgrammingError):
            raise  # our fault, not the user's
        except DatabaseError as error:
            raise StoreUnavailable(
                f"{self._name}: {error.orig}. Check the disk and the permissions, or use another --workspace."
            ) from error

    def _migrate(self) -> None:
        with self.reading() as connection:
            known = inspect(connection).has_table("alembic_version")
            revision = connection.scalar(text("SELECT version_num FROM alembic_version")) if known else None
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise InputError(f"{self._name} was written by a newer secondear; upgrade to open it")
        from alembic import command, config  # slow to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def to_json(value: Any) -> str:
    """No column holds a bare string, so one is JSON that was made beforehand."""
    return value if isinstance(value, str) else _ENCODER.encode(value)


def in_pages(values: Collection[str]) -> Iterator[list[str]]:
    """A statement takes only so many values."""
    listed = list(values)
    return (listed[start : start + 5000] for start in range(0, len(listed), 5000))


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave out reads and schema changes
    for pragma in (
        "journal_mode = WAL",
        "synchronous = NORMAL",
        "foreign_keys = ON",
        "secure_delete = ON",
        "cache_size = -24000",
        "wal_autocheckpoint = 10000",
    ):
        connection.execute(f"PRAGMA {pragma}")

"""Opening a workspace's database, and bringing it up to date."""

import weakref
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, Table, inspect, make_url, text
from sqlalchemy.dialects.sqlite import Insert as SqliteInsert
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from secondear.records.errors import InputError, NotFound, StoreUnavailable
from secondear.store import postgres, sqlite
from secondear.store.lock_file import LockFile
from secondear.store.locks import Locks
from secondear.store.schema import REVISION

if TYPE_CHECKING:
    from sqlalchemy.dialects.postgresql import Insert as PostgresInsert

__all__ = ["PAGE_ROWS", "Connection", "Database", "in_pages", "is_sqlite", "upsert"]

MIGRATIONS = Path(__file__).parent / "migrations"
PAGE_ROWS = 200


class Database:
    def __init__(self, place: Path | str, migrate: bool = True) -> None:
        """`place` is an SQLite file, or a database URL. Without `migrate`, opening it changes nothing."""
        url = URL.create("sqlite", database=str(place)) if isinstance(place, Path) else _url(place)
        self.name = str(place) if isinstance(place, Path) else url.set(query={}).render_as_string()
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._kind = sqlite if self._is_sqlite else postgres
        self._engine = self._kind.engine(url)
        if self._is_sqlite:  # closing folds the log into the database's file, and this also runs at exit
            weakref.finalize(self, self._engine.dispose)
        if migrate:
            self._migrate()

    def reading(self) -> AbstractContextManager[Connection]:
        """Opens a transaction that sees the database as it was at one moment."""
        return self._transaction(self._kind.BEGIN_READING)

    def writing(self) -> AbstractContextManager[Connection]:
        """Opens a transaction that stores everything or nothing.

        The lock is taken at once, so that writers wait rather than fail.
        """
        return self._transaction(self._kind.BEGIN_WRITING)

    def locks(self) -> AbstractContextManager[Locks]:
        """Opens the locks by which all the commands on this database share out paid work."""
        if self._is_sqlite:
            return closing(Locks(LockFile(Path(f"{self._engine.url.database}-locks"))))
        return closing(Locks(postgres.AdvisoryLocks(self._engine, self._explained)))

    def serve(self) -> None:
        """Tunes SQLite for a server: writes survive a loss of power, and lists are read faster."""
        if self._is_sqlite:
            sqlite.serve(self._engine)

    def compact(self, thoroughly: bool) -> None:
        """Clears deleted text out of SQLite's search index and log; if thoroughly, out of every page."""
        if self._is_sqlite:
            with self._transaction() as db:
                sqlite.compact(db, thoroughly)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str | None = None) -> Iterator[Connection]:
        with self._explained(), self._engine.begin() as connection:
            if begin:
                connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns the driver's errors into ones that name the cause and the fix."""
        try:
            yield
        except DBAPIError as error:
            cause = error.orig
            if self._kind.is_about_a_missing_row(cause):
                raise NotFound(
                    "A conversation was forgotten while this command was at work on it. Run the command "
                    "again: all that was finished is kept."
                ) from error
            is_our_fault = isinstance(error, IntegrityError | ProgrammingError)
            if is_our_fault and not postgres.is_about_the_set_up(cause):
                raise
            kind = InputError if postgres.is_about_a_value(cause) else StoreUnavailable
            said = str(cause).partition("\n")[0].rstrip(".")
            raise kind(f"{self.name}: {said}. {self._kind.fix_for(cause)}") from error

    def _migrate(self) -> None:
        with self.reading() as db:
            known = inspect(db).has_table("alembic_version")
            revision = db.scalar(text("SELECT version_num FROM alembic_version")) if known else None
        if revision and revision > REVISION:
            self.close()
            raise InputError(f"{self.name} was written by a newer secondear; upgrade to open it")
        if self._is_sqlite:
            with self._transaction() as db:
                sqlite.use_a_log(db)
        if revision == REVISION:
            return
        from alembic import command, config  # slow to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as db:
            settings.attributes["connection"] = db
            command.upgrade(settings, "head")


def is_sqlite(db: Connection) -> bool:
    return db.dialect.name == "sqlite"


def upsert(db: Connection, table: Table) -> "SqliteInsert | PostgresInsert":
    """An insert that can be told what to do on a conflict."""
    if is_sqlite(db):
        return SqliteInsert(table)
    from sqlalchemy.dialects.postgresql import Insert as PostgresInsert  # slow to import

    return PostgresInsert(table)


def in_pages(values: Collection[str]) -> Iterator[list[str]]:
    """Splits values into pages, because a statement takes only so many."""
    listed = list(values)
    return (listed[start : start + 5000] for start in range(0, len(listed), 5000))


def _url(given: str) -> URL:
    try:
        if (url := make_url(given)).get_backend_name() in ("postgresql", "postgres", "sqlite"):
            return url
    except (ArgumentError, ValueError):
        pass  # its message may show the password
    raise InputError("The database URL must have the form postgresql://USER:PASSWORD@HOST:PORT/NAME")

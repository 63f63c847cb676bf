"""What is particular to SQLite."""

import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import OperationalError

from secondear.store.schema import to_json

_WAIT_FOR_LOCK_S = 60
_PRAGMAS = """
    PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -24000; PRAGMA wal_autocheckpoint = 10000
"""
_SERVING = "PRAGMA synchronous = FULL; PRAGMA mmap_size = 2000000000"

BEGIN_READING = "BEGIN"
BEGIN_WRITING = "BEGIN IMMEDIATE"


def engine(url: URL) -> Engine:
    new_engine = create_engine(
        url,
        connect_args={"timeout": _WAIT_FOR_LOCK_S},
        json_serializer=to_json,
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(new_engine, "connect", _set_up)
    return new_engine


def use_a_log(db: Connection) -> None:
    """Turns on the write-ahead log, so that readers never wait for a writer. The file remembers it."""
    for tries_left in reversed(range(100)):
        try:
            db.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            return
        except OperationalError as error:  # unlike other statements, this one does not wait for a lock
            if _code(error.orig) != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.1)


def serve(engine: Engine) -> None:
    event.listen(engine, "connect", lambda connection, _: connection.executescript(_SERVING))
    engine.dispose()


def compact(db: Connection, thoroughly: bool) -> None:
    db.exec_driver_sql("INSERT INTO words(words) VALUES ('optimize')").close()
    if thoroughly:
        db.exec_driver_sql("VACUUM").close()
    db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def fix_for(error: BaseException | None) -> str:
    code = _code(error)
    if code == sqlite3.SQLITE_FULL:
        return "Free some disk space and run it again: all that was finished is kept."
    if code == sqlite3.SQLITE_BUSY:
        return "Another command has been writing for a minute; run this again once that is done."
    return "Check the disk and the permissions, or use another --workspace."


def is_about_a_missing_row(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _set_up(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave out reads and schema changes
    connection.executescript(_PRAGMAS)

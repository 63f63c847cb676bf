"""What is particular to PostgreSQL."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from secondear.records.errors import InputError, StoreUnavailable
from secondear.store.schema import to_json

_WRITERS_LOCK = int.from_bytes(b"2nd ear")
_WORK_LOCKS = int.from_bytes(b"2ear")
# The server then ends the session of a machine that has vanished within a minute, and so frees its locks.
_WATCH_THE_CLIENT = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
)
_NUL_SIGN = "\u2400"  # PostgreSQL can store no NUL
# A server that has vanished is noticed within a minute.
_CONNECTING = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "30000"}
_FIXES = {  # by the start of the SQLSTATE
    "53100": "Free some disk space on the server and run it again: all that was finished is kept.",
    "55P03": "Another command has been writing for a minute; run this again once that is done.",
    "42501": "Make this user the owner of the database.",
    "42P07": "Give secondear a database of its own.",
    "22": "Correct the value, or make the database with ENCODING 'UTF8'.",
    "54": "Shorten the value: a name or id can have 2,000 bytes.",
}

BEGIN_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
# One writer at a time, as in SQLite, so that what is right on one is right on the other.
# The second limit frees the lock of a machine that has vanished.
BEGIN_WRITING = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '60s'; "
    f"SET LOCAL idle_in_transaction_session_timeout = '10min'; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
)


def engine(url: URL) -> Engine:
    try:
        from psycopg.types.string import StrDumperUnknown
    except ImportError as error:
        raise InputError("PostgreSQL needs its driver: pip install 'secondear[postgres]'") from error

    class WithoutNul(StrDumperUnknown):
        def dump(self, obj: str) -> Any:
            return super().dump(obj.replace("\0", _NUL_SIGN))

    def set_up(connection: Any, _: object) -> None:
        connection.adapters.register_dumper(str, WithoutNul)

    query = {**_CONNECTING, **url.query, "client_encoding": "utf8"}
    new_engine = create_engine(
        url.set(drivername="postgresql+psycopg", query=query),
        json_serializer=_to_json,
        max_overflow=-1,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    event.listen(new_engine, "connect", set_up)
    return new_engine


class AdvisoryLocks:
    """Numbered locks that belong to a session of their own. `explained` turns its errors into ours."""

    def __init__(self, engine: Engine, explained: Callable[[], AbstractContextManager[None]]) -> None:
        self._explained = explained
        with explained():
            self._session = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._session.exec_driver_sql(_WATCH_THE_CLIENT)

    def try_lock(self, number: int) -> bool:
        return self._call("pg_try_advisory_lock", number)

    def unlock(self, number: int) -> None:
        if not self._session.invalidated:  # a lost session has lost its locks already
            self._call("pg_advisory_unlock", number)

    def close(self) -> None:
        self._session.invalidate()  # so that it ends, rather than going back to the pool
        self._session.close()

    def _call(self, function: str, number: int) -> bool:
        if self._session.invalidated:
            raise StoreUnavailable(f"The connection to the database was lost. {fix_for(None)}")
        with self._explained():
            return bool(self._session.exec_driver_sql(f"SELECT {function}({_WORK_LOCKS}, {number})").scalar())


def fix_for(error: BaseException | None) -> str:
    state = _state(error)
    usual = "Check the server and the address, and run it again: all that was finished is kept."
    return next((fix for start, fix in _FIXES.items() if state.startswith(start)), usual)


def is_about_a_value(error: BaseException | None) -> bool:
    """Whether the server refused a value, in which case trying again is no use."""
    return _state(error).startswith(("22", "54"))


def is_about_a_missing_row(error: BaseException | None) -> bool:
    return _state(error) == "23503"


def is_about_the_set_up(error: BaseException | None) -> bool:
    return _state(error) in ("42501", "42P07")


def _state(error: BaseException | None) -> str:
    return getattr(error, "sqlstate", None) or ""


def _to_json(value: Any) -> str:
    """Returns JSON with no escaped NUL, since PostgreSQL can look up no field in a document with one."""
    if "\\u0000" not in (text := to_json(value)):
        return text
    return "\\\\".join(part.replace("\\u0000", _NUL_SIGN) for part in text.split("\\\\"))

"""What is particular to PostgreSQL."""

from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from secondear.records.errors import InputError
from secondear.store.schema import to_json

_WRITERS_LOCK = int.from_bytes(b"2nd ear")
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
    )
    event.listen(new_engine, "connect", set_up)
    return new_engine


def fix_for(error: BaseException | None) -> str:
    state = _state(error)
    usual = "Check the server and the address, and run it again: all that was finished is kept."
    return next((fix for start, fix in _FIXES.items() if state.startswith(start)), usual)


def is_about_a_value(error: BaseException | None) -> bool:
    """Whether the server refused a value, in which case trying again is no use."""
    return _state(error).startswith(("22", "54"))


def is_about_the_set_up(error: BaseException | None) -> bool:
    return _state(error) in ("42501", "42P07")


def _state(error: BaseException | None) -> str:
    return getattr(error, "sqlstate", None) or ""


def _to_json(value: Any) -> str:
    """Returns JSON with no escaped NUL, since PostgreSQL can look up no field in a document with one."""
    if "\\u0000" not in (text := to_json(value)):
        return text
    return "\\\\".join(part.replace("\\u0000", _NUL_SIGN) for part in text.split("\\\\"))

"""Which conversations a run covered, so that its results can be read back a page at a time."""

from collections.abc import Mapping
from datetime import UTC, datetime

from sqlalchemy import Connection, func, insert, select

from secondear.store.database import PAGE_ROWS
from secondear.store.schema import run_members, runs


def start(db: Connection) -> int:
    number: int = db.execute(
        insert(runs).values(started_at=datetime.now(UTC)).returning(runs.c.number)
    ).scalar_one()
    return number


def add(db: Connection, run: int, keys_by_position: Mapping[int, str]) -> None:
    if keys_by_position:
        rows = [{"run": run, "position": at, "conversation": key} for at, key in keys_by_position.items()]
        db.execute(insert(run_members), rows)


def count(db: Connection, run: int) -> int:
    return db.scalar(select(func.count()).where(run_members.c.run == run)) or 0


def page(db: Connection, run: int, offset: int = 0, after: int = -1) -> dict[int, str]:
    """The next conversations' keys, by position."""
    columns = run_members.c
    query = select(columns.position, columns.conversation).where(columns.run == run, columns.position > after)
    rows = db.execute(query.order_by(columns.position).offset(offset).limit(PAGE_ROWS))
    return {position: key for position, key in rows}  # noqa: C416

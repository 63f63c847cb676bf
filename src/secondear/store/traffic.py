"""Which conversations came in live, and the readings that the alerts have yet to take in."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from secondear.records.json_form import JsonForm
from secondear.records.monitoring import Reading
from secondear.store.database import upsert
from secondear.store.schema import listings, readings, watched

_READING = JsonForm(Reading)
_COLUMNS = watched.c


def add(db: Connection, keys: Sequence[str]) -> None:
    if keys:
        adding = upsert(db, watched).values(received_at=datetime.now(UTC), metrics=[])
        db.execute(adding.on_conflict_do_nothing(), [{"conversation": key} for key in keys])


def counted(db: Connection, keys: Sequence[str]) -> dict[str, tuple[list[str], float | None]]:
    """Returns the metrics that each conversation has given so far, with its sampling probability.

    That is None until it has been in the large judge's draw.
    """
    rows = db.execute(select(watched).where(_COLUMNS.conversation.in_(keys)))
    return {row.conversation: (row.metrics, row.wish) for row in rows}


def count(
    db: Connection, changes: Mapping[str, tuple[list[str], float | None]], new_readings: Sequence[Reading]
) -> None:
    if changes:
        rows = [
            {"key": key, "metrics": metrics, "wish": probability}
            for key, (metrics, probability) in changes.items()
        ]
        db.execute(update(watched).where(_COLUMNS.conversation == bindparam("key")), rows)
    if new_readings:
        db.execute(insert(readings), [{"content": _READING.write(reading)} for reading in new_readings])


def take_readings(db: Connection, most: int) -> list[Reading]:
    """Removes the oldest readings, and returns them."""
    rows = db.execute(select(readings).order_by(readings.c.number).limit(most)).all()
    if rows:
        db.execute(delete(readings).where(readings.c.number <= rows[-1].number))
    return [_READING.read(row.content) for row in rows]


def span(db: Connection) -> tuple[datetime, datetime] | None:
    """Returns when the first and the last live conversation arrived."""
    first, last = (db.scalar(select(end(_COLUMNS.received_at))) for end in (func.min, func.max))
    return (first, last) if first and last else None


def received(db: Connection, start: datetime, end: datetime) -> int:
    within = _COLUMNS.received_at.between(start, end)
    return db.scalar(select(func.count()).select_from(watched).where(within)) or 0


def wished(db: Connection, since: datetime) -> float:
    """Returns how many conversations the large judge would expect since then, if there were no budget."""
    return db.scalar(select(func.sum(_COLUMNS.wish)).where(_COLUMNS.received_at >= since)) or 0


def newest(db: Connection, since: datetime, most: int) -> list[str]:
    query = select(_COLUMNS.conversation).where(_COLUMNS.received_at >= since)
    return list(db.scalars(query.order_by(_COLUMNS.received_at.desc()).limit(most)))


def imported(db: Connection, most: int) -> list[str]:
    """The latest real conversations that did not come in live, oldest first."""
    columns = listings.c
    is_live = select(watched).where(_COLUMNS.conversation == columns.conversation).exists()
    query = select(columns.conversation).where(columns.origin == "production", ~is_live)
    return list(db.scalars(query.order_by(columns.at.desc()).limit(most)))[::-1]

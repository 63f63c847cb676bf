"""What the overview counts, read from the listings alone."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, case, func, select

from secondear.store.listed_outcomes import logged_outcome
from secondear.store.schema import assessments, listings


def stamp(db: Connection) -> tuple[int, int, int]:
    """Returns the number of conversations, and two numbers that rise as any is added or scored."""
    return (
        db.scalar(select(func.count()).select_from(listings)) or 0,
        db.scalar(select(func.max(listings.c.number))) or 0,
        db.scalar(select(func.max(assessments.c.number))) or 0,
    )


def origins(db: Connection) -> dict[str, int]:
    origin = listings.c.origin
    query = select(origin, func.count()).where(origin != "planted").group_by(origin).order_by(origin)
    return {row[0]: row[1] for row in db.execute(query)}


def rows(
    db: Connection, origin: str | None
) -> Iterator[tuple[datetime | None, str | None, str | None, float | None]]:
    """Yields each conversation's start, agent version, outcome and median response gap."""
    columns = listings.c
    own_number = func.coalesce(columns.numbers["outcome"].as_float(), columns.scores["outcome"].as_float())
    outcome = func.coalesce(
        columns.texts["outcome"].as_string(),
        columns.scores["category of outcome"].as_string(),
        case((own_number.is_(None), logged_outcome(db))),
    )
    gap_s = columns.scores["response_gap_p50_s"].as_float()
    query = select(columns.started_at, columns.texts["agent"].as_string(), outcome, gap_s)
    for row in db.execute(query.where(columns.origin == origin if origin else columns.origin != "planted")):
        yield row[0], row[1], row[2], row[3]

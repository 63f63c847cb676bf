"""The requests that wait in a provider's batch. No words are kept, and a row goes with its conversation."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select, update

from secondear.store.schema import batch_requests

_columns = batch_requests.c


def add(db: Connection, judge: str, label: str, requests: Sequence[tuple[str, str]]) -> None:
    """`requests` are pairs of a stored conversation's key and a request."""
    shared = {"judge": judge, "label": label}
    if rows := [shared | {"conversation": key, "request": name} for key, name in requests]:
        db.execute(insert(batch_requests), rows)


def accept(db: Connection, label: str, batch: str) -> None:
    db.execute(update(batch_requests).where(_columns.label == label).values(batch=batch))


def remove(db: Connection, label: str) -> None:
    db.execute(delete(batch_requests).where(_columns.label == label))


def under_way(db: Connection, judge: str) -> dict[str, str | None]:
    """Returns the provider's id of each batch by our label, or None where its receipt never arrived."""
    rows = db.execute(select(_columns.label, _columns.batch).where(_columns.judge == judge).distinct())
    return {row.label: row.batch for row in rows}


def waiting(db: Connection, judge: str) -> dict[tuple[str, str], str]:
    """Returns the label of each request's batch, by conversation and request."""
    rows = db.execute(select(batch_requests).where(_columns.judge == judge))
    return {(row.conversation, row.request): row.label for row in rows}

"""Spans are kept for a while, so that a late one can take its place among them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, select, update

from secondear.records.json_form import JsonForm
from secondear.records.monitoring import StoredSpan
from secondear.store.database import in_pages, upsert
from secondear.store.schema import spans

_RECORD = JsonForm(StoredSpan)


def owners(db: Connection, traces: Collection[str]) -> dict[str, str]:
    query = select(spans.c.trace, spans.c.conversation).distinct()
    return {
        t: key for page in in_pages(traces) for t, key in db.execute(query.where(spans.c.trace.in_(page)))
    }


def add(db: Connection, new_spans: Sequence[StoredSpan], keys: Mapping[str, str]) -> None:
    """Stores the spans. `keys` gives each trace's conversation key."""
    rows = [
        {
            "trace": span.trace,
            "id": span.id,
            "conversation": keys[span.trace],
            "content": _RECORD.write(span, exclude_defaults=True),
        }
        for span in new_spans
    ]
    db.execute(upsert(db, spans).values(received_at=datetime.now(UTC)).on_conflict_do_nothing(), rows)


def move(db: Connection, trace: str, key: str) -> None:
    db.execute(update(spans).where(spans.c.trace == trace).values(conversation=key))


def of(db: Connection, keys: Collection[str]) -> dict[str, list[StoredSpan]]:
    by_key: dict[str, list[StoredSpan]] = {}
    for page in in_pages(keys):
        for row in db.execute(
            select(spans).where(spans.c.conversation.in_(page)).order_by(spans.c.received_at)
        ):
            by_key.setdefault(row.conversation, []).append(_RECORD.read(row.content))
    return by_key


def remove(db: Connection, keys: Collection[str]) -> None:
    for page in in_pages(keys):
        db.execute(delete(spans).where(spans.c.conversation.in_(page)))


def remove_older(db: Connection, limit: datetime) -> None:
    db.execute(delete(spans).where(spans.c.received_at < limit))

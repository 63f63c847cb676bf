"""Events from outside the conversations, and up to when each kind is known in full."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, func, select

from secondear.records.event import Event
from secondear.store.database import in_pages, upsert
from secondear.store.schema import conversations, event_kinds, events


def add(db: Connection, new_events: Sequence[Event], complete_until: datetime | None) -> None:
    if new_events:
        db.execute(upsert(db, events).on_conflict_do_nothing(), [vars(event) for event in new_events])
    known = kinds(db)
    for name in {event.name for event in new_events}:
        row = {"complete_until": max(filter(None, [known.get(name), complete_until]), default=None)}
        db.execute(
            upsert(db, event_kinds)
            .values(name=name, **row)
            .on_conflict_do_update(index_elements=["name"], set_=row)
        )


def kinds(db: Connection) -> dict[str, datetime | None]:
    return {name: until for name, until in db.execute(select(event_kinds).order_by(event_kinds.c.name))}  # noqa: C416


def joined_by_user(db: Connection) -> set[str]:
    """The kinds of which some event names no conversation."""
    return set(db.scalars(select(events.c.name).where(events.c.conversation.is_(None)).distinct()))


def about(db: Connection, ids: Collection[str], users: Collection[str]) -> list[Event]:
    query = select(events).where(events.c.conversation.in_(ids) | events.c.user.in_(users))
    return [Event(**row._asdict()) for row in db.execute(query)]


def conversations_as_events(db: Connection, name: str, users: Collection[str]) -> list[Event]:
    columns = conversations.c
    query = select(columns.key, columns.user, columns.started_at).where(
        columns.user.in_(users), columns.origin != "planted"
    )
    return [
        Event(key=key, name=name, at=at, conversation=None, user=user) for key, user, at in db.execute(query)
    ]


def last_conversation_at(db: Connection) -> datetime | None:
    latest: datetime | None = db.scalar(select(func.max(conversations.c.started_at)))
    return latest


def remove(db: Connection, ids: Collection[str], users: Collection[str]) -> int:
    """Deletes the events of these conversations and users, and returns how many.

    An event stays if a remaining conversation has its id or user.
    """
    count = 0
    for event_column, conversation_column, values in (
        (events.c.conversation, conversations.c.id, ids),
        (events.c.user, conversations.c.user, users),
    ):
        for page in in_pages(values):
            count += db.execute(
                delete(events).where(
                    event_column.in_(page),
                    ~select(conversation_column).where(conversation_column == event_column).exists(),
                )
            ).rowcount
    return count

"""A table of events."""

from collections import Counter
from collections.abc import Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING

from secondear.formats.tables import normal_name
from secondear.records.errors import InputError
from secondear.records.event import Event
from secondear.records.fingerprint import fingerprint

if TYPE_CHECKING:
    from secondear.formats.tables import Table

COLUMNS = {
    "name": ("event", "event_name", "event_type"),
    "conversation": ("conversation_id", "conversation", "call_id", "call", "session_id", "item"),
    "user": ("user", "user_id", "customer_id", "customer"),
    "at": ("at", "time", "timestamp", "occurred_at", "event_time", "created_at", "datetime", "date"),
    "value": ("value", "amount"),
    "id": ("event_id",),
}


def is_event_sheet(table: "Table") -> bool:
    has = {name for name, spellings in COLUMNS.items() if table.find(*spellings)}
    return "name" in has and bool(has & {"conversation", "user"})


def read_events(table: "Table", zone: tzinfo) -> Iterator[Event | InputError]:
    columns = {name: table.find(*spellings) for name, spellings in COLUMNS.items()}
    nothing = [None] * table.frame.height
    names, conversations, users, ids = (
        table.texts(column).to_list() if (column := columns[name]) else nothing
        for name in ("name", "conversation", "user", "id")
    )
    times = table.times(columns["at"], zone) if columns["at"] else nothing
    values = table.numbers(columns["value"]).to_list() if columns["value"] else nothing
    alike: Counter[str] = Counter()
    for row, (name, conversation, user, id, at, value) in enumerate(
        zip(names, conversations, users, ids, times, values, strict=True)
    ):
        if not name or not (conversation or (user and at)):
            yield InputError(
                f"{table.place(row)}: an event needs its name, and a conversation, or a user and a time"
            )
            continue
        # Two equal rows are two events, but a file that is read again adds none.
        timestamp = at.timestamp() if at else None
        identity = fingerprint(normal_name(name), id if id else (conversation, user, timestamp, value))
        if not id:
            alike[identity] += 1
        yield Event(
            key=fingerprint(identity, alike[identity]),
            name=normal_name(name),
            at=at,
            conversation=conversation,
            user=user,
            value=value,
        )

"""Something that happened outside a conversation: a purchase, a repeat call, a ticket."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Event:
    key: str  # the same each time that it is read
    name: str
    at: datetime | None
    conversation: str | None  # an id
    user: str | None
    value: float | None = None

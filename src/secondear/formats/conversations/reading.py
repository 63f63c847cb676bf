"""What a reader of one record is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import PurePosixPath
from typing import Any, Literal

from secondear.formats.call_details import read_details
from secondear.formats.traces.steps import Step
from secondear.records.conversation import Conversation, Role, Turn, hash_of_turns
from secondear.records.fingerprint import fingerprint


@dataclass(frozen=True, kw_only=True)
class Read:
    """A conversation, and how to find its recording."""

    conversation: Conversation
    recording_names: tuple[str, ...] = ()  # paths or addresses, best first
    channels: dict[Role, int] | Literal["mixed"] | None = None


@dataclass(frozen=True, kw_only=True)
class Context:
    source: str
    place: str  # for messages
    default_id: str
    zone: tzinfo
    date_order: str | None = None
    envelope: Callable[[], Mapping[str, Any]] = field(default=dict)  # what stood around the record's list
    memo: dict[str, Any] = field(default_factory=dict)  # what a reader keeps from one record for the next

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.source.replace("\\", "/"))

    def read(
        self,
        id: object,
        turns: Iterable[Turn],
        details: Mapping[str, Any],
        platform: str | None = None,
        recordings: Iterable[object] = (),
    ) -> Read:
        """`details` are as in a sidecar. A platform's id names one conversation, however often it is read."""
        has_id = isinstance(id, str | int) and id != ""
        found = read_details(details, self.zone, self.place, self.date_order)
        name, turns = str(id) if has_id else self.default_id, tuple(turns)
        grows = bool(platform and has_id)
        key = (
            fingerprint(platform, name)
            if grows
            else fingerprint(name, found.fields.get("agent"), hash_of_turns(turns))
        )
        made = Conversation(
            key=key,
            id=name,
            source=self.source,
            turns=turns,
            grows=grows,
            attributes=found.attributes,
            **found.fields,
        )
        return Read(
            conversation=made,
            recording_names=tuple(str(name) for name in recordings if name),
            channels=found.channels,
        )


@dataclass(frozen=True)
class Format:
    name: str
    keys: str  # a pattern for the JSON keys by which a file's opening gives it away
    fits: Callable[[Mapping[str, Any]], bool]
    read: Callable[[Mapping[str, Any], Context], Iterable[Read | Step]]


def at(value: Any, path: str) -> Any:
    """What lies under "a.b.c", or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value

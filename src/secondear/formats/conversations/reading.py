"""What a reader of one record is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import PurePosixPath
from typing import Any, Literal

from secondear.formats.call_details import read_details
from secondear.formats.traces.steps import Step
from secondear.formats.transcripts.roles import RoleNames
from secondear.records.conversation import Conversation, Role, Turn, hash_of_turns
from secondear.records.fingerprint import fingerprint


@dataclass(frozen=True, kw_only=True)
class Read:
    """A conversation, and how to find its recording."""

    conversation: Conversation
    recording_names: tuple[str, ...] = ()  # paths or addresses, best first
    channels: dict[Role, int] | Literal["mixed"] | None = None
    is_from_platform: bool = False  # which has its own fixed names for the roles
    is_transcript: bool = False  # so its recording is looked for in the folders around it
    is_named_by_file: bool = False  # it states no id, so it takes its recording's


@dataclass(frozen=True, kw_only=True)
class Context:
    source: str
    place: str  # for messages
    default_id: str
    zone: tzinfo
    date_order: str | None = None
    roles: RoleNames = field(default_factory=RoleNames)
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
        """Builds a conversation from its turns, and from `details` such as a sidecar has.

        With a platform and an id, the key depends on those alone, so the conversation can grow later.
        """
        has_id = isinstance(id, str | int) and id != ""
        parsed = read_details(details, self.zone, self.place, self.date_order)
        name = str(id) if has_id else self.default_id
        turns = tuple(turns)
        grows = bool(platform and has_id)
        if grows:
            key = fingerprint(platform, name)
        else:
            key = fingerprint(name, parsed.fields.get("agent"), hash_of_turns(turns))
        conversation = Conversation(
            key=key,
            id=name,
            source=self.source,
            turns=turns,
            grows=grows,
            attributes=parsed.attributes,
            **parsed.fields,
        )
        return Read(
            conversation=conversation,
            recording_names=tuple(str(name) for name in recordings if name),
            channels=parsed.channels,
            is_from_platform=bool(platform),
        )


@dataclass(frozen=True)
class Format:
    name: str
    keys: str  # a pattern for the JSON keys that identify the format near the start of a file
    fits: Callable[[Mapping[str, Any]], bool]
    read: Callable[[Mapping[str, Any], Context], Iterable[Read | Step]]


def at(value: Any, path: str) -> Any:
    """Returns the value at a path such as "a.b.c", or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value

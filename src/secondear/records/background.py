"""Long work that was started from a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from secondear.records.progress import Progress

JobState: TypeAlias = Literal["waiting", "running", "cancelling", "done", "failed", "cancelled"]
ACTIVE: tuple[JobState, ...] = ("waiting", "running", "cancelling")


@dataclass(frozen=True)
class Finished:
    """What a job's page shows in the end."""

    lines: Sequence[str]
    link: str | None = None  # the page with the results
    links: Mapping[str, str] = field(default_factory=dict)  # further pages, by their labels
    data: Mapping[str, Any] = field(default_factory=dict)  # plain JSON, for the page behind `link`


@dataclass(frozen=True, kw_only=True)
class BackgroundJob:
    number: int = 0
    kind: str
    title: str
    arguments: Mapping[str, Any]
    created_at: datetime
    started_at: datetime | None = None  # of its first try
    state: JobState = "waiting"
    progress: Progress | None = None
    notes: Sequence[str] = ()  # the warnings and announcements that it has logged
    result: Finished | None = None
    error: str | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

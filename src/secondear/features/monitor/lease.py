"""The jobs that a worker has claimed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from secondear.records.monitoring import QueuedJob
from secondear.store import jobs
from secondear.store.database import Connection
from secondear.workspace import Workspace


@dataclass(frozen=True)
class Lease:
    space: Workspace
    holder: str
    jobs: Sequence[QueuedJob]

    @property
    def subjects(self) -> list[str]:
        return [job.subject for job in self.jobs]

    @contextmanager
    def finishing(self) -> Iterator[tuple[Connection, set[str]]]:
        """Gives the subjects that are still ours. Any other has changed, or gone to another worker."""
        with self.space.database.writing() as db:
            yield db, jobs.held_by(db, self.holder)
            jobs.finish(db, self.holder)

    def again_in(self, seconds: float, **payload: Any) -> None:
        """Schedules a duty to run again. The payload is kept for its next run."""
        with self.space.database.writing() as db:
            jobs.put_off(
                db, self.holder, self.jobs[0], datetime.now(UTC) + timedelta(seconds=seconds), payload=payload
            )

"""Taking conversations through the local scorers, and storing each as soon as it is done."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from secondear.audio.identity import require_unchanged
from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.selection import Selection, field_name
from secondear.runtime.executor import Executor
from secondear.scorers.scorer import Scorer
from secondear.store import assessments, conversations, runs
from secondear.store.database import Database
from secondear.workflows.jobs import Job, carry_out, plan
from secondear.workflows.reading import Identities, Incoming

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Measuring:
    database: Database
    run: int
    scorers: Sequence[Scorer]
    transcriber: Transcriber | None
    selection: Selection
    on_progress: OnProgress
    failed: list[Failure] = field(default_factory=list)
    selected: int = 0
    reused: int = 0
    planted: int = 0  # of those selected
    _done: int = 0
    _fields_seen: set[str] = field(default_factory=set)

    @classmethod
    def start(
        cls,
        database: Database,
        scorers: Sequence[Scorer],
        selection: Selection,
        on_progress: OnProgress,
        transcriber: Transcriber | None = None,
    ) -> Self:
        with database.writing() as db:
            run = runs.start(db)
        return cls(
            database=database,
            run=run,
            scorers=scorers,
            transcriber=transcriber,
            selection=selection,
            on_progress=on_progress,
        )

    def measure(self, incoming: Incoming, executor: Executor) -> None:
        for job, result in executor.map(carry_out, self._heavy_jobs(incoming)):
            if isinstance(result, Exception):
                self._fail(job.scored.conversation.source, result)
            else:
                self._store([result])
            self._advance(1, incoming)
        if self.selection and not self.selected and not self.failed:
            raise self.selection.nothing_matched(self._fields_seen | self._measured_fields())

    def _heavy_jobs(self, incoming: Incoming) -> Iterator[Job]:
        """The jobs worth a worker. The rest are done here, on the way."""
        identities, position = Identities(self.database), 0
        # A condition on a measurement has to wait for it; any other saves the work.
        measured = self._measured_fields()
        early = [c for c in self.selection.conditions if field_name(c.key, measured) not in measured]
        beforehand = replace(self.selection, conditions=tuple(early))
        self._advance(0, incoming)
        for page in incoming.pages:
            self.failed += [item for item in page if isinstance(item, Failure)]
            readable = [item for item in page if isinstance(item, Conversation)]
            found = readable if incoming.from_workspace else identities.resolve(readable)
            self._fields_seen.update(name for conversation in found for name in conversation.fields())
            wanted = [c for c in found if beforehand.matches(c.fields(), c.started_at)]
            with self.database.reading() as db:
                stored = assessments.current(
                    db, [c.key for c in wanted], [s.source.fingerprint for s in self.scorers]
                )
            jobs = [
                plan(conversation, stored[conversation.key], self.scorers, self.transcriber, position + index)
                for index, conversation in enumerate(wanted)
            ]
            position += len(jobs)
            self.reused += sum(
                bool(job.scored.assessments) and not (job.scorers or job.transcriber) for job in jobs
            )
            self._store([carry_out(job) for job in jobs if not job.is_heavy])
            heavy = [
                job for job in jobs if job.is_heavy and (not incoming.from_workspace or self._intact(job))
            ]
            self._advance(len(page) - len(heavy), incoming)
            yield from heavy

    def _intact(self, job: Job) -> bool:
        try:
            require_unchanged(job.scored.conversation)
        except InputError as error:
            self._fail(job.scored.conversation.source, error)
            return False
        return True

    def _store(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        members = {
            job.position: job.scored.conversation.key
            for job in jobs
            if not self.selection
            or self.selection.matches(job.scored.fields(), job.scored.conversation.started_at)
        }
        with self.database.writing() as db:
            conversations.save(db, [job.scored.conversation for job in jobs])
            conversations.replace_awaited(db, [job.scored.conversation for job in jobs])
            assessments.add(db, [(job.scored.conversation.key, made) for job in jobs for made in job.made])
            runs.add(db, self.run, members)
        self.selected += len(members)
        self.planted += sum(
            job.position in members and job.scored.conversation.origin == "planted" for job in jobs
        )

    def _fail(self, source: str, error: Exception) -> None:
        expected = isinstance(error, InputError)
        if not expected:
            log.debug("%s failed", source, exc_info=error)
        self.failed.append(
            Failure(source=source, error=str(error) if expected else f"{type(error).__name__}: {error}")
        )

    def _measured_fields(self) -> set[str]:
        return {"layout", "needs_review", *(m.name for scorer in self.scorers for m in scorer.source.metrics)}

    def _advance(self, count: int, incoming: Incoming) -> None:
        self._done += count
        self.on_progress(Progress("Measuring", self._done, incoming.count))

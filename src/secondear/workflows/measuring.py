"""Taking conversations through the local scorers, and storing each as soon as it is done."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller

from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.selection import Selection, field_name
from secondear.runtime.executor import Executor
from secondear.runtime.processes import ProcessExecutor
from secondear.scorers.scorer import Scorer
from secondear.store import assessments, conversations, runs
from secondear.store.bulk import NewRows
from secondear.store.database import PAGE_ROWS, Connection
from secondear.workflows.checking import Checking
from secondear.workflows.identities import Identities, with_channels_of
from secondear.workflows.jobs import Job, carry_out, plan
from secondear.workflows.sources import Incoming
from secondear.workflows.workspace import Workspace

_WORTH_WORKERS = 2000  # chats; fewer are done before a worker has started

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _NewChats:
    jobs: Sequence[Job]
    selection: Selection

    def done(self) -> tuple[NewRows, set[int]]:
        """As rows, with the selected positions. That leaves the driver little but writing."""
        done = [carry_out(job) for job in self.jobs]
        chosen = {job.position for job in done if _is_selected(job, self.selection)}
        return NewRows.of(job.scored for job in done), chosen


def _is_selected(job: Job, selection: Selection) -> bool:
    return not selection or selection.matches(job.scored.fields(), job.scored.conversation.started_at)


@dataclass(kw_only=True)
class Measuring:
    space: Workspace
    checking: Checking
    scorers: Sequence[Scorer] = ()
    transcriber: Transcriber | None = None
    cluster: Executor | None = None
    selection: Selection = field(default_factory=Selection)
    run: int | None = None  # which is told the conversations that were selected
    keeps_known: bool = False  # a call that is read again keeps the channel map that it has
    on_progress: OnProgress = quietly
    failed: list[Failure] = field(default_factory=list)
    selected: int = 0
    reused: int = 0
    planted: int = 0  # of those selected
    has_assumed_sides: bool = False
    _done: int = 0
    _fields_seen: set[str] = field(default_factory=set)
    _counted: set[str] = field(default_factory=set)  # of the conversations that can come twice
    _known: set[int] = field(default_factory=set)  # the positions of those that were stored before
    _unchanged: set[int] = field(default_factory=set)  # the positions of records that are stored as they are

    def measure(self, incoming: Incoming, workers: int | None = None) -> None:
        with ProcessExecutor(workers, most_items=incoming.count) as here:  # it starts none until asked
            work = methodcaller("done")  # so that a worker for calls need not import the store
            for item, result in (self.cluster or here).map(work, self._worth_a_worker(incoming)):
                jobs = [item] if isinstance(item, Job) else item.jobs
                if isinstance(result, Exception):
                    for job in jobs:
                        self._fail(job.scored.conversation.source, result)
                elif isinstance(result, Job):
                    self._store([result])
                else:
                    self._store_new(jobs, *result)
                self._advance(len(jobs), incoming)
        if self.selection and not self.selected and not self.failed and self._done:
            raise self.selection.nothing_matched(self._fields_seen | self._measured_fields())

    def _worth_a_worker(self, incoming: Incoming) -> Iterator[Job | _NewChats]:
        """The rest are done here, on the way."""
        identities, position, masker = Identities(self.space), 0, self.checking.masker
        # A condition on a measurement has to wait for it; any other saves the work.
        measured = self._measured_fields()
        early = [c for c in self.selection.conditions if field_name(c.key, measured) not in measured]
        beforehand = replace(self.selection, conditions=tuple(early))
        self._advance(0, incoming)
        for page in incoming.pages:
            self.failed += [item for item in page if isinstance(item, Failure)]
            readable = [item for item in page if isinstance(item, Conversation)]
            masked = list(map(masker.conversation, readable)) if masker else readable
            pairs = (
                list(zip(masked, readable, strict=True))
                if incoming.from_workspace
                else identities.resolve(masked)
            )
            with self.space.database.reading() as db:
                stored = assessments.current(db, [new.key for new, old in pairs if old])
            jobs = []
            for new, old in pairs:
                is_same_layout = old is not None and len(old.tracks) == len(new.tracks)
                if self.keeps_known and old and is_same_layout and not new.channel_map_declared:
                    new = with_channels_of(new, old)
                job = plan(
                    new,
                    stored[new.key],
                    self.scorers,
                    self.transcriber,
                    position,
                    self.checking.checks,
                    masker,
                )
                if beforehand:
                    self._fields_seen.update(fields := job.scored.fields())
                    if not beforehand.matches(fields, new.started_at):
                        continue
                if old:
                    self._known.add(position)
                if new == old and not job.is_heavy:
                    self._unchanged.add(position)
                jobs.append(job)
                position += 1
            heavy = [job for job in jobs if job.is_heavy]
            light = [job for job in jobs if not job.is_heavy]
            if position > _WORTH_WORKERS and not identities.has_awaited:
                known = {new.key for new, old in pairs if old or new.grows}
                fresh = [job for job in light if job.scored.conversation.key not in known]
                light = [job for job in light if job.scored.conversation.key in known]
                yield from [_NewChats(fresh, self.selection)] * bool(fresh)
                self._done -= len(fresh)
            self._store([carry_out(job) for job in light])
            self._advance(len(page) - len(heavy), incoming)
            yield from (replace(job, was_read_earlier=incoming.from_workspace) for job in heavy)

    def _store_new(self, jobs: Sequence[Job], rows: NewRows, chosen: Collection[int]) -> None:
        members = {job.position: job.scored.conversation for job in jobs if job.position in chosen}
        with self.space.database.writing() as db:
            rows.add(db)
            self._add_members(db, members)

    def _add_members(self, db: Connection, members: Mapping[int, Conversation]) -> None:
        if self.run:
            runs.add(db, self.run, {position: one.key for position, one in members.items()})
        self.selected += len(members)
        self.has_assumed_sides |= any(member.is_side_in_doubt for member in members.values())
        self.planted += sum(one.origin == "planted" for one in members.values())

    def _store(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        changed = [job.scored.conversation for job in jobs if job.position not in self._unchanged]
        members = {job.position: job.scored.conversation for job in jobs if self._is_member(job)}
        with self.space.database.writing() as db:
            conversations.save(db, changed)
            conversations.replace_awaited(db, changed)
            assessments.add(db, [(job.scored.conversation.key, made) for job in jobs for made in job.made])
            self._add_members(db, members)
        self.reused += sum(
            job.position in self._known and job.position in members and not job.made for job in jobs
        )
        self._known -= {job.position for job in jobs}
        self._unchanged -= {job.position for job in jobs}

    def _is_member(self, job: Job) -> bool:
        conversation = job.scored.conversation
        if conversation.key in self._counted or not _is_selected(job, self.selection):
            return False
        self._counted.update([conversation.key] * conversation.grows)
        return True

    def _fail(self, source: str, error: Exception) -> None:
        expected = isinstance(error, InputError)
        if not expected:
            log.debug("%s failed", source, exc_info=error)
        self.failed.append(
            Failure(source=source, error=str(error) if expected else f"{type(error).__name__}: {error}")
        )

    def _measured_fields(self) -> set[str]:
        sources = [
            *(scorer.source for scorer in self.scorers),
            *(check.source for check in self.checking.checks),
        ]
        return {"layout", "needs_review", *(metric.name for source in sources for metric in source.metrics)}

    def _advance(self, count: int, incoming: Incoming) -> None:
        self._done += count
        self.on_progress(Progress("Measuring", self._done, incoming.count))

    def measure_stored(self, keys: Sequence[str]) -> None:
        pages = (
            [
                scored.conversation
                for scored in self.space.scored(keys[start : start + PAGE_ROWS], ())
                if not scored.conversation.is_awaited
            ]
            for start in range(0, len(keys), PAGE_ROWS)
        )
        self.measure(Incoming(count=len(keys), pages=pages, has_audio=False, from_workspace=True))

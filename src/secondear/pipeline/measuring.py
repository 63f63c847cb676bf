"""Sharing conversations out among workers, and storing each as soon as it is scored."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller

from secondear.pipeline.identities import Identities
from secondear.pipeline.jobs import FinishedJob, Job, Scoring
from secondear.pipeline.sources import Incoming
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection, field_name
from secondear.runtime.executor import Executor
from secondear.runtime.processes import ProcessExecutor
from secondear.store import assessments, conversations, runs
from secondear.store.bulk import NewRows
from secondear.store.database import Connection
from secondear.workspace import Workspace

_WORTH_WORKERS = 2000  # chats; fewer are done before a worker has started

log = logging.getLogger(__name__)


@dataclass
class MeasuringCounts:
    selected: int = 0
    # Of those selected:
    reused: int = 0
    planted: int = 0
    has_sides_in_doubt: bool = False
    failed: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class _NewChats:
    jobs: Sequence[Job]
    selection: Selection

    def done(self) -> tuple[NewRows, set[int]]:
        """Returns rows, and the positions that are selected. That leaves the driver little but writing."""
        finished = [job.done() for job in self.jobs]
        positions = {job.position for job in finished if _is_selected(job.scored, self.selection)}
        return NewRows.of(job.scored for job in finished), positions


def _is_selected(scored: ScoredConversation, selection: Selection) -> bool:
    return not selection or selection.matches(scored.fields(), scored.conversation.started_at)


@dataclass(kw_only=True)
class Measuring:
    """One pass over some conversations. Only `Pipeline` makes one."""

    space: Workspace
    scoring: Scoring
    cluster: Executor | None
    selection: Selection
    run: int | None
    on_progress: OnProgress
    _tally: MeasuringCounts = field(default_factory=MeasuringCounts)
    _planned: int = 0
    _finished: int = 0
    _fields_seen: set[str] = field(default_factory=set)
    _counted_keys: set[str] = field(default_factory=set)  # of the conversations that can come twice
    _stored_before: set[int] = field(default_factory=set)  # positions
    _unchanged: set[int] = field(default_factory=set)  # the positions of records that are stored as they are

    def measure(self, incoming: Incoming, workers: int | None) -> MeasuringCounts:
        with ProcessExecutor(workers, most_items=incoming.count) as processes:  # it starts none until asked
            work = methodcaller("done")  # so that a worker for calls need not import the store
            for item, result in (self.cluster or processes).map(work, self._work_for_workers(incoming)):
                jobs = [item] if isinstance(item, Job) else item.jobs
                if isinstance(result, Exception):
                    for job in jobs:
                        self._fail(job.scored.conversation.source, result)
                elif isinstance(result, FinishedJob):
                    self._store([result])
                else:
                    self._store_new(jobs, *result)
                self._advance(len(jobs), incoming)
        if self.selection and self._finished and not self._tally.selected and not self._tally.failed:
            raise self.selection.nothing_matched(self._fields_seen | self._measured_fields())
        return self._tally

    def _work_for_workers(self, incoming: Incoming) -> Iterator[Job | _NewChats]:
        """Yields calls, and pages of new chats once there are many. Other jobs are done in this process."""
        identities = Identities(self.space)
        self._advance(0, incoming)
        for page in incoming.pages:
            self._tally.failed += [item for item in page if isinstance(item, Failure)]
            readable = [item for item in page if isinstance(item, Conversation)]
            masked = [self.scoring.masked(conversation) for conversation in readable]
            pairs = (
                list(zip(masked, readable, strict=True))
                if incoming.from_workspace
                else identities.resolve(masked)
            )
            calls = []
            new_chats = []
            quick_jobs = []
            jobs = self._plan(pairs)
            has_many_chats = self._planned > _WORTH_WORKERS and not identities.has_awaited
            for job in jobs:
                is_new = job.position not in self._stored_before and not job.scored.conversation.grows
                if job.needs_audio:
                    calls.append(replace(job, was_read_earlier=incoming.from_workspace))
                elif has_many_chats and is_new:
                    new_chats.append(job)
                else:
                    quick_jobs.append(job)
            if new_chats:
                yield _NewChats(new_chats, self.selection)
            self._store([job.done() for job in quick_jobs])
            self._advance(len(page) - len(calls) - len(new_chats), incoming)
            yield from calls

    def _plan(self, pairs: Sequence[tuple[Conversation, Conversation | None]]) -> list[Job]:
        """Returns the jobs for pairs of a conversation as it is to be stored and its stored form."""
        with self.space.database.reading() as db:
            stored = assessments.current(db, [new.key for new, old in pairs if old])
        early_selection = self._selection_before_measuring()
        jobs = []
        for new, old in pairs:
            job = self.scoring.job(new, stored[new.key], self._planned)
            if early_selection:
                fields = job.scored.fields()
                self._fields_seen.update(fields)
                if not early_selection.matches(fields, new.started_at):
                    continue
            if old:
                self._stored_before.add(job.position)
            if new == old and not job.needs_audio:
                self._unchanged.add(job.position)
            jobs.append(job)
            self._planned += 1
        return jobs

    def _selection_before_measuring(self) -> Selection:
        """Returns the conditions that need no measurement, and so can save the work."""
        measured = self._measured_fields()
        conditions = (c for c in self.selection.conditions if field_name(c.key, measured) not in measured)
        return replace(self.selection, conditions=tuple(conditions))

    def _store_new(self, jobs: Sequence[Job], rows: NewRows, selected: Collection[int]) -> None:
        members = {job.position: job.scored.conversation for job in jobs if job.position in selected}
        with self.space.database.writing() as db:
            rows.add(db)
            self._add_members(db, members)

    def _store(self, jobs: Sequence[FinishedJob]) -> None:
        if not jobs:
            return
        changed = [job.scored.conversation for job in jobs if job.position not in self._unchanged]
        members = {job.position: job.scored.conversation for job in jobs if self._is_member(job.scored)}
        new_assessments = [(job.scored.conversation.key, new) for job in jobs for new in job.new_assessments]
        with self.space.database.writing() as db:
            conversations.save(db, changed)
            conversations.replace_awaited(db, changed)
            assessments.add(db, new_assessments)
            self._add_members(db, members)
        for job in jobs:
            if job.position in self._stored_before and job.position in members and not job.new_assessments:
                self._tally.reused += 1
            self._stored_before.discard(job.position)
            self._unchanged.discard(job.position)

    def _add_members(self, db: Connection, members: Mapping[int, Conversation]) -> None:
        if self.run:
            runs.add(db, self.run, {position: member.key for position, member in members.items()})
        self._tally.selected += len(members)
        self._tally.planted += sum(member.origin == "planted" for member in members.values())
        self._tally.has_sides_in_doubt |= any(member.is_side_in_doubt for member in members.values())

    def _is_member(self, scored: ScoredConversation) -> bool:
        conversation = scored.conversation
        if conversation.key in self._counted_keys or not _is_selected(scored, self.selection):
            return False
        if conversation.grows:
            self._counted_keys.add(conversation.key)
        return True

    def _fail(self, source: str, error: Exception) -> None:
        message = str(error)
        if not isinstance(error, InputError):
            log.debug("%s failed", source, exc_info=error)
            message = f"{type(error).__name__}: {error}"
        self._tally.failed.append(Failure(source=source, error=message))

    def _measured_fields(self) -> set[str]:
        metrics = (metric.name for scorer in self.scoring.scorers for metric in scorer.source.metrics)
        return {"layout", "needs_review", *metrics}

    def _advance(self, count: int, incoming: Incoming) -> None:
        self._finished += count
        self.on_progress(Progress("Measuring", self._finished, incoming.count))

"""Sharing conversations out among workers, and storing each as soon as it is scored."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller

from secondear.pipeline.identities import COPY, PART, Identities
from secondear.pipeline.jobs import FinishedJob, Job, Scoring, finish_all
from secondear.pipeline.namesakes import SHARED_ID
from secondear.pipeline.sources import Incoming
from secondear.pipeline.tool_sources import ToolSources
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.row_counts import RowCounts
from secondear.records.scored import ScoredConversation
from secondear.records.selection import SeenFields, Selection, field_name
from secondear.runtime.executor import Executor
from secondear.runtime.processes import ProcessExecutor
from secondear.store import assessments, conversations, forgotten, runs
from secondear.store.bulk import NewRows
from secondear.store.database import Connection
from secondear.workspace import Workspace
from secondear.workspace.forgotten import FORGOTTEN, forgotten_among

NOT_SELECTED = "outside the selection"
UNREADABLE = "could not be read"
PLANTED = "a planted clip"
AWAITED = "known only by its ratings"
_WORTH_WORKERS = 2000  # chats; fewer are done before a worker has started

log = logging.getLogger(__name__)


@dataclass
class MeasuringCounts:
    read: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    selected: int = 0
    # Of those selected:
    reused: int = 0
    updated: int = 0  # stored before, with fewer turns
    planted: int = 0
    with_shared_id: int = 0
    shared_id: str = ""  # an example
    has_sides_in_doubt: bool = False
    failed: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> RowCounts:
        left_out = {reason: count for reason, count in self.left_out.most_common() if count}
        return RowCounts(read=self.read, used=self.selected, left_out=left_out)


@dataclass(frozen=True)
class _NewChats:
    jobs: Sequence[Job]
    selection: Selection

    def done(self) -> tuple[NewRows, set[int]]:
        """Returns rows, and the positions that are selected. That leaves the driver little but writing."""
        finished = finish_all(self.jobs)
        positions = {job.position for job in finished if _is_selected(job.scored, self.selection)}
        return NewRows.of([job.scored for job in finished]), positions


def _is_selected(scored: ScoredConversation, selection: Selection) -> bool:
    conversation = scored.conversation
    return not selection or selection.matches(scored.fields(), conversation.started_at, conversation.key)


def _why_counted_once(conversation: Conversation) -> str:
    return COPY if conversation.tracks and not conversation.grows else PART


@dataclass(kw_only=True)
class Measuring:
    """One pass over some conversations. Only `Pipeline` makes one."""

    space: Workspace
    scoring: Scoring
    cluster: Executor | None
    selection: Selection
    run: int | None
    on_progress: OnProgress
    tool_sources: ToolSources = field(default_factory=ToolSources)
    _tally: MeasuringCounts = field(default_factory=MeasuringCounts)
    _planned: int = 0
    _finished: int = 0
    _seen: SeenFields = field(default_factory=SeenFields)
    _counted: set[int] = field(default_factory=set)  # hashes of the members' keys, to keep this small
    _with_workers: dict[str, Job] = field(default_factory=dict)  # the latest job for each key
    _grown: set[int] = field(default_factory=set)  # the positions of those with more turns than are stored
    _stored_before: set[int] = field(default_factory=set)  # positions
    _unchanged: set[int] = field(default_factory=set)  # the positions of records that are stored as they are

    def measure(self, incoming: Incoming, workers: int | None) -> MeasuringCounts:
        with ProcessExecutor(workers, most_items=incoming.count) as processes:  # it starts none until asked
            work = methodcaller("done")  # so that a worker for calls need not import the store
            for item, result in (self.cluster or processes).map(work, self._work_for_workers(incoming)):
                returned = [item] if isinstance(item, Job) else item.jobs
                jobs = self._take_back(returned)
                if isinstance(result, Exception):
                    for job in jobs:
                        self._fail(job.scored.conversation.source, result)
                elif not isinstance(result, FinishedJob):
                    self._store_new(jobs, *result)
                elif jobs:
                    self._store([result])
                self._advance(len(returned), incoming)
        if self.selection and self._finished and not self._tally.selected and not self._tally.failed:
            raise self.selection.nothing_matched(self._seen.names | self._measured_fields(), self._seen.texts)
        return self._tally

    def _work_for_workers(self, incoming: Incoming) -> Iterator[Job | _NewChats]:
        """Yields calls, and pages of new chats once there are many. Other jobs are done in this process."""
        identities = Identities(self.space, self.scoring.masker)
        language_finder = self.scoring.language_finder()
        self._advance(0, incoming)
        for page in incoming.pages:
            self._tally.failed += [item for item in page if isinstance(item, Failure)]
            readable = [item for item in page if isinstance(item, Conversation)]
            self._tally.read += len(page)
            self._tally.left_out[UNREADABLE] += len(page) - len(readable)
            unstored = {key: job.scored.conversation for key, job in self._with_workers.items()}
            masked = [self.scoring.masked(conversation) for conversation in readable]
            pairs = (
                list(zip(masked, readable, strict=True))
                if incoming.from_workspace
                else self._admitted(identities.resolve(masked, unstored), incoming.readmits)
            )
            labelled = language_finder.labelled([new for new, _ in pairs])
            pairs = [(new, old) for new, (_, old) in zip(labelled, pairs, strict=True)]
            with self.space.database.reading() as db:
                pairs = self.tool_sources.mark(db, pairs)
            calls = []
            new_chats = []
            quick_jobs = []
            jobs = self._plan(pairs)
            has_many_chats = self._planned > _WORTH_WORKERS
            all_are_new = True  # of the quick jobs
            for job in jobs:
                conversation = job.scored.conversation
                is_known = job.position in self._stored_before or conversation.key in unstored
                is_new = not (is_known or conversation.grows or identities.has_awaited)
                if job.needs_audio:
                    calls.append(replace(job, was_read_earlier=incoming.from_workspace))
                elif has_many_chats and is_new:
                    new_chats.append(job)
                else:
                    quick_jobs.append(job)
                    all_are_new &= is_new
                    self._with_workers.pop(conversation.key, None)
            self._with_workers |= {job.scored.conversation.key: job for job in (*calls, *new_chats)}
            if new_chats:
                yield _NewChats(new_chats, self.selection)
            if quick_jobs and all_are_new:
                self._store_new(quick_jobs, *_NewChats(quick_jobs, self.selection).done())
            else:
                self._store(finish_all(quick_jobs))
            self._advance(len(page) - len(calls) - len(new_chats), incoming)
            yield from calls
        self._tally.read += incoming.left_out.total()
        self._tally.left_out += incoming.left_out + identities.left_out
        self._tally.notes += identities.notes
        if count := self._tally.left_out[FORGOTTEN]:
            log.warning(
                "Left out %s of the conversations, because they were forgotten earlier. To let them in "
                "again, add --readmit.",
                f"{count:,}",
            )

    def _admitted(
        self, pairs: list[tuple[Conversation, Conversation | None]], readmits: bool
    ) -> list[tuple[Conversation, Conversation | None]]:
        with self.space.database.reading() as db:
            owners = forgotten_among(db, [new for new, old in pairs if not old])
        if owners and readmits:
            with self.space.database.writing() as db:
                forgotten.remove(db, set(owners.values()))
            return pairs
        self._tally.left_out[FORGOTTEN] += len(owners)
        return [(new, old) for new, old in pairs if new.key not in owners]

    def _take_back(self, jobs: Sequence[Job]) -> list[Job]:
        """Returns the workers' jobs, less those whose conversation has been read again in the meantime."""
        current = []
        for job in jobs:
            conversation = job.scored.conversation
            latest = self._with_workers.get(conversation.key)
            if latest and latest.position == job.position:
                del self._with_workers[conversation.key]
                current.append(job)
            else:
                self._tally.left_out[_why_counted_once(conversation)] += 1
        return current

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
                self._seen.add(fields, early_selection)
                if not early_selection.matches(fields, new.started_at, new.key):
                    self._tally.left_out[NOT_SELECTED] += 1
                    continue
            if old:
                self._stored_before.add(job.position)
                if len(new.turns) > len(old.turns):
                    self._grown.add(job.position)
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
        members = {
            job.position: job.scored.conversation
            for job in jobs
            if self._joins(job.scored.conversation, job.position in selected)
        }
        with self.space.database.writing() as db:
            rows.add(db, [job.scored.conversation.key for job in jobs])
            self._add_members(db, members)

    def _store(self, jobs: Sequence[FinishedJob]) -> None:
        if not jobs:
            return
        changed = [job.scored.conversation for job in jobs if job.position not in self._unchanged]
        members = {
            job.position: job.scored.conversation
            for job in jobs
            if self._joins(job.scored.conversation, _is_selected(job.scored, self.selection))
        }
        new_assessments = [(job.scored.conversation.key, new) for job in jobs for new in job.new_assessments]
        with self.space.database.writing() as db:
            conversations.save(db, changed)
            conversations.replace_awaited(db, changed)
            assessments.add(db, new_assessments)
            self._add_members(db, members)
        for job in jobs:
            if job.position in self._stored_before and job.position in members and not job.new_assessments:
                self._tally.reused += 1
            if job.position in self._grown and job.position in members:
                self._tally.updated += 1
            self._grown.discard(job.position)
            self._stored_before.discard(job.position)
            self._unchanged.discard(job.position)

    def _add_members(self, db: Connection, members: Mapping[int, Conversation]) -> None:
        if self.run:
            runs.add(db, self.run, {position: member.key for position, member in members.items()})
        self._tally.selected += len(members)
        self._tally.planted += sum(member.origin == "planted" for member in members.values())
        self._tally.has_sides_in_doubt |= any(member.is_side_in_doubt for member in members.values())
        if shared := [member.id for member in members.values() if SHARED_ID in member.warnings]:
            self._tally.with_shared_id += len(shared)
            self._tally.shared_id = self._tally.shared_id or shared[0]

    def _joins(self, conversation: Conversation, is_selected: bool) -> bool:
        """Whether the conversation becomes a member. If not, its row is counted as left out."""
        if hash(conversation.key) in self._counted:
            self._tally.left_out[_why_counted_once(conversation)] += 1
            return False
        if not is_selected:
            self._tally.left_out[NOT_SELECTED] += 1
            return False
        self._counted.add(hash(conversation.key))
        return True

    def _fail(self, source: str, error: Exception) -> None:
        message = str(error)
        if not isinstance(error, InputError):
            log.debug("%s failed", source, exc_info=error)
            message = f"{type(error).__name__}: {error}"
        self._tally.failed.append(Failure(source=source, error=message))
        self._tally.left_out["could not be measured"] += 1

    def _measured_fields(self) -> set[str]:
        metrics = (metric.name for scorer in self.scoring.scorers for metric in scorer.source.metrics)
        return {"layout", "needs_review", *metrics}

    def _advance(self, count: int, incoming: Incoming) -> None:
        self._finished += count
        self.on_progress(Progress("Measuring", self._finished, incoming.count))

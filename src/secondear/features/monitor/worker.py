"""Working through the queue. Any number of these may run, on any machine that has the workspace."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4

from secondear.features.monitor import duties, sending, watching
from secondear.features.monitor.fetching import fetch
from secondear.features.monitor.intake import scoring_job
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.problem_watch import watch_problems
from secondear.features.monitor.scoring import LiveScoring
from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.monitoring import JobKind, QueuedJob
from secondear.records.settings import Server
from secondear.store import conversations, jobs
from secondear.workspace import PathLike, Workspace

_IDLE_S = 0.25
_CHATS_AT_ONCE = 200
_JUDGED_AT_ONCE = 50
_FETCHES_AT_ONCE = 4
_FIRST_LOOK_S = {"cohorts": 600, "raters": 600}  # by then there is something to look at
_PARKED_FOR_QUOTA = "the quota is used up"  # in the errors that release 0.1.0 stored

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Work:
    kind: JobKind
    do: Callable[[Lease], None]
    most: int = 1
    duty: str | None = None


@dataclass
class Worker:
    space: Workspace
    holders: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        scoring = LiveScoring.of(self.space)
        self._large = scoring.large
        scheduled: dict[str, Callable[[Lease], None]] = {
            "watch": watching.watch,
            "traffic": watching.watch_traffic,
            "notify": sending.notify,
            "judge": self._spend,
            "cohorts": duties.search_cohorts,
            "problems": watch_problems,
            "raters": partial(duties.feed_raters, self._large),
            "events": duties.keep_house,
        }
        self.duties = {name: _Work("duty", do, duty=name) for name, do in scheduled.items()}
        self.queues = [
            *[_Work("fetch", partial(fetch, scoring.scoring.masker))] * _FETCHES_AT_ONCE,
            _Work("score", scoring.score, _CHATS_AT_ONCE),
            _Work("hear", scoring.score),
            _Work("export", sending.export_evaluations, _CHATS_AT_ONCE),
            _Work("export_judged", sending.export_evaluations, _CHATS_AT_ONCE),
        ]
        with self.space.database.writing() as db:
            for name in scheduled:
                jobs.add(db, [QueuedJob(kind="duty", subject=name)], _FIRST_LOOK_S.get(name, 0), again=False)
            jobs.unpark_failed_with(db, "judge", _PARKED_FOR_QUOTA)

    def keep_working(self, goes_on: Callable[[], bool]) -> None:
        """Each kind has its own thread, so that none waits behind a slow one."""
        for work in (*self.queues, *self.duties.values()):
            threading.Thread(target=self._repeat, args=(work,), daemon=True).start()
        while goes_on():
            time.sleep(jobs.LEASE_S / 10)
            self._renew_leases()

    def _renew_leases(self) -> None:
        try:
            if holders := list(self.holders):
                with self.space.database.writing() as db:
                    jobs.renew(db, holders)
        except StoreUnavailable as error:
            log.warning("%s", error)

    def drain(self) -> None:
        """Does all the work that is due, and returns when none is left."""
        thread = ThreadPoolExecutor(1)
        done = thread.submit(self._drain)
        thread.shutdown(wait=False)
        while wait([done], timeout=jobs.LEASE_S / 10).not_done:
            self._renew_leases()
        done.result()

    def _drain(self) -> None:
        was_busy = True
        while was_busy:
            was_busy = False
            for work in self.queues:
                if self.step(work):
                    was_busy = True
        for name in ("raters", "judge", "events", "watch", "traffic", "cohorts", "problems", "notify"):
            while self.step(self.duties[name]):
                pass

    def step(self, work: _Work) -> bool:
        """Claims and does one batch of jobs. Returns whether there was anything to do."""
        database = self.space.database
        holder = uuid4().hex
        with database.reading() as db:
            if not jobs.any_due(db, work.kind, work.duty):
                return False
        self.holders.add(holder)
        try:
            with database.writing() as db:
                lease = Lease(
                    Workspace(self.space), holder, jobs.claim(db, work.kind, holder, work.most, work.duty)
                )
            self._carry_out(work, lease)
        finally:
            self.holders.remove(holder)
        return True

    def _carry_out(self, work: _Work, lease: Lease) -> None:
        try:
            if lease.jobs:
                work.do(lease)
        except StoreUnavailable:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            log.warning(
                "The %s job failed (%d in its batch): %s", work.duty or work.kind, len(lease.jobs), why
            )
            with self.space.database.writing() as db:
                parked = [job.subject for job in lease.jobs if jobs.fail(db, lease.holder, job, why)]
                if work.kind == "fetch":  # it can still be judged on its words
                    jobs.add(db, [*map(scoring_job, conversations.with_keys(db, parked).values())])

    def _repeat(self, work: _Work) -> None:
        while True:
            try:
                if not self.step(work):
                    time.sleep(_IDLE_S)
            except StoreUnavailable:
                time.sleep(jobs.LEASE_S / 2)

    def _spend(self, lease: Lease) -> None:
        """Runs the large judge.

        As a duty it runs on one worker at a time, which keeps it within the budget.
        """
        memory = lease.jobs[0].payload
        with self.space.database.reading() as db:
            large = None if jobs.pause_of(db, "judge") else self._large
        if time.time() > memory.get("checked_s", 0) + duties.JUDGES_EVERY_S:
            memory = duties.check_judges(large, lease.space, memory) | {"checked_s": time.time()}
        was_busy = large and self.step(_Work("judge", large.ask, _JUDGED_AT_ONCE))
        lease.again_in(0 if was_busy else 1, **memory)


def worker(
    *,
    until_idle: bool = False,
    public_url: str | None = None,
    goes_on: Callable[[], bool] = lambda: True,
    workspace: PathLike | None = None,
) -> None:
    """Scores what `serve` has taken in, and watches it: for as long as it `goes_on`, or `until_idle`."""
    space = Workspace(workspace)
    if public_url:
        space.settings = space.settings.model_copy(update={"server": Server(public_url=public_url)})
    if until_idle:
        Worker(space).drain()
    else:
        Worker(space).keep_working(goes_on)

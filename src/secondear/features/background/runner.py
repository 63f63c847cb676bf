"""Does one background job. It runs none of the monitor's duties, so it raises no alert."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from secondear.features.background.jobs import stored_job
from secondear.features.background.registry import work_of
from secondear.records.background import BackgroundJob
from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.monitoring import QueuedJob
from secondear.records.progress import Progress
from secondear.records.spending import JudgePlan
from secondear.store import background_jobs, jobs, replies
from secondear.workspace import Workspace

_REPORT_EVERY_S = 0.5
_PATIENCE_S = 10  # for a cancelled job to stop by itself
_MOST_CRASHES = 3
_MOST_NOTES = 50
_COST_CAPS = ("max_cost", "max_cost_usd")


class _Stopped(BaseException):
    """It is no Exception, so that code which survives one bad item does not swallow it."""


def run_next(space: Workspace, goes_on: Callable[[], bool] | None = None) -> bool:
    """Does the job that is due next, and returns whether there was one.

    Give `goes_on` only in a process of the job's own, which is ended if the job does not stop when told to.
    """
    holder = uuid4().hex
    with space.database.writing() as db:
        if not (claimed := jobs.claim(db, "background", holder, 1)):
            return False
        job = stored_job(db, int(claimed[0].subject))
        if job.state == "cancelling":
            job = replace(job, state="cancelled")
        elif claimed[0].attempts >= _MOST_CRASHES:
            error = f"It broke off {_MOST_CRASHES} times. The server may have run out of memory."
            job = replace(job, state="failed", error=error)
        else:
            job = replace(job, state="running", started_at=job.started_at or datetime.now(UTC))
        background_jobs.save(db, job)
        if not job.is_active:
            jobs.finish(db, holder)
            return True
    _Attempt(space, holder, claimed[0], job, goes_on).carry_out()
    return True


class _Attempt(logging.Handler):
    """One try at a job. As a log handler, it collects the job's warnings for its page."""

    def __init__(
        self,
        space: Workspace,
        holder: str,
        queued: QueuedJob,
        job: BackgroundJob,
        goes_on: Callable[[], bool] | None,
    ) -> None:
        super().__init__(logging.WARNING)
        self._space = space
        self._holder = holder
        self._queued = queued
        self._job = job
        self._goes_on = goes_on
        self._progress: Progress | None = None
        self._notes = list(job.notes)
        self._stopped_at_s: float | None = None
        self._ended = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        if any(isinstance(argument, JudgePlan) for argument in record.args or ()):
            return  # an estimate is no warning, and it was shown before the job began
        note = record.getMessage()
        if note not in self._notes and len(self._notes) < _MOST_NOTES:
            self._notes.append(note)

    def carry_out(self) -> None:
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        logging.getLogger("secondear").addHandler(self)
        try:
            result = work_of(self._job.kind)(self._space, self._arguments(), self._on_progress)
            ending = {"state": "done", "result": result}
        except InputError as error:
            ending = {"state": "failed", "error": str(error)}
        except Exception:
            logging.getLogger().exception("Job %d failed.", self._job.number)
            ending = {"state": "failed", "error": "Something went wrong. The server's log says more."}
        except (_Stopped, BaseExceptionGroup, KeyboardInterrupt):
            ending = {}
        finally:
            logging.getLogger("secondear").removeHandler(self)
            self._ended.set()
            watcher.join()
        self._end(ending)

    def _arguments(self) -> dict[str, Any]:
        """A cost cap covers every try, so what judges have cost since the first comes off it."""
        arguments = dict(self._job.arguments)
        with self._space.database.reading() as db:
            spent_usd, _ = replies.spent_since(db, self._job.started_at or self._job.created_at, None)
        for name in _COST_CAPS:
            if arguments.get(name) is not None:
                arguments[name] = max(0.0, arguments[name] - spent_usd)
        return arguments

    def _on_progress(self, progress: Progress) -> None:
        self._progress = progress
        if self._stopped_at_s is not None:
            raise _Stopped

    def _watch(self) -> None:
        while not self._ended.wait(_REPORT_EVERY_S):
            with suppress(StoreUnavailable):  # it is tried again in a moment
                if not self._report() and self._stopped_at_s is None:
                    self._stopped_at_s = time.monotonic()
                if (
                    self._goes_on
                    and self._stopped_at_s
                    and time.monotonic() > self._stopped_at_s + _PATIENCE_S
                ):
                    self._end({})
                    os._exit(0)

    def _report(self) -> bool:
        """Renews the lease and stores the progress. Returns whether the job is to go on."""
        with self._space.database.writing() as db:
            if not jobs.held_by(db, self._holder):
                return False
            jobs.renew(db, [self._holder])
            job = stored_job(db, self._job.number)
            background_jobs.save(db, replace(job, progress=self._progress, notes=list(self._notes)))
        return job.state == "running" and (self._goes_on is None or self._goes_on())

    def _end(self, ending: dict[str, Any]) -> None:
        """With no `ending`, the job was cancelled, or else is put back for the server's next start."""
        with self._space.database.writing() as db:
            if not jobs.held_by(db, self._holder):
                return  # another process has taken over
            job = stored_job(db, self._job.number)
            ending = ending or {"state": "cancelled" if job.state == "cancelling" else "waiting"}
            job = replace(job, progress=self._progress, notes=self._notes, **ending)
            background_jobs.save(db, job)
            if job.is_active:
                jobs.put_off(db, self._holder, self._queued, datetime.now(UTC))
            else:
                jobs.finish(db, self._holder)

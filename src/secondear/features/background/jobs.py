"""Starting, finding and cancelling background jobs."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from secondear.features.background.registry import KINDS
from secondear.records.background import BackgroundJob
from secondear.records.errors import NotFound
from secondear.records.monitoring import QueuedJob
from secondear.store import background_jobs, jobs
from secondear.store.database import Connection
from secondear.workspace import Workspace

_LARGEST_NUMBER = 2**31 - 1


def start(space: Workspace, kind: str, title: str, arguments: Mapping[str, Any]) -> int:
    """Queues a job, whose page is /jobs/NUMBER. If the same job is under way, returns that one's number."""
    if kind not in KINDS:
        raise ValueError(f'"{kind}" is not in the registry of background jobs')
    as_stored = json.loads(json.dumps(arguments))
    with space.database.writing() as db:
        for job in background_jobs.active(db):
            if (job.kind, job.arguments) == (kind, as_stored) and job.state != "cancelling":
                return job.number
        job = BackgroundJob(kind=kind, title=title, arguments=as_stored, created_at=datetime.now(UTC))
        number = background_jobs.add(db, job)
        jobs.add(db, [QueuedJob(kind="background", subject=str(number))])
    return number


def find_job(space: Workspace, number: int) -> BackgroundJob:
    with space.database.reading() as db:
        return stored_job(db, number)


def recent_jobs(space: Workspace, most: int | None = 100) -> list[BackgroundJob]:
    with space.database.reading() as db:
        return background_jobs.latest(db, most)


def cancel(space: Workspace, number: int) -> None:
    """Stops a job. What it has already stored is kept."""
    with space.database.writing() as db:
        job = stored_job(db, number)
        if job.state == "waiting":
            jobs.remove(db, [str(number)], "background")
            background_jobs.save(db, replace(job, state="cancelled"))
        elif job.state == "running":
            background_jobs.save(db, replace(job, state="cancelling"))


def is_any_due(space: Workspace) -> bool:
    with space.database.reading() as db:
        return jobs.any_due(db, "background")


def stored_job(db: Connection, number: int) -> BackgroundJob:
    if not (0 < number <= _LARGEST_NUMBER and (job := background_jobs.find(db, number))):
        raise NotFound(f"There is no job {number}.")
    return job

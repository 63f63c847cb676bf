"""The pages of background jobs, and the processes that do them."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from secondear.features.background import cancel, find_job, recent_jobs, start
from secondear.features.background.jobs import is_any_due
from secondear.features.background.uploads import tidy_abandoned
from secondear.features.background.views import STATES, job_document
from secondear.records.errors import InputError, StoreUnavailable
from secondear.web.replies import Space, app_page, as_json
from secondear.workspace import Workspace

router = APIRouter()
_AT_ONCE = 2  # so that a short job need not wait for a long one
_EVERY_S = 0.3
_TIDY_EVERY_S = 3600
_START_S = 2  # about what a process needs to claim its job


def supervise_jobs(space: Workspace) -> None:
    """Starts a process for each job that is due. The monitor's workers are not woken by it."""
    command = [sys.executable, "-m", "secondear.features.background", str(space.folder), str(os.getpid())]
    command.append(space.settings.server.public_url)
    running: list[subprocess.Popen[bytes]] = []
    tidied_s = time.monotonic() - _TIDY_EVERY_S
    while True:
        if time.monotonic() >= tidied_s + _TIDY_EVERY_S:
            tidied_s = time.monotonic()
            with suppress(StoreUnavailable, OSError):
                tidy_abandoned(Workspace(space))
        running = [process for process in running if process.poll() is None]
        with suppress(StoreUnavailable):
            if len(running) < _AT_ONCE and is_any_due(space):
                running.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
                time.sleep(_START_S)
        time.sleep(_EVERY_S)


@router.get("/jobs")
def jobs_page(request: Request, space: Space) -> Response:
    return app_page(request, "jobs.html", jobs=recent_jobs(space), states=STATES, zone=space.settings.zone)


@router.get("/jobs/{number}")
def job_page(request: Request, number: int, space: Space) -> Response:
    return app_page(request, "job.html", "job.js", job=job_document(space, find_job(space, number)))


@router.get("/api/jobs/{number}")
def one_job(number: int, space: Space) -> Response:
    return as_json(job_document(space, find_job(space, number)))


@router.post("/api/jobs/{number}/cancel")
def cancel_job(number: int, space: Space) -> Response:
    cancel(space, number)
    return as_json({})


@router.post("/api/jobs/{number}/again")
def start_again(number: int, space: Space) -> Response:
    job = find_job(space, number)
    if not job_document(space, job)["may_repeat"]:
        raise InputError("This job cannot be repeated from here. Start it again from its own page.")
    return as_json({"job": start(space, job.kind, job.title, job.arguments)})

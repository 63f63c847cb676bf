"""The routes together, and errors as answers."""

import errno
import logging
from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException

from secondear.features.overview.tallies import KeptTallies
from secondear.records.errors import InputError, NotFound, StoreUnavailable
from secondear.web import (
    access,
    analyses,
    challenge_sets,
    challenges,
    cohorts,
    conversations,
    forgetting,
    gates,
    intake,
    jobs,
    judges,
    monitor,
    overview,
    problems,
    rating,
    review,
    rounds,
    suites,
    uploads,
)
from secondear.web.batch_writer import BatchWriter
from secondear.web.guard import Access, Guard, Holders
from secondear.web.repeats import Repeats
from secondear.web.replies import as_json, problem, unavailable
from secondear.workspace import Workspace

# FastAPI would report each request to OpenTelemetry, wherever the environment has set that up.
_NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

log = logging.getLogger(__name__)

ROUTERS = [
    routes.router
    for routes in (
        forgetting,
        jobs,
        uploads,
        overview,
        judges,
        conversations,
        monitor,
        review,
        rounds,
        rating,
        analyses,
        gates,
        suites,
        cohorts,
        problems,
        challenges,
        challenge_sets,
        access,
    )
]


def create_app(space: Workspace, rules: Access, batch_writer: BatchWriter) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    app.state.workspace = space
    app.state.tallies = KeptTallies()
    app.state.batch_writer = batch_writer
    app.router.routes += intake.routes
    app.add_api_route("/healthz", lambda: as_json({"status": "ok"}), methods=["GET", "HEAD"])
    for router in ROUTERS:
        app.include_router(router)
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(OSError, _refuse_if_disk_is_full)
    app.add_middleware(Repeats)
    app.add_middleware(Guard, access=rules, holders=Holders(space))
    return app


def _refuse_if_disk_is_full(request: Request, error: Exception) -> Response:
    if not (isinstance(error, OSError) and error.errno in _NO_ROOM):
        raise error
    return _refuse(request, StoreUnavailable(f"{error}. Free some disk space."))


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(request, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return problem(
            request, 400, f"{'.'.join(map(str, first['loc'][1:])) or first['loc'][0]}: {first['msg']}"[:300]
        )
    if isinstance(error, StoreUnavailable):
        with suppress(OSError):  # the log may lie on the same full disk
            log.warning("%s", error)
        return unavailable(request)
    return problem(request, 404 if isinstance(error, NotFound) else 400, str(error))

"""The routes together, and errors as answers."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from secondear.records.errors import InputError, NotFound
from secondear.web import access, analyses, challenges, conversations, gates, rating, review, rounds
from secondear.web.guard import Access, Guard
from secondear.web.replies import as_json, problem
from secondear.workflows.workspace import Workspace


def create_app(space: Workspace, rules: Access) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.workspace = space
    app.add_api_route("/healthz", lambda: as_json({"status": "ok"}), methods=["GET", "HEAD"])
    for routes in (conversations, review, rounds, rating, analyses, gates, challenges, access):
        app.include_router(routes.router)
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, access=rules, space=space)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(request, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return problem(
            request, 400, f"{'.'.join(map(str, first['loc'][1:])) or first['loc'][0]}: {first['msg']}"[:300]
        )
    return problem(request, 404 if isinstance(error, NotFound) else 400, str(error))

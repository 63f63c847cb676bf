"""What routes take from a request, and the forms of their answers."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict

from secondear.render.app_wording import in_app
from secondear.render.json_output import plain
from secondear.render.pages import Page
from secondear.web.places import locate, places_for
from secondear.workspace import Workspace

_TEMPLATES = Path(__file__).parent / "templates"


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


async def _fresh_workspace(request: Request) -> Workspace:
    return Workspace(request.app.state.workspace)


async def _selection(
    where: Annotated[list[str] | None, Query()] = None, since: str = "", until: str = ""
) -> dict[str, Any]:
    """A form's one box holds several conditions, with semicolons between them."""
    conditions = [part for text in where or () for part in text.split(";") if part.strip()]
    return {"where": conditions, "since": since.strip() or None, "until": until.strip() or None}


Space = Annotated[Workspace, Depends(_fresh_workspace)]
Selected = Annotated[dict[str, Any], Depends(_selection)]


def comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def as_json(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse(plain(value), status, headers)


def app_page(request: Request, template: str, *scripts: str, status: int = 200, **context: Any) -> Response:
    return as_page(request, Page(template, context, (*scripts, "forms.js")), status)


def as_page(request: Request, page: Page, status: int = 200) -> Response:
    path = request.scope["path"]
    role = getattr(request.state, "role", None)
    place, section = locate(path)
    frame = {
        "sections": places_for(role == "admin") if role in ("admin", "viewer") else {},
        "current_place": place,
        "section": section,
        "query": request.query_params,
        "holder": getattr(request.state, "holder", None),
        "holder_role": role,
        "may_edit": role == "admin",
    }
    context = {"made_at": datetime.now().astimezone(), **frame, **page.context}
    html, policy = replace(
        page, context=context, folders=(*page.folders, _TEMPLATES), styles=["app.css", *page.styles]
    ).served()
    return HTMLResponse(html, status, {"content-security-policy": policy})


def problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.scope["path"].startswith("/v1/"):
        return _otlp_status(request, status, message, headers)
    if "text/html" not in request.headers.get("accept", ""):
        is_from_page = "sec-fetch-mode" in request.headers or "referer" in request.headers
        return as_json({"error": in_app(message) if is_from_page else message}, status, headers)
    response = app_page(request, "problem.html", status=status, message=message)
    response.headers.update(headers or {})
    return response


def unavailable(request: Request) -> Response:
    message = "The disk is full or the database is down, and nothing was stored. The server's log says more."
    return problem(request, 503, message, {"retry-after": "10"})


def _otlp_status(request: Request, status: int, message: str, headers: Mapping[str, str] | None) -> Response:
    if "protobuf" not in request.headers.get("content-type", ""):
        return as_json({"message": message}, status, headers)
    from google.rpc.status_pb2 import Status

    return Response(Status(message=message).SerializeToString(), status, headers, "application/x-protobuf")

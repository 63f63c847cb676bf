"""Bringing conversations in: uploads, and pulls from a platform."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from pydantic import StringConstraints
from starlette.requests import ClientDisconnect

from secondear.features.background import uploads
from secondear.features.background.arrivals import conversations_of, platforms, start_pull, start_upload
from secondear.features.background.uploads import Upload
from secondear.records.errors import InputError
from secondear.records.settings import AgentChannel
from secondear.web.replies import Body, Space, app_page, as_json

router = APIRouter()


class ReadingOptions(Body):
    agent_version: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""
    agent_channel: AgentChannel | None = None
    transcribe: bool = False
    readmit: bool = False


class Pull(ReadingOptions):
    platform: str
    since: str | None = None
    until: str | None = None


@router.get("/upload")
def upload_page(request: Request, space: Space) -> Response:
    return app_page(
        request,
        "upload.html",
        "upload.js",
        limits=uploads,
        platforms=platforms(),
        whisper_model=space.settings.transcribe_model,
    )


@router.put("/api/uploads/{id}")
async def receive_file(request: Request, id: str, name: str, space: Space) -> Response:
    """The body is the file itself, and goes to the disk as it arrives."""
    if "content-length" not in request.headers:
        raise HTTPException(411, "An upload must state its length.")
    receiving = Upload(space, id).receiving(name, int(request.headers["content-length"]))
    try:
        async with contextmanager_in_threadpool(receiving) as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
    except ClientDisconnect:
        raise InputError("The file did not arrive whole.") from None
    return as_json({})


@router.post("/api/uploads/{id}")
def hand_in(id: str, body: ReadingOptions, space: Space) -> Response:
    return as_json({"job": start_upload(Upload(space, id), body.model_dump())})


@router.post("/api/pulls")
def pull(body: Pull, space: Space) -> Response:
    return as_json({"job": start_pull(space, body.model_dump())})


@router.get("/jobs/{number}/conversations")
def read_conversations(
    request: Request, number: int, space: Space, offset: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> Response:
    total, page = conversations_of(space, number, offset)
    return app_page(request, "job_conversations.html", number=number, total=total, page=page, offset=offset)

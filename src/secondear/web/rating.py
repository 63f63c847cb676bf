"""The rater's page. It is the same for everyone, and fetches one blind item at a time."""

import logging

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse

from secondear.features.rounds.rater_tasks import blind_view, respond, task_for, worklist
from secondear.records.errors import InputError, NotFound
from secondear.web.rater_mark import rater_mark
from secondear.web.replies import Body, Space, app_page, as_json
from secondear.workspace.playback import playable


def _same_rater(request: Request) -> None:
    """A tab names its rater, so that it never acts for whoever signed in later in this browser."""
    if request.query_params.get("as") not in (None, rater_mark(request.state.holder)):
        raise HTTPException(403, "This page belongs to another rater. Open your own link again.")


router = APIRouter(prefix="/rate", dependencies=[Depends(_same_rater)])
# The file's real date would tell a rater whether somebody has opened the call before.
_UNDATED = {"last-modified": "Sat, 01 Jan 2000 00:00:00 GMT", "etag": '"item"'}
log = logging.getLogger(__name__)


@router.get("")
def rating_page(request: Request) -> Response:
    return app_page(request, "rate.html", "speakers.js", "saving.js", "rate.js")


@router.get("/items")
def items(request: Request, space: Space) -> Response:
    rater = request.state.holder
    return as_json({"rater": rater, "mark": rater_mark(rater), "items": worklist(space, rater)})


@router.get("/items/{id}")
def item(request: Request, id: str, space: Space) -> Response:
    return as_json(blind_view(task_for(space, request.state.holder, id)))


@router.get("/items/{id}/audio")
def audio(request: Request, id: str, space: Space) -> Response:
    task = task_for(space, request.state.holder, id)
    if "audio" not in task.round.rubric.sees:
        raise NotFound("This item has no audio.")
    try:
        return FileResponse(
            playable(space, space.one(task.conversation.key)), media_type="audio/wav", headers=_UNDATED
        )
    except InputError as error:  # its words could name the file
        log.warning("%s cannot be played for a rater: %s", task.conversation.source, error)
        raise NotFound("This recording cannot be played. Tell your lead.") from None


class Answers(Body):
    answers: dict[str, str] = {}
    note: str = ""
    tags: dict[str, str] = {}
    seconds: float = 0
    seen: dict[str, str] = {}


@router.put("/items/{id}")
def save(request: Request, id: str, body: Answers, space: Space) -> Response:
    view = blind_view(respond(space, request.state.holder, id, **body.model_dump(exclude_unset=True)))
    return as_json({name: view[name] for name in ("done", "feedback", "response")})

"""The list of conversations, and the page of one."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from pydantic import Field

from secondear.features.defects.review import saved_review
from secondear.features.rounds.adjudication import agreed_answers, settle
from secondear.features.rounds.page_answers import answer_on_page, chosen_rubric, page_rubrics
from secondear.features.run.views.conversation import detail, row
from secondear.features.run.views.document import conversation_document
from secondear.records.errors import InputError
from secondear.records.planted import DEFECTS
from secondear.records.round import choices
from secondear.records.scored import ScoredConversation
from secondear.render.pages import embedded_json
from secondear.web.replies import Body, Selected, Space, app_page, as_json
from secondear.workspace import Workspace
from secondear.workspace.browse import Listing, browse, filter_choices
from secondear.workspace.forget import forget
from secondear.workspace.playback import outlines, playable

router = APIRouter()
_ROWS = 50
_POINTS_PER_S = 5  # of a waveform, so that it bears zooming


def _listing(
    space: Space,
    selected: Selected,
    q: str = "",
    sort: Literal["newest", "worst"] = "newest",
    offset: int = 0,
    limit: int = _ROWS,
) -> Listing:
    return browse(space, space.selection(**selected), q, sort == "worst", offset, limit)


Listed = Annotated[Listing, Depends(_listing)]


@router.get("/conversations")
def list_page(
    request: Request,
    space: Space,
    selected: Selected,
    q: str = "",
    sort: Literal["newest", "worst"] = "newest",
    offset: int = 0,
    limit: int = _ROWS,
) -> Response:
    error = None
    try:
        listing = _listing(space, selected, q, sort, offset, limit)
    except InputError as refusal:
        listing = Listing(0, [])
        error = str(refusal)

    def link(new_offset: int) -> str | None:
        if not -limit < new_offset < listing.total:
            return None
        return f"?{request.url.include_query_params(offset=max(0, new_offset)).query}"

    rows = [row(scored, space.settings.zone) for scored in listing.items]
    return app_page(
        request,
        "conversations.html",
        "filters.js",
        status=400 if error else 200,
        error=error,
        fields=filter_choices(space),
        rows=rows,
        total=listing.total,
        offset=offset,
        earlier=link(offset - limit),
        later=link(offset + limit),
    )


@router.get("/api/conversations")
def list_conversations(listing: Listed) -> Response:
    return as_json({"total": listing.total, "items": [_list_item(scored) for scored in listing.items]})


def _list_item(scored: ScoredConversation) -> dict[str, Any]:
    conversation = scored.conversation
    return {
        "id": scored.id,
        "key": conversation.key,
        "source": conversation.source,
        "agent": conversation.agent,
        "started_at": conversation.started_at,
        "attributes": {**conversation.tags, **conversation.attributes},
        "duration_s": scored.duration_s,
        "layout": scored.layout,
        "needs_review": scored.needs_review,
        "scores": scored.scores,
        "judged": scored.judged,
    }


@router.get("/api/conversations/{key:path}")
def one_conversation(key: str, space: Space) -> Response:
    return as_json(conversation_document(space.one(key), space.verdicts()))


@router.get("/conversations/{key:path}/audio")
def conversation_audio(key: str, space: Space) -> Response:
    return FileResponse(playable(space, space.one(key)), media_type="audio/wav")


@router.get("/conversations/{key:path}")
def conversation_page(
    request: Request, key: str, space: Space, rubric: str = "", judge: str = ""
) -> Response:
    scored = space.one(key)
    call = detail(scored, space.settings.zone, space.verdicts(), whole=True) | _audio(space, scored)
    rubrics = page_rubrics(space, scored)
    if not rubric and (judged_on := judge.rpartition("/")[2]) in rubrics:
        rubric = judged_on
    chosen = chosen_rubric(rubrics, rubric)
    return app_page(
        request,
        "conversation.html",
        "call.js",
        "stages.js",
        "speakers.js",
        "conversation.js",
        scored=scored,
        data=embedded_json(call),
        defects=DEFECTS,
        saved=saved_review(scored),
        rubric=chosen,
        rubrics=list(rubrics),
        is_chosen=bool(rubric),
        choices=choices,
        agreed=agreed_answers(scored, chosen),
    )


def _audio(space: Workspace, scored: ScoredConversation) -> dict[str, Any]:
    """Returns what the page needs to draw and play the whole recording, or why it cannot."""
    if not scored.conversation.tracks:
        return {"clips": [], "outlines": {}}
    try:
        duration_s, peaks = outlines(playable(space, scored), _POINTS_PER_S)
    except InputError as error:
        return {"clips": [], "outlines": {}, "silent_because": f"No audio: {error}."}
    lanes = ("caller", "agent") if len(peaks) == 2 else ("mixed",)
    return {
        "duration_s": duration_s,
        "clips": [[0, duration_s, f"/conversations/{scored.conversation.key}/audio"]],
        "outlines": dict(zip(lanes, peaks, strict=True)),
    }


class AgreedAnswers(Body):
    answers: dict[str, str] = Field(default_factory=dict)
    note: str = ""
    round: int | None = None
    rubric: str | None = None  # a name that the page offers, never a path
    notes: dict[str, str] = Field(default_factory=dict)  # by dimension, in place of `note`
    withdraw: list[str] = Field(default_factory=list)


@router.post("/api/conversations/{key:path}/agreed")
def agree(key: str, body: AgreedAnswers, space: Space) -> Response:
    if body.rubric or body.notes or body.withdraw:
        notes = dict.fromkeys(body.answers, body.note) | body.notes
        answer_on_page(space, key, body.rubric, body.answers, notes, body.withdraw)
    else:
        settle(key, body.answers, note=body.note, round=body.round, workspace=space)
    return as_json({})


@router.delete("/api/conversations/{key:path}")
def forget_conversation(key: str, space: Space) -> Response:
    return as_json(forget(space.one(key).conversation.key, workspace=space))

"""The review queue."""

from functools import partial
from math import ceil
from typing import Literal

from fastapi import APIRouter, Request, Response

from secondear.features.defects.review import answer_review, queue_of, reopen_review
from secondear.features.defects.views import review_text
from secondear.records.errors import InputError
from secondear.records.selection import as_number
from secondear.web.release_pages import PAGE_SIZE, PageNumber, address
from secondear.web.replies import Body, Selected, Space, app_page, as_json
from secondear.workspace.browse import filter_choices

router = APIRouter()


@router.get("/review")
def review_page(
    request: Request, space: Space, selected: Selected, hours: str = "", page: PageNumber = 1
) -> Response:
    queue = error = None
    try:
        if hours and not 0 < (as_number(hours) or 0) < 1e6:
            raise InputError("The hours to listen must be a number above 0, such as 2.")
        queue = queue_of(space, as_number(hours), space.selection(**selected))
    except InputError as refusal:
        error = str(refusal)
    items = queue.items if queue else []
    last_page = max(1, ceil(len(items) / PAGE_SIZE))
    page = min(page, last_page)  # answering a page's last call empties it
    return app_page(
        request,
        "review.html",
        "review.js",
        "filters.js",
        status=400 if error else 200,
        queue=queue,
        shown_keys={item.key for item in items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]},
        page=page,
        last_page=last_page,
        address=partial(address, request),
        error=error,
        words=review_text,
        fields=filter_choices(space),
    )


class Reopening(Body):
    seen: str | None = None  # the version of the review that the page showed


class ReviewClosing(Reopening):
    outcome: Literal["confirmed", "false_alarm"]
    defect: list[str] = []
    note: str = ""
    only: str | None = None  # the one reason that this answers


@router.post("/api/conversations/{key:path}/review")
def close(request: Request, key: str, body: ReviewClosing, space: Space) -> Response:
    if body.seen and body.outcome == "confirmed" and not body.defect:
        raise InputError("Tick what you found, or choose False alarm.")
    note = body.note if body.note or body.seen else None
    answer_review(space, key, body.outcome, body.defect, note, request.state.holder, body.only, body.seen)
    return as_json({})


@router.post("/api/conversations/{key:path}/reopen")
def reopen(key: str, body: Reopening, space: Space) -> Response:
    reopen_review(space, key, body.seen)
    return as_json({})

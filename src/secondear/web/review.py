"""The review queue."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from secondear.features.defects.review import close_review, queue_of
from secondear.features.defects.views import review_text
from secondear.web.replies import Body, Selected, Space, app_page, as_json

router = APIRouter()


@router.get("/review")
def review_page(request: Request, space: Space, selected: Selected, hours: float | None = None) -> Response:
    queue = queue_of(space, hours, space.selection(**selected))
    return app_page(request, "review.html", "review.js", queue=queue, words=review_text)


class ReviewClosing(Body):
    outcome: Literal["confirmed", "false_alarm"]
    defect: list[str] = []
    note: str = ""


@router.post("/api/conversations/{key}/review")
def close(request: Request, key: str, body: ReviewClosing, space: Space) -> Response:
    close_review(key, **body.model_dump(), reviewer=request.state.holder, workspace=space)
    return as_json({})

"""Forgetting a whole customer."""

from fastapi import APIRouter, Request, Response

from secondear.web.replies import Body, Space, app_page, as_json
from secondear.workspace.customers import forget_customer, preview_customer
from secondear.workspace.forgotten import count_forgotten, readmit_all

router = APIRouter()


class Confirmation(Body):
    user: str
    digest: str  # of what the preview showed


@router.get("/forget")
def forget_page(request: Request, space: Space, user: str = "") -> Response:
    preview = preview_customer(space, user.strip()) if user.strip() else None
    return app_page(request, "forget.html", "forget.js", preview=preview, forgotten=count_forgotten(space))


@router.post("/api/forget")
def confirm(body: Confirmation, space: Space) -> Response:
    return as_json({"lines": forget_customer(space, body.user, body.digest), "next": "/forget"})


@router.delete("/api/forgotten")
def readmit(space: Space) -> Response:
    readmit_all(space)
    return as_json({})

"""Gates' evidence, and signing it."""

from fastapi import APIRouter, Request, Response

from secondear.features.gate import views
from secondear.features.gate.evidence import approvals, approve, frozen_gate
from secondear.render.reports import page_of
from secondear.web.replies import Body, Space, app_page, as_json, as_page

router = APIRouter()


@router.get("/gates")
def gates_page(request: Request, space: Space) -> Response:
    return app_page(request, "gates.html", record=approvals(workspace=space), views=views)


@router.get("/gates/{id}")
def gate_page(request: Request, id: str, space: Space) -> Response:
    return as_page(request, page_of(frozen_gate(space, id)))


class Signing(Body):
    by: str
    reason: str = ""


@router.post("/api/gates/{id}/approvals")
def sign(id: str, body: Signing, space: Space) -> Response:
    return as_json(approve(id, by=body.by, reason=body.reason, workspace=space))

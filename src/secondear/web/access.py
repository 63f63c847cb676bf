"""Tokens, and signing out."""

from fastapi import APIRouter, Request, Response

from secondear.features.rounds.views import SHOWN_ONCE
from secondear.records.token import TokenRole
from secondear.web.replies import Body, Space, app_page, as_json
from secondear.workspace.tokens import create_token, revoke_token, tokens

router = APIRouter()


@router.get("/access")
def access_page(request: Request, space: Space) -> Response:
    return app_page(request, "access.html", tokens=tokens(workspace=space), zone=space.settings.zone)


class Holder(Body):
    role: TokenRole
    name: str


@router.post("/api/tokens")
def create(body: Holder, space: Space) -> Response:
    token = create_token(body.role, body.name, workspace=space)
    return as_json({"links": [token], "lines": [SHOWN_ONCE], "next": "/access"})


@router.post("/sign-out")
@router.post("/rate/sign-out")
def sign_out(request: Request) -> Response:
    message = "Open your link again to sign back in."
    request.state.role = None
    response = app_page(request, "problem.html", title="You are signed out", message=message)
    response.delete_cookie(request.state.cookie)
    return response


@router.delete("/api/tokens/{id}")
def revoke(id: str, space: Space) -> Response:
    return as_json({"revoked": revoke_token(id, workspace=space)})

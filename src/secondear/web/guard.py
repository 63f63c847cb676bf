"""Every request passes here first. Whatever is not named as open to others needs the admin's token."""

import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from secondear.records.token import TokenRole, secret_hash
from secondear.web.replies import problem
from secondear.workflows.tokens import holder_of
from secondear.workflows.workspace import Workspace

_LARGEST_BODY = 1 << 20
_LARGEST_INTAKE = 16 << 20
_INTAKE = {("POST", "/api/conversations")}
_WITH_SOUND = {("POST", "/api/challenges"), ("POST", "/api/challenges/reply")}
_READING = ("GET", "HEAD")
_COOKIE_DAYS = 30
_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_NO_TOKEN = 'This needs a token. Open the link that you were sent, or the one that "secondear serve" printed.'


@dataclass(frozen=True, kw_only=True)
class Access:
    admin_secret: str  # good for as long as the server runs
    public_url: str
    host: str

    def knows(self, host: str) -> bool:
        """Another site can point its own name at this machine, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    @cached_property
    def _names(self) -> set[str | None]:
        own = [socket.gethostname().lower()] * (self.host in ("0.0.0.0", "::"))
        return {"localhost", self.host.lower(), urlsplit(self.public_url).hostname, *own}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access
    space: Workspace

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return  # lifespan is off, and there are no WebSocket routes
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = await run_in_threadpool(self._instead, request) or self.app
        await answer(scope, _limited(receive, _largest(request)), send_with_headers)

    def _instead(self, request: Request) -> Response | None:
        """The answer to a request that goes no further."""
        path, host = request.scope["path"], request.headers.get("host", "")
        if not self.access.knows(host):
            return problem(
                request, 400, "This server does not answer to that name. Start it with --public-url."
            )
        if path == "/healthz":
            return None
        origin = request.headers.get("origin")
        if origin and origin.lower() not in (
            f"http://{host.lower()}",
            f"https://{host.lower()}",
            self.access.public_url.lower(),
        ):
            return problem(request, 403, "Requests from other sites are refused.")
        needed: TokenRole = "rater" if path == "/rate" or path.startswith("/rate/") else "admin"
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        # In an address, a "+" of a token that the user chose has become a space.
        linked = request.query_params.get("token", "").replace(" ", "+") if request.method == "GET" else ""
        port = host.rpartition(":")[2] if re.search(r":\d+$", host) else ""
        cookie = f"secondear-{needed}{port}"  # else two servers on one machine would share it
        role, name = self._holder(bearer or linked or request.cookies.get(cookie, ""))
        if role is None:
            return problem(request, 401, _NO_TOKEN, {"www-authenticate": "Bearer"})
        if role != needed and not (role == "intake" and (request.method, path) in _INTAKE):
            return problem(
                request,
                403,
                f"This is not open to the token of {'a rater' if role == 'rater' else f'the {role}'}.",
            )
        if linked and not bearer:
            return self._signed_in(request, cookie, linked)
        if not (bearer or origin or request.method in _READING):
            return problem(request, 403, "A change needs an Origin header, or the token as a bearer.")
        if int(request.headers.get("content-length", 0)) > _largest(request):
            return problem(request, 413, _too_large(_largest(request)))
        request.state.holder = name
        return None

    def _holder(self, secret: str) -> tuple[TokenRole | None, str]:
        if secrets.compare_digest(secret_hash(secret), secret_hash(self.access.admin_secret)):
            return "admin", "admin"
        token = holder_of(self.space, secret) if secret else None
        return (token.role, token.name) if token else (None, "")

    def _signed_in(self, request: Request, cookie: str, secret: str) -> Response:
        """The token moves from the address, which browsers keep and show, into a cookie."""
        query = request.url.remove_query_params("token").query
        response = RedirectResponse(
            "/" + request.scope["path"].lstrip("/\\") + f"?{query}" * bool(query), 303
        )
        is_direct = ":" in (host := request.headers["host"]) and host not in self.access.public_url
        secure = self.access.public_url.startswith("https:") and (
            not is_direct or "x-forwarded-proto" in request.headers
        )
        response.set_cookie(
            cookie, secret, max_age=_COOKIE_DAYS * 86_400, httponly=True, samesite="lax", secure=secure
        )
        return response


def _largest(request: Request) -> int:
    is_large = (request.method, request.scope["path"]) in _INTAKE | _WITH_SOUND
    return _LARGEST_INTAKE if is_large else _LARGEST_BODY


def _too_large(largest: int) -> str:
    return f"The request is over the limit of {largest >> 20} MB."


def _limited(receive: Receive, largest: int) -> Receive:
    """For a body that states no length."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > largest:
            raise HTTPException(413, _too_large(largest))
        return message

    return limited

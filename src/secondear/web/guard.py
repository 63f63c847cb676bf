"""Every request passes here first. Whatever is not named as open to others needs the admin's token."""

import asyncio
import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from secondear.features.background.uploads import LARGEST_FILE_BYTES
from secondear.formats.vendors.registry import WEBHOOKS
from secondear.records.errors import StoreUnavailable
from secondear.records.token import Token, TokenRole, secret_hash
from secondear.web.places import is_admin_only
from secondear.web.rater_mark import rater_mark
from secondear.web.replies import problem, unavailable
from secondear.workspace import Workspace
from secondear.workspace.tokens import holder_of

_LARGEST_BODY = 1 << 20
_HOOKS = {f"/hooks/{vendor}": webhook for vendor, webhook in WEBHOOKS.items()}
# The most bytes that each route takes, after decompression too.
_INTAKE = {
    **dict.fromkeys(("/api/conversations", "/api/events"), 16 << 20),
    **dict.fromkeys(("/v1/traces", "/v1/logs"), 64 << 20),
    **{path: webhook.largest_body for path, webhook in _HOOKS.items()},
}
_WITH_SOUND = dict.fromkeys(("/api/challenges", "/api/challenges/reply"), 16 << 20)
_OPEN_TO = {"intake": {("POST", path) for path in _INTAKE}, "metrics": {("GET", "/metrics")}}
_READING = ("GET", "HEAD")
_COOKIE_DAYS = 30
_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_NO_TOKEN = "This needs a token. Open the link that you were sent, or the one that the server printed."


@dataclass(frozen=True, kw_only=True)
class Access:
    admin_secret: str  # good for as long as the server runs
    public_url: str
    host: str

    def knows(self, host: str) -> bool:
        """Accepts this server's names and any IP address, since DNS rebinding needs a name of its own."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    @cached_property
    def _names(self) -> set[str | None]:
        names = {"localhost", self.host.lower(), urlsplit(self.public_url).hostname}
        if self.host in ("0.0.0.0", "::"):
            names.add(socket.gethostname().lower())
        return names


@dataclass
class Holders:
    """Finds who holds a token. Simultaneous requests with the same token share one database lookup."""

    space: Workspace
    _lookups: dict[str, "asyncio.Future[Token | None]"] = field(default_factory=dict)

    async def of(self, secret: str) -> Token | None:
        if secret not in self._lookups:
            self._lookups[secret] = asyncio.ensure_future(run_in_threadpool(holder_of, self.space, secret))
            self._lookups[secret].add_done_callback(lambda _: self._lookups.pop(secret))
        return await asyncio.shield(self._lookups[secret])


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access
    holders: Holders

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

        try:
            early_response = await self._early_response(request)
            answer = self.app if early_response is None else early_response
        except StoreUnavailable:
            answer = unavailable(request)
        await answer(scope, _limited(receive, largest_body(request)), send_with_headers)

    async def _early_response(self, request: Request) -> Response | None:
        """Returns a refusal or a redirect, or None if the request may go on to its route."""
        path = request.scope["path"]
        host = request.headers.get("host", "")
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
        secret = bearer or linked or _secret_in_cookies(request, cookie)
        role, name = await self._holder(secret)
        is_too_large = int(request.headers.get("content-length", 0)) > largest_body(request)
        webhook = _HOOKS.get(path) if request.method == "POST" else None
        if role is None and webhook and any(header in request.headers for header in webhook.headers):
            # The request has no token, so its route checks the signature.
            return problem(request, 413, too_large(largest_body(request))) if is_too_large else None
        if role is None:
            return problem(request, 401, _NO_TOKEN, {"www-authenticate": "Bearer"})
        request.state.holder = name
        request.state.role = role
        request.state.cookie = cookie
        request.state.token_hash = secret_hash(secret)
        if not _is_allowed(role, needed, request.method, path):
            holder = f"a {role}" if role in ("rater", "viewer") else f"the {role}"
            return problem(request, 403, f"This is not open to the token of {holder}.")
        if linked and not bearer:
            return self._signed_in(request, cookie, linked)
        if not (bearer or origin or request.method in _READING):
            return problem(request, 403, "A change needs an Origin header, or the token as a bearer.")
        if is_too_large:
            return problem(request, 413, too_large(largest_body(request)))
        return None

    async def _holder(self, secret: str) -> tuple[TokenRole | None, str]:
        if secrets.compare_digest(secret_hash(secret), secret_hash(self.access.admin_secret)):
            return "admin", "admin"
        token = await self.holders.of(secret) if secret else None
        return (token.role, token.name) if token else (None, "")

    def _signed_in(self, request: Request, cookie: str, secret: str) -> Response:
        """The token moves from the address, which browsers keep and show, into a cookie."""
        query = request.url.remove_query_params("token").query
        address = "/" + request.scope["path"].lstrip("/\\")
        if query:
            address += f"?{query}"
        response = RedirectResponse(address, 303)
        host = request.headers["host"]
        is_direct = ":" in host and host not in self.access.public_url
        secure = self.access.public_url.startswith("https:") and (
            not is_direct or "x-forwarded-proto" in request.headers
        )
        names = [cookie]
        if request.state.role == "rater":
            names.append(f"{cookie}-{rater_mark(request.state.holder)}")
        for name in names:
            response.set_cookie(
                name, secret, max_age=_COOKIE_DAYS * 86_400, httponly=True, samesite="lax", secure=secure
            )
        return response


def _secret_in_cookies(request: Request, cookie: str) -> str:
    """Raters may share a browser, so each also has a cookie of their own, which their tabs name."""
    raters_secret = request.cookies.get(f"{cookie}-{request.query_params.get('as')}")
    return raters_secret or request.cookies.get(cookie, "")


def _is_allowed(role: TokenRole, needed: TokenRole, method: str, path: str) -> bool:
    if role == "viewer" and needed == "admin":
        return path == "/sign-out" or (method in _READING and not is_admin_only(path))
    return role == needed or (method, path) in _OPEN_TO.get(role, ())


def largest_body(request: Request) -> int:
    path = request.scope["path"]
    if request.method == "PUT" and path.startswith("/api/uploads/"):
        return LARGEST_FILE_BYTES
    return _INTAKE.get(path) or _WITH_SOUND.get(path) or _LARGEST_BODY


def too_large(largest: int) -> str:
    return f"The request is over the limit of {largest >> 20} MB."


def _limited(receive: Receive, largest: int) -> Receive:
    """Enforces the size limit as the body arrives, since it may state no length."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > largest:
            raise HTTPException(413, too_large(largest))
        return message

    return limited

"""Listening, and the work that goes on beside it."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable

import uvicorn
from pydantic import ValidationError

from secondear.features.monitor.intake import Intake
from secondear.features.monitor.scoring import LiveScoring
from secondear.records.errors import InputError
from secondear.records.settings import Server
from secondear.records.spending import dollars
from secondear.records.token import SHORTEST_SAFE_SECRET
from secondear.web.app import create_app
from secondear.web.batch_writer import BatchWriter
from secondear.web.guard import Access
from secondear.web.jobs import supervise_jobs
from secondear.web.workers import supervise
from secondear.workspace import PathLike, Workspace
from secondear.workspace.forget import forget_expired

_RETENTION_EVERY_S = 3600

log = logging.getLogger(__name__)


def serve(
    host: str,
    port: int,
    public_url: str | None,
    workers: int,
    workspace: PathLike | None,
    on_listening: Callable[[str], None],
) -> None:
    """`on_listening` is given the admin's link."""
    space = Workspace(workspace)
    chosen_secret = os.environ.get("SECONDEAR_TOKEN", "").strip()
    listener = _listen(host, port)
    server = _server_settings(space, public_url, host, listener.getsockname()[1])
    space.settings = space.settings.model_copy(update={"server": server})
    space.database.serve()
    scoring = LiveScoring.of(space)
    if scoring.large:
        log.warning(
            "Live conversations will be sent to %s, for up to %s a day.",
            scoring.large.judge.model.host,
            dollars(space.settings.monitor.daily_budget_usd),
        )
    batch_writer = BatchWriter(Intake.of(space))
    if 0 < len(chosen_secret) < SHORTEST_SAFE_SECRET:
        log.warning(
            "SECONDEAR_TOKEN is short enough to guess; use %d random characters or more.",
            SHORTEST_SAFE_SECRET,
        )
    if not server.public_url.startswith("https:") and listener.getsockname()[0] not in ("127.0.0.1", "::1"):
        log.warning(
            "Tokens and calls will cross the network in the clear. Put a TLS proxy in front, and give "
            "--public-url."
        )
    access = Access(
        admin_secret=chosen_secret or secrets.token_urlsafe(32), public_url=server.public_url, host=host
    )
    threading.Thread(target=_keep_retention, args=(space,), daemon=True).start()
    threading.Thread(target=supervise, args=(batch_writer, workers), daemon=True).start()
    threading.Thread(target=supervise_jobs, args=(space,), daemon=True).start()
    # There is no access log, since a link holds its token.
    config = uvicorn.Config(
        create_app(space, access, batch_writer),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    on_listening(f"{server.public_url}/?token={'$SECONDEAR_TOKEN' if chosen_secret else access.admin_secret}")
    uvicorn.Server(config).run([listener])


def _server_settings(space: Workspace, public_url: str | None, host: str, port: int) -> Server:
    """The public URL is the one given, or else the one in the settings, or else the listening address."""
    if not public_url and "public_url" in space.settings.server.model_fields_set:
        public_url = space.settings.server.public_url
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif ":" in host:
        host = f"[{host}]"
    try:
        return Server(public_url=public_url or f"http://{host}:{port}")
    except ValidationError:
        raise InputError(
            "--public-url must be a scheme and a host with no path, such as https://qa.example.com"
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from error
    # Without this, each answer waits 40 ms for its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _keep_retention(space: Workspace) -> None:
    while space.settings.retention_days:
        try:
            if count := forget_expired(Workspace(space)):
                log.warning(
                    "Forgot %s conversations over %d days old.", f"{count:,}", space.settings.retention_days
                )
        except (InputError, OSError) as error:
            log.warning(
                "Old conversations could not be forgotten, and will be tried again in an hour: %s", error
            )
        time.sleep(_RETENTION_EVERY_S)

"""What goes out, where the user has asked for it: alerts to a chat, and scores to a collector."""

import logging
import os
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import httpx2

from secondear.features.monitor.lease import Lease
from secondear.formats.traces.evaluations import evaluation_request
from secondear.records.errors import InputError
from secondear.records.monitoring import Alert
from secondear.store import alerts, spans
from secondear.workspace import Workspace

WEBHOOK = "SECONDEAR_ALERT_WEBHOOK"
_TIMEOUT_S = 20
_EXAMPLES = 3
_EVERY_S = 1

log = logging.getLogger(__name__)


def notify(lease: Lease) -> None:
    """Sends the due notices.

    Each stays due until it is accepted, so it may arrive twice but is never lost.
    """
    space = lease.space
    url = os.environ.get(WEBHOOK, "").strip()
    with space.database.reading() as db:
        due = [(alert, notice) for alert in alerts.newest_first(db)[::-1] for notice in alert.unsent]
    for alert, notice in due:
        log.warning("Alert %d %s: %s", alert.id, notice, alert.title)
        if url:
            _post(url, WEBHOOK, json={"text": _slack_text(space, alert, notice)})
        with space.database.writing() as db:
            for latest in alerts.newest_first(db):
                if latest.id == alert.id:
                    latest.unsent = [other for other in latest.unsent if other != notice]
                    alerts.save(db, latest)
    lease.again_in(_EVERY_S)


def export_evaluations(lease: Lease) -> None:
    space = lease.space
    of_models = lease.jobs[0].kind == "export_judged"
    with space.database.reading() as db:
        traced = spans.of(db, lease.subjects)
    items = []
    for scored in space.scored(lease.subjects):
        exported = tuple(
            assessment
            for assessment in scored.assessments
            if assessment.source.kind not in ("person", "reviewer")
            and ("served_model" in assessment.details) == of_models
        )
        # The scores are attached to the last model span, or else to the last span of any kind.
        last_span = max(
            traced.get(scored.conversation.key, ()),
            key=lambda span: (span.kind == "model", str(span.part.started_at)),
            default=None,
        )
        items.append((replace(scored, assessments=exported), last_span))
    pairs = (part.partition("=") for part in os.environ.get("SECONDEAR_OTLP_HEADERS", "").split(",") if part)
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
    if url := space.settings.monitor.evaluations_url:
        headers["content-type"] = "application/x-protobuf"
        _post(url, "evaluations_url", content=evaluation_request(items), headers=headers)
    with lease.finishing():
        pass


def _slack_text(space: Workspace, alert: Alert, notice: str) -> str:
    def plain(text: str) -> str:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    url = space.settings.server.public_url
    page = f"<{url}/monitor#alert-{alert.id}|Alert {alert.id}>"
    if notice == "recovered":
        return f"{page} has recovered. It was: {plain(alert.title)}"
    examples = [
        f"<{url}/conversations/{scored.conversation.key}|{plain(scored.id[:60])}>"
        for scored in space.scored(alert.examples[-_EXAMPLES:], ())
    ]
    message = f"{page}: {plain(alert.title)}"
    if examples:
        message += f"\nExamples: {', '.join(examples)}"
    return message


def _post(url: str, setting: str, **content: Any) -> None:
    """Posts to `url`. Errors name the setting instead, since the address may be a secret."""
    try:
        status = httpx2.post(url, timeout=_TIMEOUT_S, **content).status_code
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise InputError(f"{setting} did not answer ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise InputError(f"{setting} answered {status}")

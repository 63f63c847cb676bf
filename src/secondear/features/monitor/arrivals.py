"""The bodies of requests, read into what is to be stored. Nothing here touches the database."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from secondear.formats.conversations.logs import read_record
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.drafts import drafted
from secondear.formats.json_text import parse_json
from secondear.formats.tables import decode_text
from secondear.formats.traces.otlp import from_protobuf
from secondear.formats.traces.steps import Step
from secondear.formats.vendors.signatures import Signed
from secondear.formats.vendors.webhooks import BODY, read_webhook
from secondear.pipeline.platform_import import recording_path
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.monitoring import QueuedJob
from secondear.records.settings import Settings
from secondear.workspace import Workspace

_MOST_AT_ONCE = 1000


@dataclass(frozen=True, kw_only=True)
class Arrival:
    conversations: Sequence[Conversation] = ()
    steps: Sequence[Step] = ()
    fetch: QueuedJob | None = None
    is_list: bool = False
    rejected: Sequence[str] = ()  # why each of the spans that could not be read could not


def chat_logs(body: bytes, settings: Settings) -> Arrival:
    """One object or a list of them: all are taken, or none."""
    parsed, found = parse_json(decode_text(body, BODY), BODY), []
    records = parsed if (is_list := isinstance(parsed, list)) else [parsed]
    if not 0 < len(records) <= _MOST_AT_ONCE:
        raise InputError(f'{BODY} must be an object with "messages", or a list of 1 to {_MOST_AT_ONCE:,}')
    for number, record in enumerate(records, 1):
        place, has_id = (
            f"{BODY}, item {number}" if is_list else BODY,
            isinstance(record, dict) and record.get("id"),
        )
        default_id = "chat" if isinstance(has_id, str) and has_id else f"chat-{fingerprint(record)[:12]}"
        context = Context(source="api", place=place, default_id=default_id, zone=settings.zone)
        read = list(read_record(record, context, settings.versions.field))
        if len(read) != 1 or not isinstance(read[0], Read):
            errors = (one for one in read if isinstance(one, InputError))
            raise next(errors, InputError(f'{place} must be one object with "messages"'))
        found.append(read[0].conversation)
    return Arrival(conversations=found, is_list=is_list)


def telemetry(body: bytes, signal: str, is_json: bool, settings: Settings) -> Arrival:
    request = (
        parse_json(decode_text(body or b"{}", BODY), BODY) if is_json else from_protobuf(body, BODY, signal)
    )
    name, inner = ("Logs", "logRecords") if signal == "logs" else ("Spans", "spans")
    context = Context(source="api", place=BODY, default_id="", zone=settings.zone)
    try:
        # A span goes by itself, so that a bad one takes no other with it. A span's events go together.
        parts = [
            {"resource": resource.get("resource"), f"scope{name}": [{inner: items}]}
            for resource in request.get(f"resource{name}") or ()
            for scope in resource.get(f"scope{name}") or ()
            for items in (
                [scope.get(inner)] if signal == "logs" else ([span] for span in scope.get(inner) or ())
            )
        ]
    except (AttributeError, TypeError):
        raise InputError(f'{BODY} is no OTLP request: it needs a list under "resource{name}"') from None
    found = [one for part in parts for one in read_record(part, context, settings.versions.field)]
    return Arrival(
        steps=[one for one in found if isinstance(one, Step)],
        rejected=[str(one) for one in found if isinstance(one, InputError)],
    )


def webhook(vendor: str, request: Signed, space: Workspace) -> Arrival:
    if not (hooked := read_webhook(vendor, request, space.settings)):
        return Arrival()
    call = hooked.read.conversation
    if hooked.audio:
        _write_durably(recording_path(space, vendor, call.key), hooked.audio)
    payload = {vendor: {"file": call.key, "links": hooked.links, "account": hooked.account}}
    fetch = (
        QueuedJob(kind="fetch", subject=call.key, payload=payload) if hooked.links or hooked.audio else None
    )
    return Arrival(conversations=[call], fetch=fetch)


def _write_durably(path: Path, data: bytes) -> None:
    with drafted(path) as draft, draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())

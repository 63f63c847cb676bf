"""Reads the bodies of requests into what is to be stored. Nothing here touches the database."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from secondear.formats.conversations.logs import read_record
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.drafts import drafted
from secondear.formats.json_text import parse_json
from secondear.formats.tables import decode_text
from secondear.formats.traces.otlp import from_protobuf, otlp_keys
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
    rejected: Sequence[str] = ()  # the reason for each span that could not be read
    # Filled in as it is stored. An update is stored under the key of the chat that it continues.
    stored_keys: dict[str, str] = field(default_factory=dict)
    forgotten_keys: set[str] = field(default_factory=set)  # those of the stored keys that were kept out


def chat_logs(body: bytes, settings: Settings) -> Arrival:
    """Reads one chat log or a list of them. If any is faulty, none is taken."""
    parsed = parse_json(decode_text(body, BODY), BODY)
    is_list = isinstance(parsed, list)
    records = parsed if is_list else [parsed]
    conversations = []
    if not 0 < len(records) <= _MOST_AT_ONCE:
        raise InputError(f'{BODY} must be an object with "messages", or a list of 1 to {_MOST_AT_ONCE:,}')
    for number, record in enumerate(records, 1):
        place = f"{BODY}, item {number}" if is_list else BODY
        id = record.get("id") if isinstance(record, dict) else None
        default_id = "chat" if isinstance(id, str) and id else f"chat-{fingerprint(record)[:12]}"
        context = Context(source="api", place=place, default_id=default_id, zone=settings.zone)
        read = list(read_record(record, context, settings.versions.field))
        if len(read) != 1 or not isinstance(read[0], Read):
            errors = (result for result in read if isinstance(result, InputError))
            raise next(errors, InputError(f'{place} must be one object with "messages"'))
        conversations.append(read[0].conversation)
    return Arrival(conversations=conversations, is_list=is_list)


def telemetry(body: bytes, signal: str, is_json: bool, settings: Settings) -> Arrival:
    request = (
        parse_json(decode_text(body or b"{}", BODY), BODY) if is_json else from_protobuf(body, BODY, signal)
    )
    name, inner = otlp_keys(signal)
    context = Context(source="api", place=BODY, default_id="", zone=settings.zone)
    parts = []
    try:
        for resource in request.get(f"resource{name}") or ():
            for scope in resource.get(f"scope{name}") or ():
                # Each span is read alone, so that a bad one costs no other. Log records are read together.
                groups = (
                    [scope.get(inner)] if signal == "logs" else [[span] for span in scope.get(inner) or ()]
                )
                for group in groups:
                    parts.append({"resource": resource.get("resource"), f"scope{name}": [{inner: group}]})
    except (AttributeError, TypeError):
        raise InputError(f'{BODY} is no OTLP request: it needs a list under "resource{name}"') from None
    results = [result for part in parts for result in read_record(part, context, settings.versions.field)]
    return Arrival(
        steps=[result for result in results if isinstance(result, Step)],
        rejected=[str(result) for result in results if isinstance(result, InputError)],
    )


def webhook(vendor: str, request: Signed, space: Workspace) -> Arrival:
    if not (posted := read_webhook(vendor, request, space.settings)):
        return Arrival()
    call = posted.read.conversation
    if posted.audio:
        _write_durably(recording_path(space, vendor, call.key), posted.audio)
    if not (posted.links or posted.audio):
        return Arrival(conversations=[call])
    payload = {vendor: {"file": call.key, "links": posted.links, "account": posted.account}}
    return Arrival(conversations=[call], fetch=QueuedJob(kind="fetch", subject=call.key, payload=payload))


def _write_durably(path: Path, data: bytes) -> None:
    with drafted(path) as draft, draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())

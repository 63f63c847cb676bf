"""A vendor's webhook: whether it is theirs, and the call and recording that it brings."""

import base64
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from secondear.formats.conversations.logs import MALFORMED, with_version
from secondear.formats.conversations.reading import Context, Read, at
from secondear.formats.json_text import parse_json, storable
from secondear.formats.tables import decode_text
from secondear.formats.vendors import elevenlabs, signatures
from secondear.formats.vendors.apis import APIS
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.signatures import Signed
from secondear.records.errors import InputError
from secondear.records.settings import Settings

BODY = "The body"
_TWILIO_FIELDS = {
    "sid": "RecordingSid",
    "call_sid": "CallSid",
    "account_sid": "AccountSid",
    "start_time": "RecordingStartTime",
    "duration": "RecordingDuration",
}


@dataclass(frozen=True)
class Vendor:
    secret_name: str  # in the environment
    headers: tuple[str, ...]  # one of which a signed request has
    check: Callable[[str, Signed], bool]

    def has_signed(self, request: Signed) -> bool:
        secret = os.environ.get(self.secret_name, "").strip()
        return bool(secret) and self.check(secret, request)


VENDORS = {
    "vapi": Vendor(
        "VAPI_WEBHOOK_SECRET", ("x-vapi-secret", "x-signature", "authorization"), signatures.by_vapi
    ),
    "retell": Vendor("RETELL_API_KEY", ("x-retell-signature",), signatures.by_retell),
    "elevenlabs": Vendor("ELEVENLABS_WEBHOOK_SECRET", ("elevenlabs-signature",), signatures.by_elevenlabs),
    "twilio": Vendor("TWILIO_AUTH_TOKEN", ("x-twilio-signature",), signatures.by_twilio),
}


@dataclass(frozen=True, kw_only=True)
class Hooked:
    vendor: str
    read: Read
    links: list[str] = field(default_factory=list)  # to its recording, best first
    account: str | None = None
    audio: bytes | None = None


def read_webhook(vendor: str, request: Signed, settings: Settings) -> Hooked | None:
    """None for an event that is not the end of a call."""
    payload = storable(dict(request.form)) or parse_json(decode_text(request.body, BODY), BODY)
    context = Context(source=f"{vendor}:", place=BODY, default_id="", zone=settings.zone)
    try:
        hooked = _read(vendor, payload, context)
    except MALFORMED as error:
        raise InputError(
            f"{BODY} is not as expected of {vendor} ({type(error).__name__}: {str(error)[:80]})"
        ) from None
    if hooked and not hooked.read.conversation.grows:
        raise InputError(f"{BODY} does not give the call's id")
    return hooked and replace(hooked, read=with_version(hooked.read, payload, settings.versions.field))


def _read(vendor: str, payload: Mapping[str, Any], context: Context) -> Hooked | None:
    if vendor == "elevenlabs":
        if payload.get("type") == "post_call_audio":
            read = platform_call(context, vendor, payload["data"]["conversation_id"], (), {}, None)
            return Hooked(vendor=vendor, read=read, audio=base64.b64decode(payload["data"]["full_audio"]))
        return next(
            (Hooked(vendor=vendor, read=read) for read in elevenlabs.read_conversation(payload, context)),
            None,
        )
    if vendor == "twilio":
        if "RecordingSid" not in payload or payload.get("RecordingStatus", "completed") != "completed":
            return None
        payload = call = {name: payload.get(theirs) for name, theirs in _TWILIO_FIELDS.items()}
    elif vendor == "vapi":
        call = {**(at(payload, "message.call") or {}), **payload["message"]}
    else:
        call = payload.get("call") or {}
    api = APIS[vendor]
    return next(
        (
            Hooked(
                vendor=vendor,
                read=read,
                links=[str(one) for one in api.links(call)],
                account=str(account) if (account := call.get("account_sid")) else None,
            )
            for read in api.read(payload, context)
        ),
        None,
    )

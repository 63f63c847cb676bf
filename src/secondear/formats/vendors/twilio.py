"""Twilio: a recording from its API, or from a recording status callback. It has no transcript."""

import base64
import hashlib
import hmac
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlsplit

from secondear.formats.conversations.reading import Context, Read
from secondear.formats.tables.times import aware
from secondear.formats.vendors.calls import platform_call, utc_text
from secondear.formats.vendors.signatures import Signed, is_same
from secondear.formats.vendors.vendor import Api, Vendor, Webhook, WebhookCall
from secondear.records.conversation import Role, other_side
from secondear.records.errors import InputError
from secondear.records.selection import Selection

if TYPE_CHECKING:
    from secondear.formats.vendors.downloads import Platform

# Each field's name in the API, and its name in a callback.
_CALLBACK_FIELDS = {
    "sid": "RecordingSid",
    "call_sid": "CallSid",
    "account_sid": "AccountSid",
    "start_time": "RecordingStartTime",
    "duration": "RecordingDuration",
}
_SOFTWARE = ("sip:", "client:")  # how an address begins that is no telephone number


def _read_recording(recording: Mapping[str, Any], context: Context) -> Iterator[Read]:
    started = recording.get("start_time") or recording.get("date_created")
    if started:
        started = aware(parsedate_to_datetime(started), UTC)
    details = {
        "started_at": started,
        "call_sid": recording.get("call_sid"),
        "recording_sid": recording["sid"],
        "duration_s": recording.get("duration"),
    }
    yield platform_call(context, "twilio", recording["sid"], (), details, None)


def _with_channels(platform: "Platform", read: Read, account: str | None) -> Read:
    """Channels go by call leg, and only the call itself says which way its first leg went."""
    conversation = read.conversation
    if not (sid := conversation.attributes.get("call_sid")):
        return read
    try:
        call = platform.json(f"{_account_path(account)}/Calls/{quote(str(sid), '')}.json")
    except InputError as error:
        warning = f"Twilio did not give the call's direction, which says who is on which channel: {error}."
        return replace(read, conversation=replace(conversation, warnings=(*conversation.warnings, warning)))
    if not (isinstance(call, dict) and isinstance(call.get("direction"), str)):
        return read
    attributes = {"direction": call["direction"], **conversation.attributes}
    first = _first_leg(call)
    return replace(
        read,
        conversation=replace(conversation, attributes=attributes),
        channels={first: 0, other_side(first): 1} if first else None,
    )


def _first_leg(call: Mapping[str, Any]) -> Role | None:
    """Returns None where either side may be on the first leg, so that the recording must tell."""
    direction = call["direction"]
    if direction == "trunking-originating":
        return "caller"
    if direction == "trunking-terminating":
        return "agent"
    if direction == "inbound" and not str(call.get("from")).startswith(_SOFTWARE):
        return "caller"
    if direction == "outbound-api" and str(call.get("to")).startswith(_SOFTWARE):
        return "agent"
    return None


def twilio_signature(secret: str, url: str, form: Iterable[tuple[str, str]] = ()) -> str:
    signed = url + "".join(name + value for name, value in sorted(set(form)))
    return base64.b64encode(hmac.digest(secret.encode(), signed.encode(), "sha1")).decode()


def _is_signed(secret: str, request: Signed) -> bool:
    """Accepts a signature of the address with or without its port."""
    try:
        parts = urlsplit(request.url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return False
    if request.body and not request.form:
        stated_hash = dict(parse_qsl(parts.query)).get("bodySHA256", "")
        if not is_same(stated_hash, hashlib.sha256(request.body).hexdigest()):
            return False
    host = re.sub(r":\d+$", "", parts.netloc)
    urls = (parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}"))
    given = request.headers.get("x-twilio-signature", "")
    return any(is_same(given, twilio_signature(secret, url, request.form)) for url in urls)


def _read_webhook(payload: Mapping[str, Any], context: Context) -> WebhookCall | None:
    if "RecordingSid" not in payload or payload.get("RecordingStatus", "completed") != "completed":
        return None
    recording = {name: payload.get(callback_name) for name, callback_name in _CALLBACK_FIELDS.items()}
    [read] = _read_recording(recording, context)
    account = str(recording["account_sid"]) if recording["account_sid"] else None
    return WebhookCall(read=read, links=_links(recording), account=account)


def _list_recordings(platform: "Platform", selection: Selection) -> Iterator[Mapping[str, Any]]:
    query: dict[str, Any] = {
        "PageSize": platform.page_size,
        "DateCreated>": utc_text(selection.since),
        "DateCreated<": utc_text(selection.before),
    }
    page = platform.json(
        f"{_account_path()}/Recordings.json", {key: value for key, value in query.items() if value}
    )
    followed = set()
    while True:
        for recording in page["recordings"]:
            if recording.get("status", "completed") == "completed":
                yield recording
        path = page.get("next_page_uri")
        if not str(path).startswith("/") or path in followed:
            return
        followed.add(path)
        page = platform.json(path)


def _links(recording: Mapping[str, Any]) -> list[str]:
    account_path = _account_path(recording.get("account_sid"))
    address = f"{account_path}/Recordings/{quote(str(recording['sid']), '')}.wav"
    return [f"{address}?RequestedChannels=2", address]


def _account_path(stated: str | None = None) -> str:
    account = os.environ.get("TWILIO_ACCOUNT_SID", "").strip() or stated or ""
    return f"/2010-04-01/Accounts/{quote(account, '')}"


VENDOR = Vendor(
    name="twilio",
    webhook=Webhook(
        secret_name="TWILIO_AUTH_TOKEN", headers=("x-twilio-signature",), check=_is_signed, read=_read_webhook
    ),
    api=Api(
        base_url="https://api.twilio.com",
        keys=("TWILIO_ACCOUNT_SID", "TWILIO_AUTH_TOKEN"),
        calls=_list_recordings,
        links=_links,
        read=_read_recording,
        with_channels=_with_channels,
    ),
    storage_hosts=("*.twilio.com", "*.twiliocdn.com"),
)

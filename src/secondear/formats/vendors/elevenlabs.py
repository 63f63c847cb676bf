"""ElevenLabs: a conversation from its API, or from a post-call webhook."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.signatures import Signed, header_parts, hmac_sha256, is_recent, is_same
from secondear.formats.vendors.vendor import Vendor, Webhook, WebhookCall
from secondear.records.conversation import ROLES, Turn


def _read_conversation(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    if record.get("type") not in (None, "post_call_transcription"):
        return
    data = record.get("data") or record
    details = {
        "agent": data.get("version_id"),
        "agent_id": data.get("agent_id"),
        "started_at": from_epoch(at(data, "metadata.start_time_unix_secs")),
        "duration_s": at(data, "metadata.call_duration_secs"),
        "user": data.get("user_id") or at(data, "metadata.phone_call.external_number"),
        "call_sid": at(data, "metadata.phone_call.call_sid"),
        "language": at(data, "metadata.main_language"),
        "platform_success": at(data, "analysis.call_successful"),
    }
    turns = (turn for entry in data["transcript"] for turn in _turns(entry))
    yield platform_call(
        context,
        "elevenlabs",
        data["conversation_id"],
        turns,
        details,
        at(data, "metadata.termination_reason"),
    )


def _turns(entry: Mapping[str, Any]) -> Iterator[Turn]:
    """A turn has only a start, in whole seconds, so the gaps between turns cannot be timed."""
    calls = tuple(
        tool_call(
            {
                "name": call.get("tool_name"),
                "arguments": call.get("params_as_json"),
                "id": call.get("request_id"),
            }
        )
        for call in entry.get("tool_calls") or ()
    )
    if entry.get("message") or calls:
        yield Turn(
            role=ROLES.get(entry["role"]),
            text=as_text(entry.get("message")),
            start_s=entry.get("time_in_call_secs"),
            tool_calls=calls,
        )
    for result in entry.get("tool_results") or ():
        yield tool_result(result.get("result_value"), result.get("request_id"), bool(result.get("is_error")))


def _fits(record: Mapping[str, Any]) -> bool:
    if "event_timestamp" in record:
        return at(record, "data.conversation_id") is not None
    return {"conversation_id", "agent_id", "transcript"} <= record.keys()


def _is_signed(secret: str, request: Signed) -> bool:
    parts = header_parts(request.headers.get("elevenlabs-signature", ""))
    stamp = parts.get("t", "")
    if not is_recent(stamp, 1800):
        return False
    return is_same(parts.get("v0", ""), hmac_sha256(secret, f"{stamp}.".encode() + request.body))


def _read_webhook(payload: Mapping[str, Any], context: Context) -> WebhookCall | None:
    """A call's transcript and its audio come in separate webhooks."""
    if payload.get("type") == "post_call_audio":
        data = payload["data"]
        call = platform_call(context, "elevenlabs", data["conversation_id"], (), {}, None)
        return WebhookCall(read=call, audio=base64.b64decode(data["full_audio"]))
    read = next(_read_conversation(payload, context), None)
    return WebhookCall(read=read) if read else None


VENDOR = Vendor(
    name="elevenlabs",
    format=Format(
        "ElevenLabs conversations", "time_in_call_secs|start_time_unix_secs", _fits, _read_conversation
    ),
    webhook=Webhook(
        secret_name="ELEVENLABS_WEBHOOK_SECRET",
        headers=("elevenlabs-signature",),
        check=_is_signed,
        read=_read_webhook,
        largest_body=64 << 20,  # the audio is in the body
    ),
)

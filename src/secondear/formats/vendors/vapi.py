"""Vapi: a call from its API, or an end-of-call report."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import instant_of
from secondear.formats.stage_times import MS, elapsed_s, logged_wait, stage_times, tied
from secondear.formats.vendors.calls import platform_call, utc_text
from secondear.formats.vendors.signatures import Signed, hmac_sha256, is_recent, is_same
from secondear.formats.vendors.vendor import Api, Vendor, Webhook, WebhookCall
from secondear.records.conversation import ROLES, Stage, Turn, Wait
from secondear.records.selection import Selection

if TYPE_CHECKING:
    from secondear.formats.vendors.downloads import Platform

_STEREO_LINKS = (
    "artifact.presignedStereoUrl",
    "artifact.recording.stereoUrl",
    "artifact.stereoRecordingUrl",
    "stereoRecordingUrl",
)
_MONO_LINKS = (
    "artifact.presignedMonoUrl",
    "artifact.recording.mono.combinedUrl",
    "artifact.recordingUrl",
    "recordingUrl",
)
_LATENCIES: dict[Stage, str] = {
    "endpointing": "endpointingLatency",
    "recognition": "transcriberLatency",
    "model": "modelLatency",
    "synthesis": "voiceLatency",
}


def _read_call(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    report = record["message"] if isinstance(record.get("message"), dict) else record
    if report is not record and report.get("type") != "end-of-call-report":
        return
    call = {
        **(report.get("call") or {}),
        **{key: value for key, value in report.items() if key != "type" or "call" not in report},
    }
    started = instant_of(call.get("startedAt"))
    ended = instant_of(call.get("endedAt"))
    details = {
        "metadata": {**(at(call, "assistantOverrides.metadata") or {}), **(call.get("metadata") or {})},
        "agent": as_text(call.get("assistantVersion") or at(report, "call.assistantVersion")) or None,
        "started_at": started or instant_of(call.get("createdAt")),
        "duration_s": (ended - started).total_seconds() if started and ended else None,
        "user": at(call, "customer.externalId") or at(call, "customer.number"),
        "language": at(call, "assistant.transcriber.language"),
        "assistant_id": call.get("assistantId") or at(call, "assistant.id"),
        "call_sid": at(call, "transport.callSid") or call.get("phoneCallProviderId"),
        "call_type": call.get("type"),
        "cost_usd": call.get("cost"),
        "platform_success": at(call, "analysis.successEvaluation"),
    }
    if details["language"] == "multi":
        del details["language"]
    messages = at(call, "artifact.messages") or call.get("messages") or ()
    links = (at(call, path) for path in (*_STEREO_LINKS, *_MONO_LINKS))
    turns = list(_turns(messages))
    waits = _waits(call)
    with_waits = tied(turns, waits)
    yield platform_call(
        context,
        "vapi",
        call.get("id"),
        with_waits or turns,
        details,
        call.get("endedReason"),
        links,
        () if with_waits else waits,
    )


def _waits(call: Mapping[str, Any]) -> list[Wait]:
    """The list's entries name neither a turn nor a time."""
    path = "performanceMetrics.turnLatencies"
    entries = at(call, f"artifact.{path}") or at(call, path)
    if not isinstance(entries, list):
        return []
    return [logged_wait(entry, _LATENCIES, "turnLatency", MS) for entry in entries]


def _turns(messages: Iterable[Mapping[str, Any]]) -> Iterator[Turn]:
    requests: dict[str | None, Mapping[str, Any]] = {}
    for message in messages:
        if not (turn := _turn(message)):
            continue
        requests |= {call.id: message for call in turn.tool_calls}
        if turn.role == "tool" and (request := requests.get(turn.tool_call_id)):
            tool_s = elapsed_s(request.get("time"), message.get("time"), MS)
            if tool_s is None:
                tool_s = elapsed_s(request.get("secondsFromStart"), message.get("secondsFromStart"))
            turn = replace(turn, stages=stage_times({"tool": tool_s}))
        yield turn


def _turn(message: Mapping[str, Any]) -> Turn | None:
    start_s = message.get("secondsFromStart")
    if message.get("toolCalls"):
        return Turn(
            role="agent",
            text=as_text(message.get("message")),
            tool_calls=tuple(map(tool_call, message["toolCalls"])),
            start_s=start_s,
        )
    if "toolCallId" in message:
        failed = message.get("error")
        return replace(
            tool_result(message.get("result") or failed, message["toolCallId"], bool(failed)), start_s=start_s
        )
    if not (role := ROLES.get(message.get("role", ""))):
        return None
    # "duration" is documented as seconds and sent as milliseconds, so the two clock times are safer.
    is_timed = all(
        isinstance(value, int | float) for value in (start_s, message.get("time"), message.get("endTime"))
    )
    end_s = None
    if is_timed:
        end_s = round(message["secondsFromStart"] + (message["endTime"] - message["time"]) / 1000, 3)
    return Turn(
        role=role,
        text=as_text(message.get("message")),
        start_s=None if role == "system" else start_s,
        end_s=end_s,
    )


def _fits(record: Mapping[str, Any]) -> bool:
    is_hook = (
        isinstance(record.get("message"), dict) and "type" in record["message"] and "messages" not in record
    )
    return (
        is_hook
        or "artifact" in record
        or "orgId" in record
        or ("endedReason" in record and "assistantId" in record)
    )


def _is_signed(secret: str, request: Signed) -> bool:
    """Accepts the plain secret in either of two headers, or an HMAC made with Vapi's default settings."""
    headers = request.headers
    if is_same(headers.get("x-vapi-secret", ""), secret):
        return True
    if is_same(headers.get("authorization", ""), f"Bearer {secret}"):
        return True
    stamp = headers.get("x-timestamp", "")
    given = headers.get("x-signature", "").removeprefix("sha256=")
    return is_recent(stamp, 300) and is_same(given, hmac_sha256(secret, f"{stamp}.".encode() + request.body))


def _read_webhook(payload: Mapping[str, Any], context: Context) -> WebhookCall | None:
    call = {**(at(payload, "message.call") or {}), **payload["message"]}
    read = next(_read_call(payload, context), None)
    return WebhookCall(read=read, links=_links(call)) if read else None


def _list_calls(platform: "Platform", selection: Selection) -> Iterator[Mapping[str, Any]]:
    """Pages back in time, as the API has no cursor. Pages overlap, since calls can share an instant."""
    query = {
        "limit": platform.page_size,
        "createdAtGe": utc_text(selection.since),
        "createdAtLt": utc_text(selection.before),
    }
    seen: set[str] = set()
    while page := platform.json("/call", {key: value for key, value in query.items() if value}):
        new = [call for call in page if call["id"] not in seen]
        yield from (call for call in new if call.get("status", "ended") == "ended")
        oldest = min(call["createdAt"] for call in page)
        seen = {call["id"] for call in page if call["createdAt"] == oldest}
        if new:
            query |= {"createdAtLe": oldest, "createdAtLt": None}
        elif query.get("createdAtLt") == oldest:
            return
        else:
            query |= {"createdAtLe": None, "createdAtLt": oldest}


def _links(call: Mapping[str, Any]) -> list[str]:
    links = []
    for kind, paths in (("stereo", _STEREO_LINKS), ("mono", _MONO_LINKS)):
        values = (str(at(call, path)) for path in paths)
        if stated := [value for value in values if "://" in value]:
            # Storage is private, so the API is asked first.
            links += [f"/call/{quote(str(call['id']), '')}/{kind}-recording", *stated]
    return links


VENDOR = Vendor(
    name="vapi",
    format=Format("Vapi calls", "artifact|orgId|assistantId", _fits, _read_call),
    webhook=Webhook(
        secret_name="VAPI_WEBHOOK_SECRET",
        headers=("x-vapi-secret", "x-signature", "authorization"),
        check=_is_signed,
        read=_read_webhook,
    ),
    api=Api(
        base_url="https://api.vapi.ai",
        keys=("VAPI_API_KEY",),
        calls=_list_calls,
        links=_links,
        read=_read_call,
    ),
    storage_hosts=("*.vapi.ai",),
)

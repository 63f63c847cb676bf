"""Vapi: a call from its API, or an end-of-call report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import instant_of
from secondear.formats.vendors.calls import platform_call
from secondear.records.conversation import ROLES, Turn

STEREO_LINKS = (
    "artifact.presignedStereoUrl",
    "artifact.recording.stereoUrl",
    "artifact.stereoRecordingUrl",
    "stereoRecordingUrl",
)
MONO_LINKS = (
    "artifact.presignedMonoUrl",
    "artifact.recording.mono.combinedUrl",
    "artifact.recordingUrl",
    "recordingUrl",
)


def read_call(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    report = record["message"] if isinstance(record.get("message"), dict) else record
    if report is not record and report.get("type") != "end-of-call-report":
        return
    call = {
        **(report.get("call") or {}),
        **{key: value for key, value in report.items() if key != "type" or "call" not in report},
    }
    started, ended = (instant_of(call.get(key)) for key in ("startedAt", "endedAt"))
    details = {
        "metadata": {**(at(call, "assistantOverrides.metadata") or {}), **(call.get("metadata") or {})},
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
    links = (at(call, path) for path in (*STEREO_LINKS, *MONO_LINKS))
    yield platform_call(
        context,
        "vapi",
        call.get("id"),
        filter(None, map(_turn, messages)),
        details,
        call.get("endedReason"),
        links,
    )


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
    end_s = (
        round(message["secondsFromStart"] + (message["endTime"] - message["time"]) / 1000, 3)
        if is_timed
        else None
    )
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


FORMAT = Format("Vapi calls", "artifact|orgId|assistantId", _fits, read_call)

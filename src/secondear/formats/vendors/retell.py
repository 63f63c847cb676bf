"""Retell: a call from its API, or a webhook's."""

from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.vendors.calls import platform_call
from secondear.records.conversation import ROLES, Turn, Word

LINKS = (
    "recording_multi_channel_url",
    "scrubbed_recording_multi_channel_url",
    "recording_url",
    "scrubbed_recording_url",
)


def read_call(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    call = record.get("call") or record
    if record.get("event") not in (None, "call_ended", "call_analyzed"):
        return
    cents = at(call, "call_cost.combined_cost")
    details = {
        "metadata": call.get("metadata"),
        "agent": as_text(call.get("agent_version")),
        "agent_id": call.get("agent_id"),
        "started_at": from_epoch((call.get("start_timestamp") or 0) / 1000),
        "duration_ms": call.get("duration_ms"),
        "user": call.get("to_number" if call.get("direction") == "outbound" else "from_number"),
        "call_sid": at(call, "telephony_identifier.twilio_call_sid"),
        "direction": call.get("direction"),
        "cost_usd": None if cents is None else cents / 100,
        "platform_success": at(call, "call_analysis.call_successful"),
        "platform_sentiment": at(call, "call_analysis.user_sentiment"),
    }
    lists = ("transcript_with_tool_calls", "transcript_object", "scrubbed_transcript_with_tool_calls")
    entries: list[Any] = next(filter(None, map(call.get, lists)), [])
    ending = "voicemail" if at(call, "call_analysis.in_voicemail") else call.get("disconnection_reason")
    yield platform_call(
        context,
        "retell",
        call["call_id"],
        filter(None, map(_turn, entries)),
        details,
        ending,
        map(call.get, LINKS),
    )


def _turn(entry: Mapping[str, Any]) -> Turn | None:
    if entry.get("role") == "tool_call_invocation":
        return Turn(role="agent", text="", tool_calls=(tool_call(entry),))
    if entry.get("role") == "tool_call_result":
        return tool_result(entry.get("content"), entry.get("tool_call_id"), entry.get("successful") is False)
    if entry.get("role") not in ("agent", "user", "transfer_target"):
        return None
    timed = [
        word
        for word in entry.get("words") or ()
        if word.get("start") is not None and word.get("end") is not None
    ]
    words = tuple(
        Word(text=as_text(word.get("word")), start_s=float(word["start"]), end_s=float(word["end"]))
        for word in timed
    )
    start_s, end_s = (words[0].start_s, words[-1].end_s) if words else (None, None)
    return Turn(
        role=ROLES.get(entry["role"]),
        text=as_text(entry.get("content")),
        start_s=start_s,
        end_s=end_s,
        words=words,
    )


def _fits(record: Mapping[str, Any]) -> bool:
    call = record["call"] if isinstance(record.get("call"), dict) else record
    own = ("call_status", "transcript_object", "transcript_with_tool_calls", "disconnection_reason")
    return "call_id" in call and not call.keys().isdisjoint(own)


FORMAT = Format(
    "Retell calls",
    "call_status|transcript_object|transcript_with_tool_calls|disconnection_reason",
    _fits,
    read_call,
)

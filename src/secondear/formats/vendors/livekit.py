"""LiveKit's session reports."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import content_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.vendor import Vendor
from secondear.records.conversation import ROLES, Turn


def _read_report(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    items = record["chat_history"]["items"]
    times = []
    for item in items:
        times += [at(item, "metrics.started_speaking_at"), item.get("created_at")]
    zero = record.get("audio_recording_started_at") or min(filter(None, times), default=None)
    closing: dict[str, str] = next(
        (event for event in record.get("events") or () if event.get("type") == "close"), {}
    )
    details = {"started_at": from_epoch(zero or record.get("timestamp")), "room": record.get("room")}
    turns = filter(None, (_turn(item, zero or 0) for item in items))
    # Here the "user" is the program, not the caller.
    ending = {"user_initiated": "agent ended"}.get(closing.get("reason", ""), closing.get("reason"))
    read = platform_call(
        context,
        "livekit",
        record.get("job_id") or record.get("room_id"),
        turns,
        details,
        ending,
        [record.get("audio_recording_path")],
    )
    yield replace(read, channels={"caller": 0, "agent": 1})


def _turn(item: Mapping[str, Any], zero: float) -> Turn | None:
    if item.get("type") == "function_call":
        return Turn(role="agent", text="", tool_calls=(tool_call(item),))
    if item.get("type") == "function_call_output":
        return tool_result(item.get("output"), item.get("call_id"), bool(item.get("is_error")))
    if item.get("type") != "message":
        return None
    start_s = _seconds_after(zero, at(item, "metrics.started_speaking_at"))
    end_s = _seconds_after(zero, at(item, "metrics.stopped_speaking_at"))
    return Turn(
        role=ROLES.get(item["role"]), text=content_text(item.get("content")), start_s=start_s, end_s=end_s
    )


def _seconds_after(zero: float, time: float | None) -> float | None:
    if not time:
        return time
    return max(0, round(time - zero, 3))


def _fits(record: Mapping[str, Any]) -> bool:
    return at(record, "chat_history.items") is not None


VENDOR = Vendor(
    name="livekit", format=Format("LiveKit session reports", "chat_history|room_id", _fits, _read_report)
)

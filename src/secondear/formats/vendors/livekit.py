"""LiveKit's session reports, and a session's history on its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import content_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.stage_times import elapsed_s, logged_wait, stage_times
from secondear.formats.transcripts.naming import call_path_of_file
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.vendor import Vendor
from secondear.records.conversation import ROLES, Stage, Turn, Wait

_ITEM_TYPES = ("message", "function_call", "function_call_output", "agent_handoff", "agent_config_update")
_ITEMS_TRIED = 10
_LATENCIES: dict[Stage, str] = {
    "endpointing": "end_of_turn_delay",
    "recognition": "transcription_delay",
    "model": "llm_node_ttft",
    "synthesis": "tts_node_ttfb",
}


def message_wait(metrics: Any) -> Wait:
    """Reads the latency figures in a message's `metrics`."""
    return logged_wait(metrics, _LATENCIES, "e2e_latency")


def is_history(record: Mapping[str, Any]) -> bool:
    """Whether it is what `session.history.to_dict()` gives."""
    items = record.get("items")
    if not isinstance(items, list):
        return False
    opening = items[:_ITEMS_TRIED]
    has_message = any(at(item, "role") and isinstance(at(item, "content"), list) for item in opening)
    return has_message and all(at(item, "type") in _ITEM_TYPES for item in opening)


def read_history(record: Mapping[str, Any], context: Context) -> Read:
    """A history has no id, and does not say when its recording began or who is on which channel."""
    zero = _earliest(record["items"])
    turns = _turns(record["items"], zero or 0)
    if context.default_id == f"{context.path.stem}-1":
        context = replace(context, default_id=call_path_of_file(context.path).name)
    read = platform_call(context, "livekit", None, turns, {"started_at": from_epoch(zero)}, None)
    return replace(read, is_transcript=True, is_named_by_file=True)


def _earliest(items: list[Any]) -> float | None:
    times = []
    for item in items:
        times += [at(item, "metrics.started_speaking_at"), item.get("created_at")]
    return min(filter(None, times), default=None)


def _read_report(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    if is_history(record):
        yield read_history(record, context)
        return
    items = record["chat_history"]["items"]
    zero = record.get("audio_recording_started_at") or _earliest(items)
    closing: dict[str, str] = next(
        (event for event in record.get("events") or () if event.get("type") == "close"), {}
    )
    details = {"started_at": from_epoch(zero or record.get("timestamp")), "room": record.get("room")}
    turns = _turns(items, zero or 0)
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


def _turns(items: list[Any], zero: float) -> Iterator[Turn]:
    called_at: dict[str | None, Any] = {}
    for item in items:
        if not (turn := _turn(item, zero)):
            continue
        called_at |= {call.id: item.get("created_at") for call in turn.tool_calls}
        if turn.role == "tool":
            tool_s = elapsed_s(called_at.get(turn.tool_call_id), item.get("created_at"))
            yield replace(turn, stages=stage_times({"tool": tool_s}))
        else:
            wait = message_wait(item.get("metrics"))
            yield replace(turn, stages=wait.stages, wait_s=wait.total_s)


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
    return at(record, "chat_history.items") is not None or is_history(record)


VENDOR = Vendor(
    name="livekit",
    format=Format("LiveKit session reports and histories", "chat_history|room_id|items", _fits, _read_report),
)

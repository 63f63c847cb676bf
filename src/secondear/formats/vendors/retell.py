"""Retell: a call from its API, or from a webhook."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.stage_times import MS, elapsed_s, seconds, stage_times, tied
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.signatures import Signed, header_parts, hmac_sha256, is_recent, is_same
from secondear.formats.vendors.vendor import Api, Vendor, Webhook, WebhookCall
from secondear.records.conversation import ROLES, Stage, Turn, Wait, Word
from secondear.records.selection import Selection

if TYPE_CHECKING:
    from secondear.formats.vendors.downloads import Platform

_LINKS = (
    "recording_multi_channel_url",
    "scrubbed_recording_multi_channel_url",
    "recording_url",
    "scrubbed_recording_url",
)
_LATENCIES: dict[str, Stage] = {"asr": "recognition", "llm": "model", "s2s": "model", "tts": "synthesis"}


def _read_call(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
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
    turns, untied = _with_latency(list(_turns(entries, call.get("tool_calls") or ())), call.get("latency"))
    yield platform_call(
        context,
        "retell",
        call["call_id"],
        turns,
        details,
        ending,
        map(call.get, _LINKS),
        untied,
    )


def _with_latency(turns: list[Turn], latency: Any) -> tuple[list[Turn], list[Wait]]:
    """Returns the turns, and the figures that fit none. Each stage has a list of its own length."""
    totals = [Wait(total_s=total_s) for total_s in _listed_s(latency, "e2e")]
    with_totals = tied(turns, totals)
    # If Retell counts other replies than its transcript has, a list of the right length is so by chance.
    can_tie = with_totals is not None or not totals
    turns = with_totals or turns
    untied = []
    for key, stage in _LATENCIES.items():
        waits = [Wait(stages=stage_times({stage: duration_s})) for duration_s in _listed_s(latency, key)]
        if can_tie and (with_waits := tied(turns, waits)):
            turns = with_waits
        else:
            untied += waits
    return turns, untied


def _listed_s(latency: Any, key: str) -> list[float | None]:
    values = at(latency, f"{key}.values")
    return [seconds(value, MS) for value in values] if isinstance(values, list) else []


def _turns(entries: Sequence[Any], tool_calls: Sequence[Any]) -> Iterator[Turn]:
    timings = {timing.get("tool_call_id"): timing for timing in tool_calls}
    for entry in entries:
        if entry.get("role") == "tool_call_invocation":
            id = entry.get("tool_call_id")
            timings[id] = {**timings.get(id, {}), "invoked_s": entry.get("time_sec")}
    for is_keypad, group in groupby(entries, lambda entry: entry.get("role") == "dtmf"):
        if is_keypad:  # keys in a row are one turn, so that a card's number can be masked
            digits = "".join(as_text(entry.get("digit")) for entry in group)
            yield Turn(role="caller", text=f"[keypad] {digits}")
        else:
            turns = (_turn(entry, timings.get(entry.get("tool_call_id"), {})) for entry in group)
            yield from filter(None, turns)


def _turn(entry: Mapping[str, Any], timing: Mapping[str, Any]) -> Turn | None:
    """A tool's time is on its entry, or else in `timing`, which is from the call's list of tool calls."""
    time_s = entry.get("time_sec")
    if entry.get("role") == "tool_call_invocation":
        start_s = timing.get("start_time_sec") if time_s is None else time_s
        return Turn(role="agent", text="", tool_calls=(tool_call(entry),), start_s=start_s)
    if entry.get("role") == "tool_call_result":
        return _result_turn(entry, timing)
    if entry.get("role") == "sms":
        attached = (f"[{item.get('summary') or 'attachment'}]" for item in entry.get("multimedia") or ())
        text = " ".join(filter(None, ("[SMS]", as_text(entry.get("content")), *attached)))
        return Turn(role="caller", text=text, start_s=time_s)
    if entry.get("role") == "injected":
        return Turn(role="system", text=as_text(entry.get("content")), start_s=time_s)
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
    return Turn(
        role=ROLES.get(entry["role"]),
        text=as_text(entry.get("content")),
        start_s=words[0].start_s if words else None,
        end_s=words[-1].end_s if words else None,
        words=words,
    )


def _result_turn(entry: Mapping[str, Any], timing: Mapping[str, Any]) -> Turn:
    time_s = entry.get("time_sec")
    called_s = timing.get("start_time_sec")
    tool_s = seconds(timing.get("latency_ms"), MS)
    if tool_s is None:
        invoked_s = timing.get("invoked_s")
        tool_s = elapsed_s(called_s if invoked_s is None else invoked_s, time_s)
    if time_s is None and called_s is not None and timing.get("latency_ms") is not None:
        time_s = round(called_s + timing["latency_ms"] / 1000, 3)
    failed = entry.get("successful", timing.get("success")) is False
    result = tool_result(entry.get("content"), entry.get("tool_call_id"), failed)
    return replace(result, start_s=time_s, stages=stage_times({"tool": tool_s}))


def _fits(record: Mapping[str, Any]) -> bool:
    call = record["call"] if isinstance(record.get("call"), dict) else record
    telling_keys = ("call_status", "transcript_object", "transcript_with_tool_calls", "disconnection_reason")
    return "call_id" in call and not call.keys().isdisjoint(telling_keys)


def _is_signed(secret: str, request: Signed) -> bool:
    parts = header_parts(request.headers.get("x-retell-signature", ""))
    stamp = parts.get("v", "")
    if not is_recent(stamp, 300):
        return False
    return is_same(parts.get("d", ""), hmac_sha256(secret, request.body + stamp.encode()))


def _read_webhook(payload: Mapping[str, Any], context: Context) -> WebhookCall | None:
    read = next(_read_call(payload, context), None)
    return WebhookCall(read=read, links=_links(payload.get("call") or {})) if read else None


def _list_calls(platform: "Platform", selection: Selection) -> Iterator[Mapping[str, Any]]:
    body: dict[str, Any] = {"limit": platform.page_size}
    if selection.since or selection.before:
        ends = [
            selection.since.timestamp() if selection.since else 0,
            (selection.before or datetime.now(UTC)).timestamp(),
        ]
        body["filter_criteria"] = {
            "start_timestamp": {"type": "range", "op": "bt", "value": [round(end * 1000) for end in ends]}
        }
    while True:
        page = platform.json("/v3/list-calls", body=body)
        for call in page["items"]:
            if call.get("call_status") in ("registered", "ongoing"):
                continue
            is_whole = "transcript_object" in call or "transcript_with_tool_calls" in call
            yield call if is_whole else platform.json(f"/v2/get-call/{quote(str(call['call_id']), '')}")
        if not page.get("has_more") or page.get("pagination_key") in (None, body.get("pagination_key")):
            return
        body["pagination_key"] = page["pagination_key"]


def _links(call: Mapping[str, Any]) -> list[str]:
    values = (str(call.get(key)) for key in _LINKS)
    return [value for value in values if "://" in value]


VENDOR = Vendor(
    name="retell",
    format=Format(
        "Retell calls",
        "call_status|transcript_object|transcript_with_tool_calls|disconnection_reason",
        _fits,
        _read_call,
    ),
    webhook=Webhook(
        secret_name="RETELL_API_KEY", headers=("x-retell-signature",), check=_is_signed, read=_read_webhook
    ),
    api=Api(
        base_url="https://api.retellai.com",
        keys=("RETELL_API_KEY",),
        calls=_list_calls,
        links=_links,
        read=_read_call,
    ),
    storage_hosts=("*.retellai.com",),
)

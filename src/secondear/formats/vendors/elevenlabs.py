"""ElevenLabs: a conversation from its API, or from a post-call webhook."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import from_epoch
from secondear.formats.stage_times import MS, seconds, stage_times
from secondear.formats.traces.otlp import attributes_of, is_error
from secondear.formats.traces.parts import first_of
from secondear.formats.vendors.calls import platform_call
from secondear.formats.vendors.signatures import Signed, header_parts, hmac_sha256, is_recent, is_same
from secondear.formats.vendors.vendor import Vendor, Webhook, WebhookCall
from secondear.records.conversation import ROLES, Stage, StageTime, Turn

_TRANSCRIPTS = (
    "post_call_transcription",
    "post_call_transcription_otel",
    "post_call_unredacted_transcription",
    "post_call_unredacted_transcription_otel",
)
_AUDIO = ("post_call_audio", "post_call_unredacted_audio")
_SPEAKERS = {"elevenlabs.recv.user_transcript": "user", "elevenlabs.recv.agent_response": "agent"}
_TOOL = "elevenlabs.tool."
_METRIC = "elevenlabs.metric."
_LATENCIES: dict[Stage, tuple[str, ...]] = {
    "endpointing": ("convai_turn_silence_before_initiation",),
    "recognition": ("convai_asr_trailing_service_latency", "convai_turn_asr_latency"),
    "model": ("convai_llm_service_ttfb",),
    "synthesis": ("convai_tts_service_ttfb",),
}


def _read_conversation(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    if record.get("type") not in (None, *_TRANSCRIPTS):
        return
    data = record.get("data") or record
    if data.get("otlp_traces") and not data.get("transcript"):
        data = _from_spans(data["otlp_traces"]) | {key: value for key, value in data.items() if value}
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
    turns = _without_repeated_times(turn for entry in data["transcript"] for turn in _turns(entry))
    yield platform_call(
        context,
        "elevenlabs",
        data["conversation_id"],
        turns,
        details,
        at(data, "metadata.termination_reason"),
    )


def _from_spans(request: Mapping[str, Any]) -> dict[str, Any]:
    """Rewrites a conversation that came as OpenTelemetry spans in the usual form."""
    spans = [
        {**attributes_of(span), **span, "start_s": int(span.get("startTimeUnixNano") or 0) / 1e9}
        for resource in request["resourceSpans"]
        for scope in resource.get("scopeSpans") or ()
        for span in scope.get("spans") or ()
    ]
    root: dict[str, Any] = next((span for span in spans if span.get("name") == "elevenlabs.conversation"), {})
    zero_s = root.get("start_s") or min((span["start_s"] for span in spans), default=0)
    turns = [span for span in spans if span.get("name") in _SPEAKERS]
    # Times are in whole seconds, so only the index can order the turns within one.
    turns.sort(key=lambda span: (span["start_s"], int(span.get("elevenlabs.turn.index") or 0)))
    places = {span.get("spanId"): place for place, span in enumerate(turns)}
    entries = []
    for place, span in enumerate(turns):
        role = _SPEAKERS[span["name"]]
        entry = {"role": role, "message": span.get(f"elevenlabs.{role}.text")}
        entry["conversation_turn_metrics"] = {"metrics": _span_metrics(span)}
        entries.append((span["start_s"], place, entry))
    for span in spans:
        if str(span.get("name")).startswith(_TOOL):
            place = places.get(span.get("parentSpanId"), len(turns))
            start_s = turns[place]["start_s"] if place < len(turns) else span["start_s"]
            entries.append((start_s, place, _tool_entry(span)))
    entries.sort(key=lambda entry: entry[:2])
    length_s = int(root.get("endTimeUnixNano") or 0) / 1e9 - zero_s
    return {
        "version_id": root.get("elevenlabs.version_id"),
        "user_id": root.get("elevenlabs.user_id"),
        "transcript": [
            {**entry, "time_in_call_secs": round(start_s - zero_s, 3)} for start_s, _, entry in entries
        ],
        "metadata": {
            "start_time_unix_secs": zero_s,
            "call_duration_secs": round(length_s, 3) if length_s > 0 else None,
            "termination_reason": root.get("elevenlabs.termination_reason"),
        },
        "analysis": {"call_successful": root.get("elevenlabs.analysis.call_successful")},
    }


def _span_metrics(span: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.removeprefix(_METRIC).removesuffix("_ms"): {"elapsed_time": seconds(value, MS)}
        for key, value in span.items()
        if key.startswith(_METRIC) and key.endswith("_ms")
    }


def _tool_entry(span: Mapping[str, Any]) -> dict[str, Any]:
    tool = {
        "request_id": span.get("spanId"),
        "tool_name": span["name"].removeprefix(_TOOL),
        "params_as_json": first_of(span, f"{_TOOL}params", f"{_TOOL}arguments"),
        "result_value": first_of(span, f"{_TOOL}result") or at(span, "status.message"),
        "is_error": is_error(span),
        "tool_latency_secs": seconds(span.get(f"{_TOOL}latency_ms"), MS),
    }
    has_result = tool["result_value"] or tool["is_error"]
    return {"role": "agent", "tool_calls": [tool], "tool_results": [tool] if has_result else []}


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
            stages=stage_times({stage: _metric_s(entry, *names) for stage, names in _LATENCIES.items()}),
            wait_s=_metric_s(entry, "convai_ttf_audio_since_silence"),
        )
    for result in entry.get("tool_results") or ():
        turn = tool_result(result.get("result_value"), result.get("request_id"), bool(result.get("is_error")))
        tool_s = seconds(result.get("tool_latency_secs"))
        yield replace(turn, stages=stage_times({"tool": tool_s}, as_text(result.get("tool_name"))))


def _metric_s(entry: Mapping[str, Any], *names: str) -> float | None:
    metrics = at(entry, "conversation_turn_metrics.metrics") or entry.get("conversation_turn_metrics")
    stated = (seconds(at(metrics, f"{name}.elapsed_time")) for name in names)
    return next((duration_s for duration_s in stated if duration_s is not None), None)


def _without_repeated_times(turns: Iterable[Turn]) -> Iterator[Turn]:
    """A model call that gives both words and a tool call can have its time on each of the two entries."""
    previous: tuple[StageTime, ...] = ()
    for turn in turns:
        is_bare_call = turn.tool_calls and not turn.text
        stages = tuple(time for time in turn.stages if not (is_bare_call and time in previous))
        previous = turn.stages if turn.role == "agent" else ()
        yield replace(turn, stages=stages)


def _fits(record: Mapping[str, Any]) -> bool:
    if "event_timestamp" in record:
        return at(record, "data.conversation_id") is not None
    has_turns = "transcript" in record or "otlp_traces" in record
    return has_turns and {"conversation_id", "agent_id"} <= record.keys()


def _is_signed(secret: str, request: Signed) -> bool:
    parts = header_parts(request.headers.get("elevenlabs-signature", ""))
    stamp = parts.get("t", "")
    if not is_recent(stamp, 1800):
        return False
    return is_same(parts.get("v0", ""), hmac_sha256(secret, f"{stamp}.".encode() + request.body))


def _read_webhook(payload: Mapping[str, Any], context: Context) -> WebhookCall | None:
    """A call's transcript and its audio come in separate webhooks."""
    if payload.get("type") in _AUDIO:
        data = payload["data"]
        call = platform_call(context, "elevenlabs", data["conversation_id"], (), {}, None)
        return WebhookCall(read=call, audio=base64.b64decode(data["full_audio"]))
    read = next(_read_conversation(payload, context), None)
    return WebhookCall(read=read) if read else None


VENDOR = Vendor(
    name="elevenlabs",
    format=Format(
        "ElevenLabs conversations",
        "time_in_call_secs|start_time_unix_secs|otlp_traces",
        _fits,
        _read_conversation,
    ),
    webhook=Webhook(
        secret_name="ELEVENLABS_WEBHOOK_SECRET",
        headers=("elevenlabs-signature",),
        check=_is_signed,
        read=_read_webhook,
        largest_body=64 << 20,  # the audio is in the body
    ),
)

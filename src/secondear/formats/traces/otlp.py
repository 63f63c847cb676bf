"""OTLP, as JSON or protobuf."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.conversations.messages import as_text, decoded
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.json_text import LARGEST_BYTES, storable
from secondear.formats.record_times import from_epoch
from secondear.formats.stage_times import elapsed_s
from secondear.formats.traces.conventions import INPUT, OUTPUT, with_content
from secondear.formats.traces.parts import first_of
from secondear.formats.traces.steps import Step
from secondear.formats.traces.timing import with_timing
from secondear.records.errors import InputError

_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "conversation.id",
    "langfuse.session.id",
    "thread_id",
    "langsmith.metadata.session_id",
    "langsmith.metadata.thread_id",
    "langsmith.metadata.conversation_id",
    "ai.telemetry.metadata.sessionId",
    "gcp.vertex.agent.session_id",
)
_DETAILS = {
    "user": (
        "user.id",
        "enduser.id",
        "langfuse.user.id",
        "langsmith.metadata.user_id",
        "ai.telemetry.metadata.userId",
    ),
    "agent": ("gen_ai.agent.version", "langfuse.version", "langfuse.release", "service.version"),
    "service": ("service.name",),
    "environment": ("deployment.environment.name", "deployment.environment", "langfuse.environment"),
    "model": ("gen_ai.request.model", "llm.model_name", "langfuse.observation.model.name"),
    "metadata": ("metadata", "langfuse.trace.metadata"),
}
_OLD_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_ERROR_STATUSES = (2, "STATUS_CODE_ERROR")
_MOST_SHARED = 500  # each span gets a copy; the SDKs allow a span 128 of its own


def read_resource(record: Mapping[str, Any], context: Context) -> Iterator[Step]:
    if "resource" not in record and not {"scopeSpans", "scopeLogs"} & record.keys():  # one span's attributes
        yield _step({"traceId": context.default_id}, dict(record), context)
    if len(at(record, "resource.attributes") or ()) > _MOST_SHARED:
        raise InputError(f"{context.place}: a resource has over {_MOST_SHARED} attributes; export fewer")
    shared = attributes_of(record.get("resource") or {})
    for scope in record.get("scopeSpans") or ():
        yield from (_step(span, shared | attributes_of(span), context) for span in scope.get("spans") or ())
    logged: dict[tuple[str, str], list[Any]] = {}
    for scope in record.get("scopeLogs") or ():
        for entry in scope.get("logRecords") or ():
            if entry.get("traceId"):
                logged.setdefault((entry["traceId"], entry.get("spanId", "")), []).append(entry)
    for (trace, span_id), events in logged.items():
        started = events[0].get("timeUnixNano") or events[0].get("observedTimeUnixNano")
        span = {
            "traceId": trace,
            "spanId": f"logs of {span_id}",
            "events": events,
            "startTimeUnixNano": started,
        }
        yield _step(span, dict(shared), context)


def _step(span: Mapping[str, Any], values: dict[str, Any], context: Context) -> Step:
    for event in span.get("events") or ():
        attributes = attributes_of(event)
        body = decoded(_value(event.get("body") or {}))
        name = event.get("name") or event.get("eventName") or attributes.get("event.name")
        message = body if body and isinstance(body, dict) else attributes
        if name in _OLD_EVENTS:
            values.setdefault(INPUT, []).append({"role": _OLD_EVENTS[name], **message})
        elif name == "gen_ai.choice":
            values.setdefault(OUTPUT, []).append(decoded(message.get("message")) or message)
        else:
            values |= {key: value for key, value in attributes.items() if key.startswith("gen_ai.")}

    conversation = first_of(values, *_CONVERSATION)
    details = {name: first_of(values, *keys) for name, keys in _DETAILS.items()}
    step = Step(
        source=context.source,
        trace=str(span["traceId"]).lower(),
        id=str(span.get("spanId", "")).lower(),
        at=from_epoch(int(span.get("startTimeUnixNano") or 0) / 1e9),
        conversation=None if conversation is None else str(conversation),
        details={name: decoded(value) for name, value in details.items() if value is not None},
        payload=values,
    )
    failure = None
    if is_error(span) or values.get("langfuse.observation.level") == "ERROR":
        failure = as_text(at(span, "status.message") or values.get("langfuse.observation.status_message"))
    length_s = elapsed_s(span.get("startTimeUnixNano"), span.get("endTimeUnixNano"), 10**9)
    return with_timing(with_content(step, values, as_text(span.get("name")), failure), values, length_s)


def is_error(span: Mapping[str, Any]) -> bool:
    return at(span, "status.code") in _ERROR_STATUSES


def attributes_of(holder: Mapping[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in holder.get(key) or ()}


def _value(value: Mapping[str, Any]) -> Any:
    if "arrayValue" in value:
        return [_value(item) for item in value["arrayValue"].get("values") or ()]
    if "kvlistValue" in value:
        return attributes_of(value["kvlistValue"], "values")
    if "bytesValue" in value:  # LangSmith's exporter sends its JSON so
        return storable(base64.b64decode(value["bytesValue"]).decode(errors="replace"))
    return int(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)


def otlp_keys(signal: str) -> tuple[str, str]:
    """Returns how a signal's JSON keys end, as in "resourceSpans", and the key of its innermost list."""
    return ("Logs", "logRecords") if signal == "logs" else ("Spans", "spans")


def from_protobuf(data: bytes, place: str, signal: str = "traces") -> Any:
    """Converts a request to the form of OTLP's JSON, in which ids are hex."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    if len(data) > LARGEST_BYTES:
        raise InputError(f"{place}: over the limit of {LARGEST_BYTES >> 20} MB; export in smaller batches")
    kind = LogsData if signal == "logs" else TracesData
    name, inner = otlp_keys(signal)
    try:
        resources = MessageToDict(kind.FromString(data)).get(f"resource{name}", [])
    except (DecodeError, ValueError):
        raise InputError(f"{place}: not OTLP {signal} in protobuf, or cut short; export it again") from None
    for resource in resources:
        for scope in resource.get(f"scope{name}", ()):
            for item in scope.get(inner, ()):
                item |= {key: base64.b64decode(item.get(key, "")).hex() for key in ("traceId", "spanId")}
    return storable({f"resource{name}": resources})


def _fits(record: Mapping[str, Any]) -> bool:
    return not record.keys().isdisjoint(
        ("scopeSpans", "scopeLogs", "gen_ai.operation.name", "openinference.span.kind")
    )


FORMAT = Format(
    "OTLP traces",
    r"resourceSpans|resourceLogs|gen_ai\.operation\.name|openinference\.span\.kind",
    _fits,
    read_resource,
)

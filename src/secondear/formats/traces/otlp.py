"""OTLP, as JSON or protobuf, in the OpenTelemetry GenAI and OpenInference conventions."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from secondear.formats.conversations.messages import content_text, decoded, tool_call, tool_result, turns_in
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.json_text import LARGEST_BYTES, storable
from secondear.formats.record_times import from_epoch
from secondear.formats.traces.steps import Step
from secondear.records.conversation import Role, Turn
from secondear.records.errors import InputError

_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "conversation.id",
    "langfuse.session.id",
    "thread_id",
)
_DETAILS = {
    "user": ("user.id", "enduser.id", "langfuse.user.id"),
    "agent": ("gen_ai.agent.version", "service.version"),
    "service": ("service.name",),
    "environment": ("deployment.environment.name", "deployment.environment"),
    "model": ("gen_ai.request.model", "llm.model_name"),
    "metadata": ("metadata",),
}
_SHOWN = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "input.value", "input")
_SAID = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "output.value", "output")
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_WITHOUT_MESSAGES = ("RETRIEVER", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR")
_OLD_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_ERROR_STATUSES = (2, "STATUS_CODE_ERROR")
_MOST_SHARED = 500  # each span gets a copy; the SDKs allow a span 128 of its own


def read_resource(record: Mapping[str, Any], context: Context) -> Iterator[Step]:
    if "resource" not in record and not {"scopeSpans", "scopeLogs"} & record.keys():  # one span's attributes
        yield _step({"traceId": context.default_id}, dict(record), context)
    if len(at(record, "resource.attributes") or ()) > _MOST_SHARED:
        raise InputError(f"{context.place}: a resource has over {_MOST_SHARED} attributes; export fewer")
    shared = _attributes(record.get("resource") or {})
    for scope in record.get("scopeSpans") or ():
        yield from (_step(span, shared | _attributes(span), context) for span in scope.get("spans") or ())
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
        attributes = _attributes(event)
        body = decoded(_value(event.get("body") or {}))
        name = event.get("name") or event.get("eventName") or attributes.get("event.name")
        message = body if body and isinstance(body, dict) else attributes
        if name in _OLD_EVENTS:
            values.setdefault("shown in events", []).append({"role": _OLD_EVENTS[name], **message})
        elif name == "gen_ai.choice":
            values.setdefault("said in events", []).append(decoded(message.get("message")) or message)
        else:
            values |= {key: value for key, value in attributes.items() if key.startswith("gen_ai.")}

    def first(*names: str) -> Any:
        return next((values[name] for name in names if values.get(name) not in (None, "")), None)

    kind = _kind(values)
    nanoseconds = int(span.get("startTimeUnixNano") or 0)
    conversation = first(*_CONVERSATION)
    call = None
    if kind == "tool":
        call = tool_call(
            {
                "name": first("gen_ai.tool.name", "tool.name") or span.get("name"),
                "id": first("gen_ai.tool.call.id", "tool_call.id", "tool.id"),
                "arguments": first("gen_ai.tool.call.arguments", "input.value", "input"),
            }
        )
        failed = at(span, "status.code") in _ERROR_STATUSES or "error.type" in values
        result = first("gen_ai.tool.call.result", "output.value", "output") or at(span, "status.message")
        shown = []
        said = [tool_result(result, None, failed)]
    else:
        instructions = decoded(first("gen_ai.system_instructions"))
        shown = [Turn(role="system", text=content_text(instructions))] if instructions else []
        shown += _messages(values, ("shown in events", *_SHOWN), "caller")
        said = _messages(values, ("said in events", *_SAID), "agent")
    return Step(
        source=context.source,
        trace=str(span["traceId"]).lower(),
        id=str(span.get("spanId", "")).lower(),
        kind=kind,
        at=from_epoch(nanoseconds / 1e9),
        conversation=None if conversation is None else str(conversation),
        shown=shown,
        said=said,
        call=call,
        details={
            name: decoded(value) for name, keys in _DETAILS.items() if (value := first(*keys)) is not None
        },
        payload=values,
    )


def _kind(values: Mapping[str, Any]) -> Literal["model", "tool", "other"]:
    operation = values.get("gen_ai.operation.name")
    inference = values.get("openinference.span.kind")
    if operation == "execute_tool" or inference == "TOOL":
        return "tool"
    has_messages = any(
        key.startswith(("gen_ai.input", "gen_ai.output", "gen_ai.prompt", "shown in", "said in"))
        for key in values
    )
    if operation in _MODEL_OPERATIONS or inference == "LLM" or (has_messages and not operation):
        return "model"
    return "other"


def _messages(values: Mapping[str, Any], names: Sequence[str], role: Role) -> list[Turn]:
    if values.get("openinference.span.kind") in _WITHOUT_MESSAGES:
        return []
    for name in names:
        if turns := list(turns_in(values.get(name) or _unflattened(values, name), role)):
            return turns
    return []


def _unflattened(values: Mapping[str, Any], prefix: str) -> Any:
    """Rebuilds nested messages from flat keys such as llm.input_messages.0.message.role."""
    tree: dict[str, Any] = {}
    start = f"{prefix}."
    for key in values:
        if not (key.startswith(start) and key[len(start) :][:1].isdecimal()):
            continue
        parts = key[len(start) :].split(".")
        *path, last = (part for part in parts if part not in ("message", "message_content", "tool_call"))
        node = tree
        for part in path:
            node = node.setdefault(part, {})
        node[last] = values[key]
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {"parts" if key == "contents" else key: _with_lists(value) for key, value in node.items()}


def _attributes(holder: Mapping[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in holder.get(key) or ()}


def _value(value: Mapping[str, Any]) -> Any:
    if "arrayValue" in value:
        return [_value(item) for item in value["arrayValue"].get("values") or ()]
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values")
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

"""Langfuse: a downloaded trace, one from its API, or its observations one by one."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from secondear.formats.conversations.messages import decoded, tool_call, tool_result, turns_in
from secondear.formats.conversations.reading import Context, Format
from secondear.formats.record_times import instant_of
from secondear.formats.traces.steps import Step

_DETAILS = {
    "userId": "user",
    "release": "agent",
    "version": "agent",
    "environment": "environment",
    "tags": "tags",
    "model": "model",
}
_OWN_METADATA = ("attributes", "resourceAttributes", "scope")
_KINDS: dict[str, Literal["model", "tool", "other"]] = {"GENERATION": "model", "TOOL": "tool"}


def read_trace(record: Mapping[str, Any], context: Context) -> Iterator[Step]:
    if "traceId" in record:
        yield _step(record, record["traceId"], context)
        return
    trace = record.get("trace") or record
    yield _step(trace, trace["id"], context)
    observations = record.get("observations") or trace.get("observations") or ()
    for observation in observations:
        if isinstance(observation, dict):
            yield _step(observation, trace["id"], context)


def _step(span: Mapping[str, Any], trace: str, context: Context) -> Step:
    kind = _KINDS.get(str(span.get("type")), "other")
    metadata = decoded(span.get("metadata"))
    details = {name: span[key] for key, name in _DETAILS.items() if span.get(key)}
    if isinstance(metadata, dict) and "traceId" not in span:
        details["metadata"] = {key: value for key, value in metadata.items() if key not in _OWN_METADATA}
    if kind == "tool":
        shown = []
        result = span.get("output") or span.get("statusMessage")
        said = [tool_result(result, None, span.get("level") == "ERROR")]
        call = tool_call({"name": span.get("name"), "arguments": span.get("input")})
    else:
        shown = list(turns_in(span.get("input"), "caller"))
        said = list(turns_in(span.get("output"), "agent"))
        call = None
    return Step(
        source=context.source,
        trace=str(trace),
        id=f"{span.get('type')} {span['id']}",
        kind=kind,
        at=instant_of(span.get("startTime") or span.get("timestamp")),
        conversation=str(session) if (session := span.get("sessionId")) else None,
        shown=shown,
        said=said,
        call=call,
        details=details,
        payload={**span, "metadata": metadata},
    )


def _fits(record: Mapping[str, Any]) -> bool:
    keys = record.keys()
    return (
        "observations" in keys
        or {"traceId", "startTime"} <= keys
        or {"sessionId", "input", "timestamp"} <= keys
    )


FORMAT = Format(
    "Langfuse exports", "observations|parentObservationId|bookmarked|htmlPath|traceId", _fits, read_trace
)

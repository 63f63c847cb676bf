"""Langfuse: a downloaded trace, one from its API, or its observations one by one."""

from collections.abc import Iterator, Mapping
from typing import Any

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


def read_trace(record: Mapping[str, Any], context: Context) -> Iterator[Step]:
    if "traceId" in record:
        yield _step(record, record["traceId"], context)
        return
    trace = record.get("trace") or record
    yield _step(trace, trace["id"], context)
    observations = record.get("observations") or trace.get("observations") or ()
    yield from (_step(one, trace["id"], context) for one in observations if isinstance(one, dict))


def _step(one: Mapping[str, Any], trace: str, context: Context) -> Step:
    is_tool, metadata = one.get("type") == "TOOL", decoded(one.get("metadata"))
    details = {name: one[key] for key, name in _DETAILS.items() if one.get(key)}
    if isinstance(metadata, dict) and "traceId" not in one:
        details["metadata"] = {key: value for key, value in metadata.items() if key not in _OWN_METADATA}
    result = one.get("output") or one.get("statusMessage")
    return Step(
        source=context.source,
        trace=str(trace),
        id=f"{one.get('type')} {one['id']}",
        kind="tool" if is_tool else "model" if one.get("type") == "GENERATION" else "other",
        at=instant_of(one.get("startTime") or one.get("timestamp")),
        conversation=str(session) if (session := one.get("sessionId")) else None,
        shown=[] if is_tool else list(turns_in(one.get("input"), "caller")),
        said=[tool_result(result, None, one.get("level") == "ERROR")]
        if is_tool
        else list(turns_in(one.get("output"), "agent")),
        call=tool_call({"name": one.get("name"), "arguments": one.get("input")}) if is_tool else None,
        details=details,
        payload={**one, "metadata": metadata},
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

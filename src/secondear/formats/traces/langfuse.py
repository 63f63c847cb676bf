"""Langfuse: a downloaded trace, one from its API, or its observations one by one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import as_text
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.record_times import instant_of
from secondear.formats.traces.conventions import INPUT, OUTPUT, with_content
from secondear.formats.traces.parts import unpacked
from secondear.formats.traces.steps import Step
from secondear.formats.traces.timing import since_start_s, with_timing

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
    traces = record.get("traces") or [record.get("trace") or record]
    for trace in traces:
        yield _step(trace, trace["id"], context)
    listed = record.get("observations") or traces[0].get("observations") or ()
    observations = [observation for observation in listed if isinstance(observation, dict)]
    steps = [
        _step(observation, observation["traceId"] if len(traces) > 1 else traces[0]["id"], context)
        for observation in observations
    ]
    # A generation around others repeats them, and would put its last reply before their tool calls.
    around = {
        str(observation.get("parentObservationId"))
        for observation, step in zip(observations, steps, strict=True)
        if step.kind == "model" and step.shown and step.said
    }
    for observation, step in zip(observations, steps, strict=True):
        is_around = step.kind == "model" and str(observation["id"]) in around
        yield replace(step, kind="other", wait=None) if is_around else step


def _step(span: Mapping[str, Any], trace: str, context: Context) -> Step:
    metadata = unpacked(span.get("metadata"))
    details = {name: span[key] for key, name in _DETAILS.items() if span.get(key)}
    if isinstance(metadata, dict) and "traceId" not in span:
        details["metadata"] = {key: value for key, value in metadata.items() if key not in _OWN_METADATA}
    step = Step(
        source=context.source,
        trace=str(trace),
        id=f"{span.get('type')} {span['id']}",
        at=instant_of(span.get("startTime") or span.get("timestamp")),
        conversation=str(session) if (session := span.get("sessionId")) else None,
        details=details,
        payload={**span, "metadata": metadata},
    )
    # An observation that came by OTLP keeps its attributes. A trace only copies those of its root.
    attributes = unpacked(at(metadata, "attributes")) if span.get("type") else None
    values = {
        **(attributes if isinstance(attributes, dict) else {}),
        "langfuse.observation.type": span.get("type") or "trace",
        INPUT: span.get("input"),
        OUTPUT: span.get("output"),
    }
    failure = as_text(span.get("statusMessage")) if span.get("level") == "ERROR" else None
    step = with_content(step, values, as_text(span.get("name")), failure)
    first_output_s = since_start_s(step, span.get("completionStartTime"))
    return with_timing(step, values, since_start_s(step, span.get("endTime")), first_output_s)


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

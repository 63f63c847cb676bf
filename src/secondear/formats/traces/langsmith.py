"""LangSmith's runs."""

from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.conversations.messages import decoded, tool_call, tool_result, turns_in
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.record_times import instant_of
from secondear.formats.traces.steps import Step

_THREAD = (
    "session_id",
    "thread_id",
    "conversation_id",
)  # in the metadata; a run's own session is the project
_OWN_METADATA = ("ls_", "langgraph_", "checkpoint_", "LANGSMITH_", "LANGCHAIN_")


def read_run(run: Mapping[str, Any], context: Context, trace: str | None = None) -> Iterator[Step]:
    metadata = at(decoded(run.get("extra")), "metadata") or {}
    thread = next((metadata[key] for key in _THREAD if metadata.get(key)), None)
    is_tool, trace = (
        run["run_type"] == "tool",
        str(run.get("trace_id") or trace or run.get("parent_run_id") or run["id"]),
    )
    inputs, outputs = decoded(run.get("inputs")), decoded(run.get("outputs"))
    result = at(outputs, "output") or outputs
    as_message = [turn for turn in turns_in(result, "agent") if turn.role == "tool"] if is_tool else []
    speaks = run["run_type"] in ("llm", "chain")
    yield Step(
        source=context.source,
        trace=trace,
        id=str(run["id"]),
        kind="tool" if is_tool else "model" if run["run_type"] == "llm" else "other",
        at=instant_of(run.get("start_time")),
        conversation=str(thread) if thread else None,
        shown=list(turns_in(inputs, "caller")) if speaks else [],
        said=list(turns_in(outputs, "agent"))
        if speaks
        else as_message or [tool_result(run.get("error") or result, None, bool(run.get("error")))] * is_tool,
        call=tool_call(
            {
                "name": run.get("name"),
                "arguments": inputs,
                "id": as_message[0].tool_call_id if as_message else None,
            }
        )
        if is_tool
        else None,
        details={
            key: value
            for key, value in metadata.items()
            if key not in _THREAD and not key.startswith(_OWN_METADATA)
        },
        payload=run,
    )
    for child in run.get("child_runs") or ():
        yield from read_run(child, context, trace)


FORMAT = Format("LangSmith runs", "run_type", lambda record: "run_type" in record, read_run)

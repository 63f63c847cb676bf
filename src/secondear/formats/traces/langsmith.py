"""LangSmith's runs."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from secondear.formats.conversations.messages import decoded, tool_call, tool_result, turns_in
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.record_times import instant_of
from secondear.formats.traces.steps import Step
from secondear.records.conversation import Turn

# The keys in the metadata that name a conversation. A run's own "session_id" names the project.
_THREAD = ("session_id", "thread_id", "conversation_id")
_KINDS: dict[str, Literal["model", "tool", "other"]] = {"llm": "model", "tool": "tool"}
_OWN_METADATA = ("ls_", "langgraph_", "checkpoint_", "LANGSMITH_", "LANGCHAIN_")


def read_run(run: Mapping[str, Any], context: Context, trace: str | None = None) -> Iterator[Step]:
    metadata = at(decoded(run.get("extra")), "metadata") or {}
    thread = next((metadata[key] for key in _THREAD if metadata.get(key)), None)
    run_type = str(run["run_type"])
    trace = str(run.get("trace_id") or trace or run.get("parent_run_id") or run["id"])
    inputs = decoded(run.get("inputs"))
    outputs = decoded(run.get("outputs"))
    shown: list[Turn] = []
    said: list[Turn] = []
    call = None
    if run_type in ("llm", "chain"):
        shown = list(turns_in(inputs, "caller"))
        said = list(turns_in(outputs, "agent"))
    elif run_type == "tool":
        result = at(outputs, "output") or outputs
        said = [turn for turn in turns_in(result, "agent") if turn.role == "tool"]
        if not said:
            said = [tool_result(run.get("error") or result, None, bool(run.get("error")))]
        call = tool_call({"name": run.get("name"), "arguments": inputs, "id": said[0].tool_call_id})
    yield Step(
        source=context.source,
        trace=trace,
        id=str(run["id"]),
        kind=_KINDS.get(run_type, "other"),
        at=instant_of(run.get("start_time")),
        conversation=str(thread) if thread else None,
        shown=shown,
        said=said,
        call=call,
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

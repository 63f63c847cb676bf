"""LangSmith's runs."""

from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.conversations.messages import as_text, decoded
from secondear.formats.conversations.reading import Context, Format, at
from secondear.formats.record_times import instant_of
from secondear.formats.traces.conventions import INPUT, OUTPUT, with_content
from secondear.formats.traces.steps import Step
from secondear.formats.traces.timing import since_start_s, with_timing

# The keys in the metadata that name a conversation. A run's own "session_id" names the project.
_THREAD = ("session_id", "thread_id", "conversation_id")
_OWN_METADATA = ("ls_", "langgraph_", "checkpoint_", "LANGSMITH_", "LANGCHAIN_")


def read_run(run: Mapping[str, Any], context: Context, trace: str | None = None) -> Iterator[Step]:
    # The newer type of run has its metadata and thread at the top level, and its type in upper case.
    metadata = {**(at(decoded(run.get("extra")), "metadata") or {}), **(decoded(run.get("metadata")) or {})}
    thread = next((metadata[key] for key in _THREAD if metadata.get(key)), run.get("thread_id"))
    trace = str(run.get("trace_id") or trace or run.get("parent_run_id") or run["id"])
    step = Step(
        source=context.source,
        trace=trace,
        id=str(run["id"]),
        at=instant_of(run.get("start_time")),
        conversation=str(thread) if thread else None,
        details={
            key: value
            for key, value in metadata.items()
            if key not in _THREAD and not key.startswith(_OWN_METADATA)
        },
        payload=run,
    )
    values = {
        "langsmith.span.kind": run["run_type"] or "chain",
        INPUT: run.get("inputs"),
        OUTPUT: run.get("outputs"),
    }
    has_failed = run.get("error") or str(run.get("status")).lower() == "error"
    failure = as_text(run.get("error")) if has_failed else None
    step = with_content(step, values, as_text(run.get("name")), failure)
    first_output_s = since_start_s(step, run.get("first_token_time"))
    yield with_timing(step, values, since_start_s(step, run.get("end_time")), first_output_s)
    for child in run.get("child_runs") or ():
        yield from read_run(child, context, trace)


FORMAT = Format("LangSmith runs", "run_type", lambda record: "run_type" in record, read_run)

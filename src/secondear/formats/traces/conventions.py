"""What a span's attributes say was shown, said and called, in each tracing convention."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import content_text, tool_result
from secondear.formats.traces.frameworks import Messages, read_messages
from secondear.formats.traces.parts import call_of, first_of, has_failed, result_of, unpacked, unquoted
from secondear.formats.traces.steps import Step
from secondear.records.conversation import Role, Turn

# Readers put the messages that they find outside a span's attributes under these keys.
INPUT = "logged input"
OUTPUT = "logged output"

_INPUTS = (INPUT, "langfuse.observation.input")
_OUTPUTS = (OUTPUT, "langfuse.observation.output")
_SHOWN = (
    *_INPUTS,
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages", "ai.prompt"),
    *("gcp.vertex.agent.llm_request", "input.value", "input", "llm.prompts", "langfuse.trace.input"),
)
_SAID = (
    *_OUTPUTS,
    *("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "ai.response"),
    *("gcp.vertex.agent.llm_response", "output.value", "output", "text_output", "langfuse.trace.output"),
    *("pydantic_ai.all_messages", "all_messages_events"),
)
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool.function_name")
_TOOL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id", "tool.call_id")
_TOOL_ARGUMENTS = (
    *_INPUTS,
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "tool_arguments"),
    *("tool.arguments", "input.value", "input", "gen_ai.prompt"),
)
_TOOL_RESULT = (
    *_OUTPUTS,
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "tool_response"),
    *("tool.result", "output.value", "output", "gen_ai.completion"),
)
_TYPE = ("langfuse.observation.type", "langsmith.span.kind", "openinference.span.kind")
_WITHOUT_MESSAGES = {
    "retriever",
    "embedding",
    "embeddings",
    "reranker",
    "guardrail",
    "evaluator",
    "prompt",
    "parser",
}
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion", "llm_request", "llm_response")
_MESSAGE_KEYS = (
    *("gen_ai.input.", "gen_ai.output.messages", "gen_ai.prompt", "ai.prompt.messages"),
    *("gcp.vertex.agent.llm_request", INPUT, OUTPUT),
)
_MCP_RESULT = {"content", "isError", "is_error"}
# Vercel's span around all the steps of a reply looks like a model call. The steps end in ".doGenerate".
_AROUND_STEPS = re.compile(r"\bai\.(generate|stream)(Text|Object)(?![.\w])")


def with_content(step: Step, values: Mapping[str, Any], name: str, failure: str | None = None) -> Step:
    """Fills in the step's kind and turns. `failure` is the span's error, which may have no words."""
    operation = str(values.get("gen_ai.operation.name") or "")
    types = {str(values[key]).lower() for key in _TYPE if values.get(key)}
    if speaker := _speaker(values, operation):
        return replace(step, kind="speech", said=_speech(values, speaker))
    is_model = operation in _MODEL_OPERATIONS or bool(types & {"generation", "llm"})
    if operation == "execute_tool" or "tool" in types or (first_of(values, *_TOOL_NAME) and not is_model):
        return _tool_step(step, values, name, failure)
    if operation in _WITHOUT_MESSAGES or types & _WITHOUT_MESSAGES:
        return step
    if not (operation or types):
        is_model = any(key.startswith(_MESSAGE_KEYS) for key in values)
    if operation == "invoke_agent" or _AROUND_STEPS.search(str(values.get("ai.operationId") or name)):
        is_model = False
    values = {**_gathered(values), **values}
    shown = _messages(values, _SHOWN, "caller")
    said = _messages(values, _SAID, "agent")
    instructions = unpacked(values.get("gen_ai.system_instructions"))
    system = [Turn(role="system", text=content_text(instructions))] if instructions else []
    return replace(
        step,
        kind="model" if is_model else "other",
        shown=[*system, *shown.turns],
        said=said.turns,
        unread=shown.unread or said.unread,
    )


def _speaker(values: Mapping[str, Any], operation: str) -> Role | None:
    """Tells whose speech a span of Pipecat's holds, if it holds any."""
    if "transcript.is_input" in values:
        return "agent" if _is_false(values["transcript.is_input"]) else "caller"
    if operation == "stt":
        return "caller"
    return "agent" if operation == "tts" else None


def _speech(values: Mapping[str, Any], speaker: Role) -> list[Turn]:
    logged = _OUTPUTS if speaker == "caller" else _INPUTS
    text = content_text(unquoted(first_of(values, "transcript", "text", *logged))).strip()
    return [Turn(role=speaker, text=text)] if text and not _is_false(values.get("is_final")) else []


def _is_false(value: object) -> bool:
    return str(value).lower() == "false"  # Langfuse keeps attributes as texts


def _tool_step(step: Step, values: Mapping[str, Any], name: str, failure: str | None) -> Step:
    result = _tool_result(first_of(values, *_TOOL_RESULT))
    if failure is not None or "error.type" in values or values.get("tool.result_status") == "error":
        result = replace(result, text=result.text or tool_result(failure, None).text, error=True)
    call = call_of(
        {
            "name": first_of(values, *_TOOL_NAME) or name.removeprefix("execute_tool "),
            "id": first_of(values, *_TOOL_ID) or result.tool_call_id,
            "arguments": _tool_arguments(first_of(values, *_TOOL_ARGUMENTS)),
        }
    )
    return replace(step, kind="tool", call=call, said=[result])


def _tool_arguments(logged: Any) -> Any:
    data = unpacked(logged)
    if isinstance(data, dict):
        if data.keys() == {"input"} and isinstance(data["input"], dict):
            return data["input"]
        if data.keys() == {"args", "kwargs"} and not data["args"]:
            return data["kwargs"]
    return unquoted(logged)


def _tool_result(logged: Any) -> Turn:
    """Takes a tool's result out of whatever the framework has wrapped it in."""
    data = unpacked(logged)
    if isinstance(data, dict) and data.keys() == {"output"}:
        logged = data["output"]
        data = unpacked(logged)
    if isinstance(data, dict):
        if "lc" in data or "tool_call_id" in data or data.get("type") == "tool":
            for turn in read_messages(data, "agent").turns:
                if turn.role == "tool":
                    return turn
        if {"name", "response"} <= data.keys():  # ADK's
            return result_of(data)
        if isinstance(data.get("content"), list) and data.keys() <= _MCP_RESULT:
            return tool_result(data["content"], None, has_failed(data))
    return tool_result(unquoted(logged), None)


def _gathered(values: Mapping[str, Any]) -> dict[str, Any]:
    """Gathers the messages that Vercel spreads over two attributes, and that Pydantic AI puts in one."""
    reply = {
        "content": first_of(values, "ai.response.text", "ai.response.object"),
        "tool_calls": values.get("ai.response.toolCalls"),
    }
    gathered: dict[str, Any] = {"ai.response": reply}
    if isinstance(events := unpacked(values.get("events")), list):
        for event in events:
            is_reply = isinstance(event, dict) and event.get("event.name") == "gen_ai.choice"
            gathered.setdefault("gen_ai.completion" if is_reply else "gen_ai.prompt", []).append(event)
    return gathered


def _messages(values: Mapping[str, Any], names: Sequence[str], role: Role) -> Messages:
    """A span often has its messages in several forms. The first that is wholly understood is taken."""
    best = Messages()
    for name in names:
        logged = values[name] if name in values else _unflattened(values, name)
        messages = read_messages(logged, role)
        if messages.turns and not messages.unread:
            return messages
        if not best.turns and (messages.turns or messages.unread):
            best = messages
    return best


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

"""The parts of a message as each framework writes them: words, tool calls and tool results."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from secondear.formats.conversations.messages import as_text, decoded, tool_call, tool_result
from secondear.records.conversation import ToolCall, Turn

PartKind: TypeAlias = Literal["text", "call", "result", "media", "unspoken"]

# Types are compared in lower case, with only their letters.
_TYPES: dict[PartKind, str] = {
    "text": "text inputtext outputtext refusal userprompt systemprompt",
    "call": "toolcall tooluse functioncall servertooluse mcptooluse customtoolcall",
    "result": (
        "toolcallresponse toolresult toolreturn functioncalloutput functionresponse functionresult "
        "mcptoolresult customtoolcalloutput retryprompt"
    ),
    "media": (
        "image imageurl inputimage audio inputaudio outputaudio video file inputfile document blob uri "
        "binary media"
    ),
    "unspoken": "stepstart itemreference",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
# Gemini and Bedrock have no type, but put the part under a key.
_KEYS: dict[PartKind, tuple[str, ...]] = {
    "call": ("function_call", "functionCall", "toolUse"),
    "result": ("function_response", "functionResponse", "toolResult"),
    "media": ("inline_data", "inlineData", "file_data", "fileData"),
    "unspoken": ("thought", "reasoningContent"),
}
_ARGUMENTS = ("arguments", "args", "input")
_RESULTS = ("response", "result", "output", "content")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_MOST_ENCODINGS = 3


def unpacked(value: Any) -> Any:
    """Parses JSON inside a string, which Langfuse's downloads encode twice."""
    for _ in range(_MOST_ENCODINGS):
        if not isinstance(value, str) or (parsed := decoded(value)) is value:
            break
        value = parsed
    return value


def first_of(holder: Mapping[str, Any], *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) not in (None, "", [], {})), None)


def type_of(part: Mapping[str, Any]) -> str:
    return re.sub("[^a-z]", "", str(first_of(part, "type", "part_kind", "block_type") or "").lower())


def kind_of(part: Any) -> PartKind | None:
    """Returns None for what is no known part, such as a whole message."""
    if not isinstance(part, dict) or part.get("role"):
        return None
    name = type_of(part)
    if name in _KINDS:
        return _KINDS[name]
    if "reasoning" in name or "thinking" in name:
        return "unspoken"
    function = part["function"] if isinstance(part.get("function"), dict) else part
    if first_of(function, "name", "toolName") and not function.keys().isdisjoint(_ARGUMENTS):
        return "call"
    if name:
        return None
    for kind, keys in _KEYS.items():
        if first_of(part, *keys):
            return kind
    if isinstance(part.get("text"), str) and not first_of(part, "message", "tool_calls", "toolCalls"):
        return "text"
    return "unspoken" if first_of(part, "thought_signature", "thoughtSignature") else None


def is_tool_definition(value: Any) -> bool:
    """LangChain's callbacks list the tools that a model may use as if they were messages."""
    if not isinstance(value, dict):
        return False
    if first_of(value, "function_declarations", "functionDeclarations"):
        return True
    if isinstance(value.get("function"), dict):
        return "name" in value["function"] and "arguments" not in value["function"]
    return "name" in value and not value.keys().isdisjoint(_SCHEMAS)


def call_of(part: Mapping[str, Any]) -> ToolCall:
    inner = _inner(part, "call")
    call = tool_call({"name": first_of(inner, "toolName", "tool_name"), **inner})
    id = as_text(first_of(inner, "toolCallId", "toolUseId")) or call.id
    # Where a model gives no ids, some frameworks put the tool's name there, which tells no two calls apart.
    return replace(call, id=None if id == call.name else id)


def result_of(part: Mapping[str, Any]) -> Turn:
    inner = _inner(part, "result")
    result = next((inner[key] for key in _RESULTS if inner.get(key) is not None), None)
    failed = has_failed(inner) or type_of(part) == "retryprompt"
    if isinstance(result, dict) and result.keys() == {"type", "value"}:  # Vercel's
        failed = failed or str(result["type"]).startswith("error")
        result = result["value"]
    id = first_of(inner, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
    return tool_result(unquoted(result), id, failed)


def has_failed(holder: Mapping[str, Any]) -> bool:
    flags = ("error", "is_error", "isError", "tool_call_error")
    return any(map(holder.get, flags)) or holder.get("status") == "error"


def unquoted(value: Any) -> Any:
    """Returns a text that was encoded as JSON as the text itself."""
    return decoded(value) if isinstance(value, str) and value.startswith('"') else value


def _inner(part: Mapping[str, Any], kind: PartKind) -> Mapping[str, Any]:
    inner = first_of(part, *_KEYS[kind])
    return inner if isinstance(inner, dict) else part

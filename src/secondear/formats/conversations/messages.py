"""Messages in the usual forms: OpenAI's two, Anthropic's, Gemini's, LangChain's and OpenTelemetry's."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from secondear.formats.json_text import parse_json
from secondear.formats.secrets import without_secrets
from secondear.records.conversation import ROLES, Role, ToolCall, Turn
from secondear.records.errors import InputError

_WRAPPERS = ("messages", "contents", "choices", "generations", "message", "output", "input")
_CALLS = ("tool_call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output", "function_response")
_UNSPOKEN = ("reasoning", "thinking", "redacted_thinking")
_DEEPEST = 8


def turns_in(value: Any, role: Role, depth: int = 0) -> Iterator[Turn]:
    """Yields the messages in a model call's input or output. Bare text is taken to be by `role`."""
    if depth == 0:
        value = decoded(value)
    if depth > _DEEPEST or not value:
        return
    if isinstance(value, str):
        yield Turn(role=role, text=value)
    elif isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            yield from message_turns({"content": value[1]}, ROLES[value[0]])
        else:
            for item in value:
                yield from turns_in(item, role, depth + 1)
    elif isinstance(value, dict):
        if "lc" in value and isinstance(value.get("kwargs"), dict):
            # LangChain names the class in the id, as in [..., "HumanMessage"].
            kind = str(value.get("id")).lower().rpartition("message")[0].rpartition("'")[2]
            value = {"type": kind, **value["kwargs"]}
        named = ROLES.get(str(value.get("role") or value.get("type")).lower().removesuffix("messagechunk"))
        if value.get("type") in (*_CALLS, *_RESULTS):
            yield from message_turns({"content": [value]}, "agent")
        elif named:
            yield from message_turns(value["data"] if isinstance(value.get("data"), dict) else value, named)
        elif value.get("type") not in _UNSPOKEN:
            if isinstance(instructions := value.get("system") or value.get("instructions"), str | list):
                yield Turn(role="system", text=content_text(instructions))
            if wrapper := next((name for name in _WRAPPERS if value.get(name)), None):
                yield from turns_in(value[wrapper], role, depth + 1)
            elif value.get("text") or value.get("content") or value.get("tool_calls"):
                yield from message_turns(value, role)


def message_turns(message: Mapping[str, Any], role: Role) -> Iterator[Turn]:
    """Yields a message's turn, and a turn for each tool result that the message holds."""
    content = next(
        (message[key] for key in ("content", "parts", "text", "refusal") if message.get(key)), None
    )
    listed = message.get("tool_calls") or ()
    if not listed and message.get("function_call"):
        listed = [message["function_call"]]
    calls = [tool_call(call) for call in listed]
    has_results = False
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        spoken = []
        for part in content:
            kind = part.get("type") or next((key for key in (*_CALLS, *_RESULTS) if key in part), None)
            inner = part[kind] if kind in (*_CALLS, *_RESULTS) and kind in part else part
            if kind in _RESULTS:
                has_results = True
                result = next(
                    (inner[key] for key in ("response", "result", "output", "content") if key in inner), None
                )
                yield tool_result(result, _id(inner), bool(inner.get("is_error")))
            elif kind in _CALLS:
                if not listed:
                    calls.append(tool_call(inner))
            elif kind not in _UNSPOKEN and not part.get("thought"):
                spoken.append(part)
        content = spoken
    if role == "tool" and not has_results:
        failed = message.get("error") or message.get("is_error") or message.get("status") == "error"
        yield tool_result(content, _id(message), bool(failed))
    elif content or calls or not has_results:
        said = message["said"] if isinstance(message.get("said"), str) else None
        yield Turn(role=role, text=content_text(content), tool_calls=tuple(calls), said=said)


def tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), None)
    return ToolCall(
        name=as_text(function.get("name")), arguments=without_secrets(as_text(arguments)), id=_id(call)
    )


def tool_result(result: Any, call_id: object, failed: bool = False) -> Turn:
    return Turn(
        role="tool",
        text=without_secrets(content_text(result)),
        tool_call_id=as_text(call_id) or None,
        error=failed,
    )


def content_text(content: Any) -> str:
    if not isinstance(content, list):
        return as_text(content)
    if all(isinstance(part, str) for part in content):
        return "\n".join(content)
    if all(isinstance(part, dict) and ("type" in part or "text" in part) for part in content):
        texts = (part.get("text") or part.get("content") or part.get("transcript") for part in content)
        return "\n".join(
            as_text(text) or f"[{part.get('type', '')}]" for part, text in zip(content, texts, strict=True)
        )
    return as_text(content)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def decoded(value: Any) -> Any:
    """Parses JSON that an export holds inside a string. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            return parse_json(value, "")
        except InputError:
            pass
    return value


def _id(part: Mapping[str, Any]) -> str | None:
    for key in ("call_id", "tool_call_id", "tool_use_id", "id"):
        if part.get(key) is not None:
            return as_text(part[key]) or None
    return None

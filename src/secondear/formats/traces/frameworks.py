"""Turns a model call's input or output, from any framework, into turns. It notes what it cannot read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from secondear.formats.conversations.messages import as_text, content_text, tool_call, tool_result
from secondear.formats.conversations.reading import at
from secondear.formats.traces import parts
from secondear.formats.traces.parts import first_of, kind_of, unpacked
from secondear.records.conversation import ROLES, Role, ToolCall, Turn

# The keys under which a request or a reply holds its messages, best first.
_IN_A_REQUEST = (
    *("messages", "contents", "message", "new_message", "input", "inputs", "prompt", "prompts"),
    *("question", "query", "user_input", "user_message", "user_prompt", "kwargs"),
)
_IN_A_REPLY = (
    *("messages", "generations", "message", "output", "outputs", "response", "answer", "reply"),
    *("completion", "output_text", "final_answer", "result", "update"),
)
_INSTRUCTIONS = (
    *("system", "instructions", "system_instruction", "systemInstruction", "system_prompt"),
    *("config.system_instruction", "config.systemInstruction"),
)
_CONTENT = ("content", "parts", "blocks", "text", "refusal")
_CALLS = ("tool_calls", "toolCalls", "function_call")
_PROMPT_ROLES: dict[str, Role] = {"systemprompt": "system", "userprompt": "caller"}  # Pydantic AI's parts
_NEVER_A_TOOL = ("user", "human", "assistant", "ai", "model", "system")
# JSON that was cut short, and objects as Python or JavaScript print them.
_CODE = re.compile(
    r"""\s*+(\[?\s*+\{\s*+\\?["']|\[?[A-Z]\w++\(\w+=|(role|content)=['"\[<]|<[\w.]+ object |\[object )"""
)
_FLAT_ROLE = re.compile(r"^(system|developer|user|human|assistant|ai|tool): ", re.ASCII | re.I | re.M)
_REACT_LABEL = re.compile(
    r"^(Thought|Action|Action Input|Observation|Function (?:Name|Input|Output)|Final Answer):", re.MULTILINE
)
_DEEPEST = 10
_MOST_WAITING = 100


def read_messages(value: Any, role: Role) -> "Messages":
    """Reads what a model was shown, or what it said. Text that names no role is taken to be by `role`."""
    messages = Messages()
    messages.add(value, role, 0)
    return messages


@dataclass
class Messages:
    turns: list[Turn] = field(default_factory=list)
    unread: bool = False  # something was not understood, and is in no turn
    _waiting: list[ToolCall] = field(default_factory=list)  # the calls that have no result yet

    def add(self, value: Any, role: Role, depth: int) -> None:
        value = unpacked(value)
        if value in (None, "", [], {}):
            return
        if depth > _DEEPEST or isinstance(value, bool):
            self.unread = True
        elif isinstance(value, dict):
            self._add_object(value, role, depth + 1)
        elif not isinstance(value, list):
            self._add_text(as_text(value), role)
        elif len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            self._add_message({"content": value[1]}, ROLES[value[0]], depth + 1)
        elif all(kind_of(item) in ("text", "media", "unspoken", "call") for item in value):
            self._add_parts(value, role, [])
        elif all(isinstance(item, int | float) for item in value):  # tokens, or an embedding
            self.unread = True
        else:
            for item in value:
                self.add(item, role, depth + 1)

    def _add_text(self, text: str, role: Role) -> None:
        if _CODE.match(text):
            self.unread = True
        elif role == "caller" and _FLAT_ROLE.match(text):  # a whole prompt as "system: ...\nuser: ..."
            pieces = _FLAT_ROLE.split(text)
            for name, words in zip(pieces[1::2], pieces[2::2], strict=True):
                self._add_words(words.strip(), ROLES[name.lower()], [])
        else:
            self._add_words(text, role, [])

    def _add_object(self, value: Mapping[str, Any], role: Role, depth: int) -> None:
        value = _without_langchain_wrapper(value)
        if kind_of(value):
            self._add_parts([value], role, [])
        elif parts.is_tool_definition(value):
            return
        elif named := self._role_of(value):
            self._add_message(value, named, depth)
        elif value.get("role"):
            self.unread = True
        else:
            self._add_envelope(value, role, depth)

    def _role_of(self, message: Mapping[str, Any]) -> Role | None:
        name = str(message.get("role") or message.get("type") or "")
        # LangChain's callbacks give a result the name of its tool as its role.
        if name and name not in _NEVER_A_TOOL and any(call.name == name for call in self._waiting):
            return "tool"
        if message.get("tool_call_id"):
            return "tool"
        if message.get("kind") == "response" and "parts" in message:  # Pydantic AI's own form
            return "agent"
        name = name.lower().removeprefix("messagerole.").removesuffix("chunk").removesuffix("message")
        return ROLES.get(name)

    def _add_envelope(self, value: Mapping[str, Any], role: Role, depth: int) -> None:
        """Reads a request or a reply, which holds messages among its settings."""
        instructions = next(filter(None, (at(value, path) for path in _INSTRUCTIONS)), None)
        if instructions:
            is_message = isinstance(instructions, dict) and "parts" in instructions
            self._add_message(instructions if is_message else {"content": instructions}, "system", depth)
        alternatives = first_of(value, "candidates", "choices")
        arguments = value.get("args")
        if role == "agent" and isinstance(alternatives, list):
            self.add(alternatives[0], role, depth)
        elif (inner := first_of(value, *(_IN_A_REPLY if role == "agent" else _IN_A_REQUEST))) is not None:
            self.add(inner, role, depth)
        elif isinstance(value.get("content"), dict):
            self.add(value["content"], role, depth)
        elif role == "caller" and isinstance(arguments, list) and len(arguments) == 1:
            self.add(arguments[0], role, depth)
        elif first_of(value, "parts") or (role == "agent" and first_of(value, *_CONTENT, *_CALLS)):
            self._add_message(value, role, depth)
        elif not instructions and first_of(value, *value) is not None:
            self.unread = True

    def _add_message(self, message: Mapping[str, Any], role: Role, depth: int) -> None:
        content = first_of(message, *_CONTENT)
        if content is None:
            content = at(message, "audio.transcript")
        data = unpacked(content)
        listed = data if isinstance(data, list) else [data]
        kinds = set(map(kind_of, listed))
        if role == "tool" and "result" not in kinds:
            id = first_of(message, "tool_call_id", "toolCallId", "call_id")
            # Koog logs the calls themselves under this role.
            if kinds == {"call"} and not id and all(part.get("type") == "function" for part in listed):
                self._add_parts(listed, "agent", [])
            elif id or not parts.is_tool_definition(data):
                failed = parts.has_failed(message)
                result = tool_result(parts.unquoted(content), id or message.get("id"), failed)
                self._add_result(result, first_of(message, "name", "role"))
            return
        calls = self._listed_calls(message)
        is_data = isinstance(data, dict | list) and (role == "agent" or not isinstance(content, str))
        if any(kinds) or (isinstance(content, list) and role != "system"):
            self._add_parts(listed, role, calls)
        elif is_data and role == "system":
            self._append(Turn(role=role, text=content_text(content)))
        elif is_data:  # structured output is speech only where one of its fields holds the reply
            if isinstance(data, dict):
                self.add(data, role, depth)
            else:
                self.unread = True
            self._add_words("", role, calls)
        else:
            self._add_words(as_text(content), role, calls)

    def _listed_calls(self, message: Mapping[str, Any]) -> list[ToolCall]:
        listed = first_of(message, *_CALLS)
        if not listed and isinstance(extra := message.get("additional_kwargs"), dict):
            listed = first_of(extra, *_CALLS)
        if not (listed := unpacked(listed)):
            return []
        calls = [unpacked(call) for call in (listed if isinstance(listed, list) else [listed])]
        self.unread |= not all(isinstance(call, dict) for call in calls)
        return [parts.call_of(call) for call in calls if isinstance(call, dict)]

    def _add_parts(self, content: list[Any], role: Role, listed_calls: list[ToolCall]) -> None:
        texts = []
        calls = []
        for part in content:
            kind = kind_of(part)
            if isinstance(part, str):
                texts.append(part)
            elif kind == "call":
                calls.append(parts.call_of(part))
            elif kind == "result":
                self._add_result(parts.result_of(part), _tool_named_by(part))
            elif kind == "media":
                texts.append(as_text(part.get("transcript")) or f"[{part.get('type') or 'media'}]")
            elif kind == "text":
                text = first_of(part, "text", "content", "refusal")
                if isinstance(text, dict):  # OpenAI's Assistants
                    text = text.get("value", text)
                if isinstance(text, dict | list):
                    self.unread = True
                elif prompt_role := _PROMPT_ROLES.get(parts.type_of(part)):
                    self._add_words(as_text(text), prompt_role, [])
                else:
                    texts.append(as_text(text))
            elif kind is None:
                self.unread = True
        calls = listed_calls or calls  # LangChain has each call in both places
        words = "\n".join(filter(None, texts))
        if role == "tool":
            self.unread |= bool(words)
            words = ""
        self._add_words(words, "agent" if calls else role, calls)

    def _add_words(self, text: str, role: Role, calls: list[ToolCall]) -> None:
        if role == "agent" and _is_react(text.lstrip()):
            self._add_react(text.lstrip())
            text = ""
        elif role == "agent" and _CODE.match(text):
            self.unread = True
            text = ""
        if text or calls:
            self._append(Turn(role=role, text=text, tool_calls=tuple(calls)))

    def _add_react(self, text: str) -> None:
        """Reads the text in which a ReAct agent thinks and uses tools. Only its final answer is speech."""
        pieces = _REACT_LABEL.split(text)
        name = ""
        for label, words in zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True):
            if label in ("Action", "Function Name"):
                name = words
            elif label.endswith("Input"):
                call = tool_call({"name": name, "arguments": words})
                self._append(Turn(role="agent", text="", tool_calls=(call,)))
            elif label in ("Observation", "Function Output"):
                self._add_result(tool_result(words, None), name)
            elif label == "Final Answer":
                self._append(Turn(role="agent", text=words))

    def _add_result(self, result: Turn, name: object) -> None:
        """A result with no id answers the first waiting call of its tool, or else the first of all."""
        id = result.tool_call_id
        matches = [call for call in self._waiting if id and id in (call.id, call.name)]
        if not id:
            matches = [call for call in self._waiting if call.name == name] or self._waiting
        if matches:
            result = replace(result, tool_call_id=matches[0].id)
            self._waiting.remove(matches[0])
        self.turns.append(result)

    def _append(self, turn: Turn) -> None:
        self.turns.append(turn)
        self._waiting = [*self._waiting, *turn.tool_calls][-_MOST_WAITING:]


def _tool_named_by(result: Mapping[str, Any]) -> object:
    paths = ("name", "tool_name", "toolName", "function_response.name", "functionResponse.name")
    return next(filter(None, (at(result, path) for path in paths)), None)


def _is_react(text: str) -> bool:
    if not _REACT_LABEL.match(text):
        return False
    return any(label.endswith(("Input", "Answer")) for label in _REACT_LABEL.findall(text))


def _without_langchain_wrapper(value: Mapping[str, Any]) -> Mapping[str, Any]:
    if "lc" in value and isinstance(value.get("kwargs"), dict):
        path = value.get("id")  # it ends with the class, as in [..., "HumanMessage"]
        return {"type": path[-1] if isinstance(path, list) and path else None, **value["kwargs"]}
    if isinstance(value.get("data"), dict) and str(value.get("type")) in ROLES:
        return {**value["data"], "type": value["type"]}
    return value

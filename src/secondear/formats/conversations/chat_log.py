"""Chat logs in OpenAI's form: {"id", "messages", "metadata"}."""

from collections.abc import Iterable, Iterator
from typing import Any

from secondear.formats.conversations.messages import message_turns
from secondear.formats.conversations.reading import Context, Format, Read
from secondear.records.conversation import ROLES, Turn
from secondear.records.errors import InputError

_IDS = ("id", "conversation_id")


def read_chat(record: Any, context: Context) -> Iterator[Read]:
    if not isinstance(record, dict) or not isinstance(record.get("messages"), list) or not record["messages"]:
        raise InputError(
            f'{context.place}: it has no "messages"; give a list of them, each with a role and content'
        )
    id_key = next((key for key in _IDS if key in record), "id")
    rest = {name: value for name, value in record.items() if name not in (id_key, "messages", "tools")}
    yield context.read(record.get(id_key), chat_turns(record["messages"], context.place), rest)


def chat_turns(messages: list[Any], place: str) -> Iterator[Turn]:
    for number, message in enumerate(messages, 1):
        name = message.get("role") if isinstance(message, dict) else None
        if (role := ROLES.get(str(name)) or ROLES.get(str(name).strip().lower())) is None:
            raise InputError(
                f'{place}, message {number}: the role "{name}" is not known; use user, assistant, tool or '
                "system"
            )
        if role != "tool" and len(message) == 2 and isinstance(text := message.get("content"), str):
            yield Turn.plain(role, text)
            continue
        calls = message.get("tool_calls") or []
        if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
            raise InputError(
                f'{place}, message {number}: "tool_calls" must be a list of objects, each with a function'
            )
        yield from message_turns(message, role)


def chat_messages(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """Writes turns as messages in OpenAI's form."""
    messages = []
    for turn in turns:
        role = {"caller": "user", "agent": "assistant"}.get(turn.role or "", turn.role)
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in turn.tool_calls
        ]
        rest = {"tool_calls": calls, "tool_call_id": turn.tool_call_id}
        messages.append(
            {"role": role, "content": turn.text} | {name: value for name, value in rest.items() if value}
        )
    return messages


FORMAT = Format("chat logs in OpenAI's form", "messages", lambda record: "messages" in record, read_chat)

"""Chat logs in OpenAI's form: {"id", "messages", "metadata"}."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.messages import message_turns
from secondear.formats.conversations.reading import Context, Format, Read
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.records.conversation import ROLES, Role, Turn
from secondear.records.errors import InputError
from secondear.records.settings import Transcripts

_IDS = ("id", "conversation_id")


def read_chat(record: Any, context: Context) -> Iterator[Read]:
    if not isinstance(record, dict) or not isinstance(record.get("messages"), list) or not record["messages"]:
        raise InputError(
            f'{context.place}: it has no "messages"; give a list of them, each with a role and content'
        )
    id_key = next((key for key in _IDS if key in record), "id")
    rest = {name: value for name, value in record.items() if name not in (id_key, "messages", "tools")}
    messages = record["messages"]
    first = messages[0]
    if isinstance(first, dict) and ("role" not in first or "message" in first):
        lists = TurnLists(context.roles, Transcripts())
        if lists.are_turns(messages):  # with other names than OpenAI's
            turns, warnings = lists.of_entries(messages, context.place).turns(context.roles)
            read = context.read(record.get(id_key), turns, rest)
            yield replace(read, conversation=replace(read.conversation, warnings=warnings))
            return
    yield context.read(record.get(id_key), chat_turns(messages, context.place, context.roles), rest)


def _roles_in(messages: list[Any], names: RoleNames) -> dict[str, Role | None]:
    stated = (message.get("role") for message in messages if isinstance(message, dict))
    return names.of_speakers(str(name) for name in stated if name is not None)


def chat_turns(messages: list[Any], place: str, names: RoleNames | None = None) -> Iterator[Turn]:
    # Nearly every chat has only the usual names, which need no closer look.
    roles: Mapping[str, Role | None] = _roles_in(messages, names) if names and names.stated else ROLES
    for number, message in enumerate(messages, 1):
        name = message.get("role") if isinstance(message, dict) else None
        if (role := roles.get(str(name))) is None:
            roles = _roles_in(messages, names or RoleNames())
            role = roles.get(str(name))
        if role is None:
            raise InputError(
                f'{place}, message {number}: the role "{name}" is not known; use user, assistant, tool or '
                "system, or map it with --role"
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

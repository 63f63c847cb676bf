"""Chat logs in OpenAI's form: {"id", "messages", "metadata"}, one to a line."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from secondear.formats.call_details import read_details
from secondear.formats.files import File
from secondear.formats.json_records import json_records, opening_text
from secondear.records.conversation import ROLES, Conversation, Failure, ToolCall, Turn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint


def is_chat_log(file: File) -> bool:
    return (file.kind == "json" or (file.named and file.kind == "other")) and '"messages"' in opening_text(
        file.uri
    )


def read_chat_log(file: File, zone: tzinfo, date_order: str | None) -> Iterator[Conversation | Failure]:
    for number, place, record in json_records(file.uri):
        try:
            if isinstance(record, InputError):
                raise record
            yield chat_conversation(record, f"{file.path.stem}-{number}", file.uri, place, zone, date_order)
        except InputError as error:
            yield Failure(source=file.uri, error=str(error).removeprefix(f"{file.uri}, "))


def chat_conversation(
    record: Any, default_id: str, source: str, place: str, zone: tzinfo, date_order: str | None = None
) -> Conversation:
    if not isinstance(record, dict) or not isinstance(record.get("messages"), list) or not record["messages"]:
        raise InputError(f'{place}: it has no "messages"; give a list of them, each with a role and content')
    rest = {name: value for name, value in record.items() if name not in ("id", "messages", "tools")}
    own_id = record.get("id")
    conversation = read_details(rest, zone, place, date_order).applied_to(
        Conversation(
            id=str(own_id) if isinstance(own_id, str | int) and own_id != "" else default_id,
            source=source,
            turns=tuple(
                _turn(message, f"{place}, message {n}") for n, message in enumerate(record["messages"], 1)
            ),
        )
    )
    return replace(
        conversation, key=fingerprint(conversation.id, conversation.agent, conversation.turns_hash)
    )


def _turn(message: Any, place: str) -> Turn:
    name = message.get("role") if isinstance(message, dict) else None
    if (role := ROLES.get(str(name).strip().lower())) is None:
        raise InputError(f'{place}: the role "{name}" is not known; use user, assistant, tool or system')
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise InputError(f'{place}: "tool_calls" must be a list of objects, each with a function')
    answered = message.get("tool_call_id")
    return Turn(
        role=role,
        text=_text(message.get("content") or message.get("refusal")),
        tool_calls=tuple(map(_tool_call, calls)),
        tool_call_id=None if answered is None else str(answered),
    )


def _text(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        return "\n".join(str(part.get("text") or f"[{part['type']}]") for part in content)
    return _as_text(content)


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    return ToolCall(
        name=_as_text(function.get("name")),
        arguments=_as_text(function.get("arguments")),
        id=_as_text(call.get("id")) or None,
    )


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)

"""A single question and its answer in the form of OpenAI's Chat Completions."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from secondear.llm.prices import CacheUse, UnpricedReply
from secondear.llm.prompt import ANSWER_TOOL, ANSWER_TOOL_DESCRIPTION, Audio, Prompt
from secondear.records.reply import Reply, Usage
from secondear.text.written import storable

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)
_FINISHES = {"tool_calls": "tool_call", "function_call": "tool_call"}  # as pydantic-ai names them


def request_body(
    model: str, prompt: Prompt, settings: Mapping[str, Any], by_tool_call: bool
) -> dict[str, Any]:
    """The prompt must have no tools, and any schema must be in OpenAI's strict form."""
    messages = [
        {"role": "system", "content": prompt.instructions},
        *({"role": m.role, "content": _content(m.text, m.audio)} for m in prompt.history),
        {"role": "user", "content": _content(prompt.text, prompt.audio)},
    ]
    body = {"model": model, "messages": messages, **settings}
    if prompt.schema is None:
        return body
    named = {"name": ANSWER_TOOL, "strict": True}
    if by_tool_call:
        function = named | {"description": ANSWER_TOOL_DESCRIPTION, "parameters": prompt.schema}
        return body | {"tools": [{"type": "function", "function": function}], "tool_choice": "required"}
    shape = named | {"schema": prompt.schema}
    return body | {"response_format": {"type": "json_schema", "json_schema": shape}}


def read_completion(body: dict[str, Any]) -> UnpricedReply:
    """Raises one of the errors in MALFORMED if the body has another form."""
    choice = body["choices"][0]
    message = choice["message"]
    calls = message.get("tool_calls")
    text = calls[0]["function"]["arguments"] if calls else message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text", "") for part in text)
    finish = "content_filter" if message.get("refusal") else str(choice.get("finish_reason") or "stop")
    used = body.get("usage") or {}
    input_details = used.get("prompt_tokens_details") or {}
    reply = Reply(
        text=storable(text if isinstance(text, str) else json.dumps(text)),
        raw="",
        finish=storable(_FINISHES.get(finish, finish)),
        served_model=storable(str(body.get("model") or "")) or None,
        usage=Usage(
            input_tokens=_tokens(used.get("prompt_tokens")),
            audio_tokens=_tokens(input_details.get("audio_tokens")),
            output_tokens=_tokens(used.get("completion_tokens")),
            cost_usd=None,
        ),
    )
    cache = CacheUse(
        read=_tokens(input_details.get("cached_tokens")),
        written=_tokens(input_details.get("cache_write_tokens")),
    )
    return UnpricedReply(reply=reply, cache=cache)


def _content(text: str, audio: Audio | None) -> str | list[dict[str, Any]]:
    if not audio:
        return text
    sound = {"data": base64.b64encode(audio.data).decode(), "format": audio.format}
    return [{"type": "text", "text": text}, {"type": "input_audio", "input_audio": sound}]


def _tokens(given: Any) -> int:
    count = int(given or 0)
    if not 0 <= count < 2**31:
        raise ValueError(f"{count} is no count of tokens")
    return count

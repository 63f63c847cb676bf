"""Requests and replies as files in OpenAI's batch form, for a model that is elsewhere. Nothing is sent."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from secondear.llm.chat_completions import MALFORMED, read_completion, request_body
from secondear.llm.models import ModelName
from secondear.llm.prices import Prices
from secondear.llm.prompt import Prompt
from secondear.records.errors import InputError
from secondear.records.reply import Reply
from secondear.records.settings import JudgingSettings
from secondear.text.written import storable

_FORM = '{"custom_id": ..., "response": {"body": {"choices": [{"message": {"content": ...}}]}}}'


@dataclass(frozen=True, kw_only=True)
class ReplyLine:
    """One line of a reply file. It has either a reply or a problem."""

    place: str
    custom_id: str = ""
    reply: Reply | None = None
    problem: str = ""
    is_from_batch_api: bool = False

    def priced(self, prices: Prices) -> Reply:
        """Returns the reply with its cost, which is unknown if the line counts no tokens."""
        assert self.reply is not None
        if not self.reply.usage.input_tokens:
            return self.reply
        prices = replace(prices, in_batch=self.is_from_batch_api)
        return replace(self.reply, usage=prices.priced(self.reply.usage, self.reply.served_model))


def request_line(custom_id: str, model: ModelName, prompt: Prompt, settings: JudgingSettings) -> str:
    body = _body(model, prompt, settings)
    row = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}
    return json.dumps(row) + "\n"


def read_replies(path: Path) -> Iterator[ReplyLine]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _reply_line(f"{path}, line {number}", line)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check --replies.") from error


def _body(model: ModelName, prompt: Prompt, settings: JudgingSettings) -> dict[str, Any]:
    from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer  # slow to import

    sent: dict[str, Any] = {"max_completion_tokens": settings.max_output_tokens}
    if settings.temperature is not None:
        sent["temperature"] = settings.temperature
    if prompt.schema is not None:
        prompt = replace(prompt, schema=OpenAIJsonSchemaTransformer(dict(prompt.schema), strict=True).walk())
    return request_body(model.name, prompt, sent, by_tool_call=model.refuses_schemas)


def _reply_line(place: str, line: bytes) -> ReplyLine:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return ReplyLine(place=place, problem="it is not JSON in UTF-8; put one whole reply on each line")
    if not isinstance(row, dict) or not isinstance(custom_id := row.get("custom_id"), str):
        return ReplyLine(place=place, problem='it has no "custom_id"; copy that from its request')
    if "body" in row and "response" not in row:
        return ReplyLine(place=place, problem="it is a request; give the file of replies")
    try:
        response = row.get("response") or {}
        error = row.get("error") or (response.get("body") or {}).get("error")
        if error or response.get("status_code", 200) != 200:
            message = error.get("message", error) if isinstance(error, dict) else error
            problem = f"the request failed ({message or response['status_code']}); ask it again"
            return ReplyLine(place=place, custom_id=custom_id, problem=storable(problem))
        reply = replace(read_completion(response["body"]).reply, raw=json.dumps(response["body"]))
    except MALFORMED:
        return ReplyLine(place=place, custom_id=custom_id, problem=f"it does not have the form {_FORM}")
    is_from_batch_api = str(row.get("id")).startswith("batch_req")
    return ReplyLine(place=place, custom_id=custom_id, reply=reply, is_from_batch_api=is_from_batch_api)

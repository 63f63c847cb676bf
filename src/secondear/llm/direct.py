"""A judge's questions, posted straight to an OpenAI-compatible server.

A self-hosted model may answer faster than the SDKs can ask: they take 1.3 s to import, and 3 ms of CPU for
each request. The bodies are those that the SDKs would send, and a test holds them to that.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

import httpx2
from pydantic_core import to_json

from secondear.llm.chat_completions import read_completion, request_body
from secondear.llm.connect import key_for
from secondear.llm.models import ModelName
from secondear.llm.prices import UnpricedReply
from secondear.llm.prompt import Prompt

_HEADER_VARIABLES = ("OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")  # which the SDK reads
_KEYS_OF_A_STRICT_SCHEMA = {"type", "properties", "required", "additionalProperties"}
# The shapes of chat templates' control tokens, such as <|im_end|>. pydantic-ai makes those harmless.
_CONTROL_TOKEN = re.compile(
    r"<[^\s<>]{0,66}[|\uff5c\u2581_:][^\s<>]{0,66}>|\[\|\w+\|\]|\[/?[A-Z_]{4,}\]|\[e~\[|\]~!?b"
)


def can_be_direct(model: ModelName) -> bool:
    return model.is_openai_compatible and not any(map(os.environ.get, _HEADER_VARIABLES))


def is_simple(prompt: Prompt) -> bool:
    """Whether the prompt is one question with a strict schema, which needs nothing that pydantic-ai adds."""
    if prompt.history or prompt.tools or prompt.speaks or not (prompt.instructions and prompt.text):
        return False
    is_strict = prompt.schema is not None and prompt.schema.keys() == _KEYS_OF_A_STRICT_SCHEMA
    return is_strict and not _CONTROL_TOKEN.search(prompt.text)


class Direct:
    def __init__(self, model: ModelName, http: httpx2.AsyncClient) -> None:
        base_url = httpx2.URL(model.base_url or "")
        self._url = base_url.copy_with(path=f"{base_url.path.rstrip('/')}/chat/completions")
        self._headers = {"authorization": f"Bearer {key_for(model)}", "content-type": "application/json"}
        self._model = model
        self._http = http

    async def request(self, prompt: Prompt, settings: Mapping[str, Any], by_tool_call: bool) -> UnpricedReply:
        body = request_body(self._model.name, prompt, {**settings, "stream": False}, by_tool_call)
        response = await self._http.post(self._url, headers=self._headers, content=to_json(body))
        response.raise_for_status()
        return read_completion(response.json())

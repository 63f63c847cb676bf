"""A request to any provider, through pydantic-ai and the provider's own SDK."""

from collections.abc import Mapping
from typing import Any, cast

import httpx2
from pydantic_ai import ModelResponse
from pydantic_ai.settings import ModelSettings

from secondear.llm.connect import connect
from secondear.llm.models import ModelName
from secondear.llm.notes import note_deprecation, sdk_warnings_hidden
from secondear.llm.prices import CacheUse, UnpricedReply
from secondear.llm.prompt import Prompt
from secondear.llm.wire import messages_of, output_of, reasoning_of
from secondear.records.conversation import ToolCall
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.text.written import storable


class Sdk:
    def __init__(self, name: ModelName, http: httpx2.AsyncClient, dry_run: bool, by_max_tokens: bool) -> None:
        try:
            with sdk_warnings_hidden():
                self._model = connect(name, http, dry_run, by_max_tokens)
        except Exception as error:  # each SDK has its own exception types
            raise InputError(f"{name} cannot be set up: {error}") from error
        if deprecation := self._model.profile.get("deprecation"):
            note_deprecation(name, deprecation)

    @property
    def takes_schemas(self) -> bool:
        return self._model.profile.get("supports_json_schema_output", False)

    async def request(self, prompt: Prompt, settings: Mapping[str, Any], by_tool_call: bool) -> UnpricedReply:
        output = output_of(prompt, by_tool_call)
        with sdk_warnings_hidden():
            # This keeps a caller's "<|im_end|>" from reaching an open model as a control token.
            messages = self._model.prepare_messages(messages_of(prompt, self._model), output)
            response = await self._model.request(messages, cast(ModelSettings, settings), output)
        return _reply_of(response, prompt)


def _reply_of(response: ModelResponse, prompt: Prompt) -> UnpricedReply:
    calls = tuple(
        ToolCall(
            name=storable(call.tool_name), arguments=storable(call.args_as_json_str()), id=call.tool_call_id
        )
        for call in response.tool_calls
    )
    used = response.usage
    reply = Reply(
        text=calls[0].arguments if calls and prompt.schema else storable(response.text or ""),
        raw="",
        finish=response.finish_reason,
        served_model=response.model_name,
        usage=Usage(
            input_tokens=used.input_tokens,
            audio_tokens=used.input_audio_tokens,
            output_tokens=used.output_tokens,
            cost_usd=None,
        ),
        tool_calls=() if prompt.schema else calls,
        reasoning=reasoning_of(response) if prompt.schema is None else "",
    )
    cache = CacheUse(
        read=used.cache_read_tokens,
        audio_read=used.cache_audio_read_tokens,
        written=used.cache_write_tokens,
        written_for_an_hour=used.cache_write_1h_tokens,
    )
    return UnpricedReply(reply=reply, cache=cache, spoken_tokens=used.output_audio_tokens)

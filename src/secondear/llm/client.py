"""One request to one model, through pydantic-ai."""

import asyncio
import json
import re
from dataclasses import replace
from typing import Any, cast

import httpx2
from pydantic_ai import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from secondear.llm.connect import connect, without_keys
from secondear.llm.faults import Fault, http_fault
from secondear.llm.models import ModelName
from secondear.llm.notes import note_deprecation, note_ignored_temperature, sdk_warnings_hidden
from secondear.llm.prices import CacheUse, Prices
from secondear.llm.prompt import Prompt
from secondear.llm.transport import Exchange, WatchedTransport, current_exchange
from secondear.llm.wire import messages_of, output_of, reasoning_of
from secondear.records.conversation import ToolCall
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.records.settings import JudgingSettings
from secondear.text.written import storable

_OPENAI_NAME = re.compile(r"gpt-(?!oss)|o\d")
_REFUSES_MAX_TOKENS = re.compile(r"use .?max_completion_tokens|max_tokens.? is not supported", re.IGNORECASE)
_REFUSES_TEMPERATURE = re.compile(
    r"unsupported (value|parameter): .?temperature|temperature.? is (deprecated|not supported)", re.IGNORECASE
)
_LEAST_RESPONSES_TOKENS = 16  # the Responses API refuses a lower limit


class Client:
    def __init__(self, prices: Prices, settings: JudgingSettings, dry_run: bool = False) -> None:
        self.prices = prices
        self.name: ModelName = prices.model
        self._settings = settings
        self._http = httpx2.AsyncClient(
            transport=WatchedTransport(self.name.host), timeout=settings.timeout_s + 10
        )
        self._dry_run = dry_run
        self._temperature = settings.temperature
        self._is_temperature_checked = False
        # Ollama and DeepSeek read only max_tokens, which OpenAI's reasoning models refuse.
        self._by_max_tokens = not (self.name.is_at_openai or _OPENAI_NAME.match(self.name.name))
        self._model = self._connect()
        if deprecation := self._model.profile.get("deprecation"):
            note_deprecation(self.name, deprecation)
        # OpenAI's audio models refuse a response format, though their family takes one.
        refuses = (
            self.name.provider == "openai-chat"
            and self.name.name.startswith("gpt-")
            and "audio" in self.name.name
        )
        self.by_tool_call = refuses or not self._model.profile.get("supports_json_schema_output", False)

    def _connect(self) -> Model:
        try:
            with sdk_warnings_hidden():
                return connect(self.name, self._http, self._dry_run, self._by_max_tokens)
        except Exception as error:  # each SDK has its own exception types
            raise InputError(f"{self.name} cannot be set up: {error}") from error

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, prompt: Prompt, most_output_tokens: int) -> Reply:
        """Any HTTP 200 is a reply, since it may be billed. Anything else raises a Fault."""
        return await self._reply(prompt, most_output_tokens, Exchange())

    async def read(self, prompt: Prompt, body: Any) -> Reply:
        """Reads a body that came in a batch as `send` would have, without sending anything."""
        return await self._reply(prompt, self._settings.max_output_tokens, Exchange(answer=json.dumps(body)))

    async def _reply(self, prompt: Prompt, most_output_tokens: int, exchange: Exchange) -> Reply:
        try:
            async with asyncio.timeout(self._settings.timeout_s):
                response = await self._request(prompt, most_output_tokens, exchange)
        except TimeoutError:
            raise Fault("unreachable", f"no answer within {self._settings.timeout_s:g} s") from None
        except Exception as error:
            if exchange.status == 200:
                usage = Usage(cost_usd=None)
                return Reply(text="", raw=exchange.body, finish="unreadable", served_model=None, usage=usage)
            if exchange.status in (400, 422) and self._drop_refused_setting(exchange):
                return await self.send(prompt, most_output_tokens)
            if exchange.status:
                raise http_fault(
                    exchange.status, exchange.headers or {}, without_keys(exchange.body)
                ) from None
            cause = without_keys(str(error.__cause__ or error) or type(error).__name__)
            raise Fault(
                "unreachable" if exchange.request else "misconfigured", f"{self.name.host}: {cause}"
            ) from None
        calls = tuple(
            ToolCall(
                name=storable(call.tool_name),
                arguments=storable(call.args_as_json_str()),
                id=call.tool_call_id,
            )
            for call in response.tool_calls
        )
        return Reply(
            text=calls[0].arguments if calls and prompt.schema else storable(response.text or ""),
            raw=exchange.body,
            finish=response.finish_reason,
            served_model=response.model_name,
            usage=self._usage(prompt, response),
            tool_calls=() if prompt.schema else calls,
            reasoning=reasoning_of(response) if prompt.schema is None else "",
        )

    def _drop_refused_setting(self, exchange: Exchange) -> bool:
        """Stops sending a setting that the server has refused, and returns whether there was one."""
        sent = _settings_in(exchange.request) if exchange.request else {}
        is_chat = self.name.provider == "openai-chat"
        if is_chat and "max_tokens" in sent and _REFUSES_MAX_TOKENS.search(exchange.body):
            self._by_max_tokens = False
            self._model = self._connect()
            return True
        if "temperature" in sent and _REFUSES_TEMPERATURE.search(exchange.body):
            note_ignored_temperature(self.name, sent["temperature"])
            self._temperature = None
            return True
        return False

    def _check_temperature(self, request: httpx2.Request) -> None:
        """Notes it if the SDK left the temperature out, as it does for the models that take none."""
        if self._temperature is None or self._is_temperature_checked:
            return
        self._is_temperature_checked = True
        if "temperature" not in _settings_in(request):
            note_ignored_temperature(self.name, self._temperature)

    async def request_for(self, prompt: Prompt, most_output_tokens: int) -> dict[str, Any]:
        """Returns the address and body that `send` would post, without sending anything."""
        exchange = Exchange(withhold=True)
        try:
            await self._request(prompt, most_output_tokens, exchange)
        except Exception:
            if exchange.request is None:
                raise
        assert exchange.request is not None
        url = exchange.request.url.copy_with(username=None, password=None)
        return {"url": str(url), "body": json.loads(exchange.request.content)}

    async def _request(self, prompt: Prompt, most_output_tokens: int, exchange: Exchange) -> ModelResponse:
        current_exchange.set(exchange)
        settings = ModelSettings(max_tokens=most_output_tokens)
        if self._temperature is not None:
            settings["temperature"] = self._temperature
        if self.name.uses_responses:
            settings["max_tokens"] = max(most_output_tokens, _LEAST_RESPONSES_TOKENS)
            cast(dict[str, Any], settings)["openai_store"] = False  # or OpenAI keeps the conversation
        elif prompt.seed is not None:
            settings["seed"] = prompt.seed
        if prompt.speaks:
            settings["extra_body"] = {
                "modalities": ["text", "audio"],
                "audio": {"voice": "alloy", "format": "mp3"},
            }
        messages = messages_of(prompt, self._model)
        try:
            with sdk_warnings_hidden():
                return await self._model.request(messages, settings, output_of(prompt, self.by_tool_call))
        finally:
            if exchange.request:
                self._check_temperature(exchange.request)

    def _usage(self, prompt: Prompt, response: ModelResponse) -> Usage:
        used = response.usage
        if not used.input_tokens:
            return Usage(output_tokens=used.output_tokens, cost_usd=None)  # no usage was reported
        usage = Usage(
            input_tokens=used.input_tokens,
            audio_tokens=used.input_audio_tokens,
            output_tokens=used.output_tokens,
        )
        has_audio = prompt.audio or prompt.audio_s
        if has_audio and not usage.audio_tokens:  # estimate them, or they would be priced as text
            likely = self.prices.likely(prompt, 0)
            usage = replace(
                usage, audio_tokens=usage.input_tokens * likely.audio_tokens // likely.input_tokens
            )
        cache = CacheUse(
            read=used.cache_read_tokens,
            audio_read=used.cache_audio_read_tokens,
            written=used.cache_write_tokens,
            written_for_an_hour=used.cache_write_1h_tokens,
        )
        return self.prices.priced(usage, response.model_name, used.output_audio_tokens, cache)


def _settings_in(request: httpx2.Request) -> dict[str, Any]:
    body = json.loads(request.content)
    return dict(body.get("generationConfig", body))

"""One request to one model: its settings, its faults and its cost."""

import asyncio
import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx2

from secondear.llm.connect import without_keys
from secondear.llm.direct import Direct, can_be_direct, is_simple
from secondear.llm.faults import Fault, http_fault
from secondear.llm.models import ModelName
from secondear.llm.notes import note_ignored_temperature
from secondear.llm.prices import Prices, UnpricedReply
from secondear.llm.prompt import Prompt
from secondear.llm.transport import Exchange, WatchedTransport, current_exchange
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.records.settings import JudgingSettings

if TYPE_CHECKING:
    from secondear.llm.sdk import Sdk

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
        self._by_max_tokens = self.name.is_openai_compatible
        self._sdk: Sdk | None = None
        self._direct = None
        if can_be_direct(self.name):
            try:
                self._direct = Direct(self.name, self._http)
            except httpx2.InvalidURL as error:
                raise InputError(f"{self.name} cannot be set up: {error}. Check OPENAI_BASE_URL.") from None
            self.by_tool_call = False
        else:
            self.by_tool_call = not self._connected_sdk().takes_schemas or self.name.refuses_schemas

    def _connected_sdk(self) -> "Sdk":
        if self._sdk is None:
            from secondear.llm.sdk import Sdk  # slow to import

            self._sdk = Sdk(self.name, self._http, self._dry_run, self._by_max_tokens)
        return self._sdk

    def _route_for(self, prompt: Prompt) -> "Direct | Sdk":
        if self._direct and self._by_max_tokens and is_simple(prompt):
            return self._direct
        return self._connected_sdk()

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, prompt: Prompt, most_output_tokens: int) -> Reply:
        """Any HTTP 200 is a reply, since it may be billed. Anything else raises a Fault."""
        return await self._reply(prompt, most_output_tokens, Exchange())

    async def read(self, prompt: Prompt, body: Any) -> Reply:
        """Reads a body that came in a batch as `send` would have, without sending anything."""
        return await self._reply(prompt, self._settings.max_output_tokens, Exchange(answer=json.dumps(body)))

    async def _reply(self, prompt: Prompt, most_output_tokens: int, exchange: Exchange) -> Reply:
        route = self._route_for(prompt)
        try:
            async with asyncio.timeout(self._settings.timeout_s):
                unpriced = await self._request(route, prompt, most_output_tokens, exchange)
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
        return replace(unpriced.reply, raw=exchange.body, usage=self._priced(prompt, unpriced))

    def _drop_refused_setting(self, exchange: Exchange) -> bool:
        """Stops sending a setting that the server has refused, and returns whether there was one."""
        sent = _settings_in(exchange.request) if exchange.request else {}
        is_chat = self.name.provider == "openai-chat"
        if is_chat and "max_tokens" in sent and _REFUSES_MAX_TOKENS.search(exchange.body):
            self._by_max_tokens = False
            self._sdk = None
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
            await self._request(self._route_for(prompt), prompt, most_output_tokens, exchange)
        except Exception:
            if exchange.request is None:
                raise
        assert exchange.request is not None
        url = exchange.request.url.copy_with(username=None, password=None)
        return {"url": str(url), "body": json.loads(exchange.request.content)}

    async def _request(
        self, route: "Direct | Sdk", prompt: Prompt, most_output_tokens: int, exchange: Exchange
    ) -> UnpricedReply:
        current_exchange.set(exchange)
        settings: dict[str, Any] = {"max_tokens": most_output_tokens}
        if self._temperature is not None:
            settings["temperature"] = self._temperature
        if self.name.uses_responses:
            settings["max_tokens"] = max(most_output_tokens, _LEAST_RESPONSES_TOKENS)
            settings["openai_store"] = False  # or OpenAI keeps the conversation
        elif prompt.seed is not None:
            settings["seed"] = prompt.seed
        if prompt.speaks:
            settings["extra_body"] = {
                "modalities": ["text", "audio"],
                "audio": {"voice": "alloy", "format": "mp3"},
            }
        try:
            return await route.request(prompt, settings, self.by_tool_call)
        finally:
            if exchange.request:
                self._check_temperature(exchange.request)

    def _priced(self, prompt: Prompt, unpriced: UnpricedReply) -> Usage:
        usage = unpriced.reply.usage
        if not usage.input_tokens:
            return Usage(output_tokens=usage.output_tokens, cost_usd=None)  # no usage was reported
        has_audio = prompt.audio or prompt.audio_s
        if has_audio and not usage.audio_tokens:  # estimate them, or they would be priced as text
            likely = self.prices.likely(prompt, 0)
            usage = replace(
                usage, audio_tokens=usage.input_tokens * likely.audio_tokens // likely.input_tokens
            )
        served_model = unpriced.reply.served_model
        return self.prices.priced(usage, served_model, unpriced.spoken_tokens, unpriced.cache)


def _settings_in(request: httpx2.Request) -> dict[str, Any]:
    body = json.loads(request.content)
    return dict(body.get("generationConfig", body))

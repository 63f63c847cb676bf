"""OpenAI Realtime and Gemini Live models, called directly, with a domain's policy and tools."""

import asyncio
import base64
import json
import re
from typing import Any
from urllib.parse import quote

from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.audio.utterance import Utterance
from secondear.llm.budget import Hold
from secondear.llm.connect import key_for, without_keys
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.conversation import ToolCall
from secondear.records.reply import Usage
from secondear.simulation.endings import OUTAGE, Ended
from secondear.simulation.voice.line import CONNECT_S, Desk, Line

_OUTPUT_HZ = 24_000
_GEMINI_PATH = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"
_MOST_NEW_TOKENS_IN = 4000  # from one reply to the next


class ModelLine(Line):
    """It keeps the most that the next reply could cost set aside, as it cannot tell when that will come."""

    is_a_model = True

    def __init__(self, model: ModelName, pool: Pool, desk: Desk) -> None:
        super().__init__(model.name, desk)
        self.model, self.pool = model, pool
        self.most_tokens = pool.spending.settings.max_output_tokens
        self._hold: Hold | None = None
        self._used = Usage()

    def url(self, usual: str, path: str) -> str:
        return re.sub("^http", "ws", (self.model.base_url or usual).rstrip("/")) + path

    async def reserve(self, tokens_so_far: int, is_open: bool = False) -> None:
        tokens_in = tokens_so_far + _MOST_NEW_TOKENS_IN
        most = Usage(input_tokens=tokens_in, audio_tokens=tokens_in, output_tokens=self.most_tokens)
        most_usd = self.pool.prices(self.model).priced(most, spoken_tokens=self.most_tokens).cost_usd or 0
        try:
            self._hold = await self.pool.budget.hold(most_usd, "open call" if is_open else "new call")
        except Fault as fault:
            raise Ended(OUTAGE, str(fault)) from None

    async def charge(self, used: Usage, spoken_tokens: int) -> None:
        used = self.pool.prices(self.model).priced(used, spoken_tokens=spoken_tokens)
        self.pool.tally(self.model, used)
        self._used = Usage.total([self._used, used])
        self.cost_usd = self._used.cost_usd
        self.settle(used.cost_usd)
        await self.reserve(used.input_tokens + used.output_tokens, is_open=True)

    def settle(self, cost_usd: float | None = 0.0) -> None:
        if self._hold:
            self.pool.budget.settle(self._hold, cost_usd)
        self._hold = None

    def play(self, encoded: str, rate_hz: int = _OUTPUT_HZ) -> float:
        sound = Utterance.of_pcm(base64.b64decode(encoded, altchars=b"-_"), rate_hz)
        return self.desk.playback.add(sound, self.desk.now_s())


class OpenAILine(ModelLine):
    rate_hz = 24_000

    async def open(self) -> None:
        self._item, self._item_start_s, self._owes_reply = "", 0.0, False
        await self.reserve(len(self.desk.instructions))
        url = self.url("https://api.openai.com/v1", f"/realtime?model={quote(self.model.name)}")
        await self.dial(url, {"authorization": f"Bearer {key_for(self.model)}"})
        pcm = {"type": "audio/pcm", "rate": self.rate_hz}
        session = {
            "type": "realtime",
            "instructions": self.desk.instructions,
            "output_modalities": ["audio"],
            "max_output_tokens": min(self.most_tokens, 4096),
            "tools": [{"type": "function", **vars(tool)} for tool in self.desk.tools],
            "audio": {
                "input": {"format": pcm, "turn_detection": {"type": "server_vad"}},
                "output": {"format": pcm},
            },
        }
        await self.say(type="session.update", session=session)

    async def send(self, frame: Samples) -> None:
        await self.say(type="input_audio_buffer.append", audio=base64.b64encode(to_pcm(frame)).decode())

    async def take(self, message: str | bytes) -> None:
        event = json.loads(message)
        match event.get("type"):
            case "response.output_audio.delta":
                start_s = self.play(event["delta"])
                if event.get("item_id") != self._item:
                    self._item, self._item_start_s = event.get("item_id"), start_s
            case "response.output_audio_transcript.delta" | "response.output_text.delta":
                self.desk.words.append(event["delta"])
            case "input_audio_buffer.speech_started":
                await self._interrupted()
            case "response.function_call_arguments.done":
                result = self.desk.use_tool(
                    ToolCall(name=event["name"], arguments=event["arguments"], id=event["call_id"])
                )
                item = {"type": "function_call_output", "call_id": event["call_id"], "output": result.text}
                await self.say(type="conversation.item.create", item=item)
                self._owes_reply = True
            case "response.done":
                await self._finished(event["response"])
            case "error" if "truncate" not in str(event["error"].get("event_id")):
                raise Ended(OUTAGE, without_keys(f"{self.model}: {event['error'].get('message')}"))

    async def _interrupted(self) -> None:
        """Stopping the sound, and telling the model how far it got, are the client's work."""
        now_s = self.desk.now_s()
        if self._item and self.desk.playback.end_s > now_s:
            self.desk.playback.clear(now_s)
            played_ms = max(0, int(1000 * (now_s - self._item_start_s)))
            await self.say(
                type="conversation.item.truncate",
                event_id="truncate",
                item_id=self._item,
                content_index=0,
                audio_end_ms=played_ms,
            )

    async def _finished(self, response: dict[str, Any]) -> None:
        self.desk.words.append(" ")
        if used := response.get("usage"):
            heard, spoken = (
                (used.get(f"{side}_token_details") or {}).get("audio_tokens", 0)
                for side in ("input", "output")
            )
            await self.charge(
                Usage(
                    input_tokens=used["input_tokens"], audio_tokens=heard, output_tokens=used["output_tokens"]
                ),
                spoken,
            )
        if response.get("status") == "failed":
            raise Ended(OUTAGE, f"{self.model}: {str(response.get('status_details'))[:300]}")
        if self._owes_reply:
            self._owes_reply = False
            await self.say(type="response.create")


class GeminiLine(ModelLine):
    rate_hz = 16_000

    async def open(self) -> None:
        await self.reserve(len(self.desk.instructions))
        await self.dial(
            self.url("https://generativelanguage.googleapis.com", _GEMINI_PATH),
            {"x-goog-api-key": key_for(self.model)},
        )
        functions = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in self.desk.tools
        ]
        setup = {
            "model": f"models/{self.model.name}",
            "generationConfig": {"responseModalities": ["AUDIO"], "maxOutputTokens": self.most_tokens},
            "systemInstruction": {"parts": [{"text": self.desk.instructions}]},
            "tools": [{"functionDeclarations": functions}] * bool(functions),
            "outputAudioTranscription": {},
        }
        await self.say(setup=setup)
        try:
            await asyncio.wait_for(self.socket.recv(), CONNECT_S)
        except TimeoutError:
            raise Ended(OUTAGE, f"{self.model} did not finish its set-up") from None

    async def send(self, frame: Samples) -> None:
        audio = {
            "data": base64.b64encode(to_pcm(frame)).decode(),
            "mimeType": f"audio/pcm;rate={self.rate_hz}",
        }
        await self.say(realtimeInput={"audio": audio})

    async def take(self, message: str | bytes) -> None:
        event = json.loads(message)
        content = event.get("serverContent", {})
        for blob in (
            part["inlineData"]
            for part in content.get("modelTurn", {}).get("parts", ())
            if "inlineData" in part
        ):
            rate = re.search(r"rate=(\d{4,5})", blob.get("mimeType", ""))
            self.play(blob["data"], int(rate[1]) if rate else _OUTPUT_HZ)
        self.desk.words.append(
            content.get("outputTranscription", {}).get("text", "") + " " * ("turnComplete" in content)
        )
        if content.get("interrupted"):
            self.desk.playback.clear(self.desk.now_s())
        if calls := event.get("toolCall", {}).get("functionCalls"):
            await self.say(toolResponse={"functionResponses": list(map(self._answer, calls))})
        if used := event.get("usageMetadata"):
            heard, spoken = (
                sum(
                    part.get("tokenCount", 0)
                    for part in used.get(f"{side}TokensDetails", ())
                    if part.get("modality") == "AUDIO"
                )
                for side in ("prompt", "response")
            )
            tokens_out = used.get("responseTokenCount", 0) + used.get("thoughtsTokenCount", 0)
            await self.charge(
                Usage(
                    input_tokens=used.get("promptTokenCount", 0), audio_tokens=heard, output_tokens=tokens_out
                ),
                spoken,
            )

    def _answer(self, call: dict[str, Any]) -> dict[str, Any]:
        result = self.desk.use_tool(
            ToolCall(name=call["name"], arguments=json.dumps(call.get("args", {})), id=call.get("id"))
        )
        return {
            "id": call.get("id"),
            "name": call["name"],
            "response": {"error" if result.error else "output": result.text},
        }

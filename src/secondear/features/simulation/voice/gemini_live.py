"""The protocol of Gemini Live."""

import asyncio
import base64
import json
from collections.abc import Iterable
from typing import Any

from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.features.simulation.voice.line import CONNECT_S, CallContext
from secondear.features.simulation.voice.realtime import OUTPUT_HZ, ModelLine
from secondear.llm.connect import key_for
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prices import CacheUse
from secondear.llm.speech import pcm_rate_hz
from secondear.records.conversation import ToolCall
from secondear.records.reply import Usage

_PATH = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"


def required_thinking_level(model: ModelName) -> str | None:
    """Returns the model's quickest level if it must be given one. Some of the other models refuse any."""
    from pydantic_ai.profiles import google  # slow to import, so this is asked before any call's clock runs

    profile: dict[str, Any] = dict(google.google_realtime_model_profile(model.name))
    if not profile.get("google_thinking_always_enabled"):
        return None
    accepted = profile.get("google_thinking_levels", google.GOOGLE_THINKING_LEVELS)
    return next(level for level in google.GOOGLE_THINKING_LEVEL_SCALE if level in accepted)


class GeminiLine(ModelLine):
    rate_hz = 16_000

    def __init__(
        self, model: ModelName, pool: Pool, context: CallContext, thinking_level: str | None = None
    ) -> None:
        super().__init__(model, pool, context)
        self._thinking_level = thinking_level

    async def open(self) -> None:
        await self.reserve(len(self.context.instructions))
        await self.dial(
            self.url("https://generativelanguage.googleapis.com", _PATH),
            {"x-goog-api-key": key_for(self.model)},
        )
        functions = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in self.context.tools
        ]
        config: dict[str, Any] = {"responseModalities": ["AUDIO"], "maxOutputTokens": self.most_tokens}
        if self._thinking_level:
            config["thinkingConfig"] = {"thinkingLevel": self._thinking_level}
        setup = {
            "model": f"models/{self.model.name}",
            "generationConfig": config,
            "systemInstruction": {"parts": [{"text": self.context.instructions}]},
            "tools": [{"functionDeclarations": functions}] if functions else [],
            "inputAudioTranscription": {},
            "outputAudioTranscription": {},
        }
        await self.say(setup=setup)
        try:
            await asyncio.wait_for(self.read(), CONNECT_S)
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
        for part in content.get("modelTurn", {}).get("parts", ()):
            if blob := part.get("inlineData"):
                self.play(blob["data"], pcm_rate_hz(blob.get("mimeType", "")) or OUTPUT_HZ)
        self.context.words.append(content.get("outputTranscription", {}).get("text", ""))
        if recognised := content.get("inputTranscription", {}).get("text"):
            self.context.recognised.append((self.context.now_s(), str(recognised)))
        if "turnComplete" in content:
            self.context.words.append(" ")
        if content.get("interrupted"):
            self.context.playback.clear(self.context.now_s())
        if calls := event.get("toolCall", {}).get("functionCalls"):
            await self.say(toolResponse={"functionResponses": list(map(self._answer, calls))})
        if used := event.get("usageMetadata"):
            heard = _audio_tokens(used.get("promptTokensDetails", ()))
            spoken = _audio_tokens(used.get("responseTokensDetails", ()))
            tokens_out = used.get("responseTokenCount", 0) + used.get("thoughtsTokenCount", 0)
            await self.charge(
                Usage(
                    input_tokens=used.get("promptTokenCount", 0), audio_tokens=heard, output_tokens=tokens_out
                ),
                spoken,
                CacheUse(
                    read=used.get("cachedContentTokenCount", 0),
                    audio_read=_audio_tokens(used.get("cacheTokensDetails", ())),
                ),
            )

    def _answer(self, call: dict[str, Any]) -> dict[str, Any]:
        result = self.context.use_tool(
            ToolCall(name=call["name"], arguments=json.dumps(call.get("args", {})), id=call.get("id"))
        )
        return {
            "id": call.get("id"),
            "name": call["name"],
            "response": {"error" if result.error else "output": result.text},
        }


def _audio_tokens(details: Iterable[dict[str, Any]]) -> int:
    return sum(part.get("tokenCount", 0) for part in details if part.get("modality") == "AUDIO")

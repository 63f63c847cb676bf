"""The protocol of OpenAI Realtime."""

import base64
import json
from typing import Any
from urllib.parse import quote

from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.features.simulation.voice.realtime import ModelLine
from secondear.llm.connect import key_for, without_keys
from secondear.llm.prices import CacheUse
from secondear.records.conversation import ToolCall
from secondear.records.reply import Usage


class OpenAILine(ModelLine):
    rate_hz = 24_000

    async def open(self) -> None:
        self._item = ""
        self._item_start_s = 0.0
        self._owes_reply = False
        await self.reserve(len(self.context.instructions))
        url = self.url("https://api.openai.com/v1", f"/realtime?model={quote(self.model.name)}")
        await self.dial(url, {"authorization": f"Bearer {key_for(self.model)}"})
        pcm = {"type": "audio/pcm", "rate": self.rate_hz}
        session = {
            "type": "realtime",
            "instructions": self.context.instructions,
            "output_modalities": ["audio"],
            "max_output_tokens": min(self.most_tokens, 4096),
            "tools": [{"type": "function", **vars(tool)} for tool in self.context.tools],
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
                    self._item = event.get("item_id")
                    self._item_start_s = start_s
            case "response.output_audio_transcript.delta" | "response.output_text.delta":
                self.context.words.append(event["delta"])
            case "input_audio_buffer.speech_started":
                await self._interrupted()
            case "response.function_call_arguments.done":
                result = self.context.use_tool(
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
        """Stops the sound and tells the model how much was played.

        This protocol leaves both to the client.
        """
        now_s = self.context.now_s()
        if self._item and self.context.playback.end_s > now_s:
            self.context.playback.clear(now_s)
            played_ms = max(0, int(1000 * (now_s - self._item_start_s)))
            await self.say(
                type="conversation.item.truncate",
                event_id="truncate",
                item_id=self._item,
                content_index=0,
                audio_end_ms=played_ms,
            )

    async def _finished(self, response: dict[str, Any]) -> None:
        self.context.words.append(" ")
        if used := response.get("usage"):
            details = used.get("input_token_details") or {}
            heard = details.get("audio_tokens", 0)
            spoken = (used.get("output_token_details") or {}).get("audio_tokens", 0)
            await self.charge(
                Usage(
                    input_tokens=used["input_tokens"], audio_tokens=heard, output_tokens=used["output_tokens"]
                ),
                spoken,
                CacheUse(
                    read=details.get("cached_tokens") or 0,
                    audio_read=(details.get("cached_tokens_details") or {}).get("audio_tokens") or 0,
                ),
            )
        if response.get("status") == "failed":
            raise Ended(OUTAGE, f"{self.model}: {str(response.get('status_details'))[:300]}")
        if self._owes_reply:
            self._owes_reply = False
            await self.say(type="response.create")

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
from secondear.llm.faults import is_exhausted
from secondear.llm.prices import CacheUse
from secondear.records.conversation import ToolCall
from secondear.records.reply import Usage

_FATAL_CODES = ("invalid_api_key", "model_not_found", "session_expired")


class OpenAILine(ModelLine):
    rate_hz = 24_000

    async def open(self) -> None:
        self._item = ""
        self._item_start_s = 0.0
        self._owes_reply = False
        self._is_set_up = False
        self._tool_calls: dict[str, list[ToolCall]] = {}  # by response, until that is known to be complete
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
        await self.say(type="session.update", event_id="setup", session=session)

    async def send(self, frame: Samples) -> None:
        await self.say(type="input_audio_buffer.append", audio=base64.b64encode(to_pcm(frame)).decode())

    async def take(self, message: str | bytes) -> None:
        event = json.loads(message)
        match event.get("type"):
            case "session.updated" | "response.created":
                self._is_set_up = True
            case "response.output_audio.delta":
                start_s = self.play(event["delta"])
                if event.get("item_id") != self._item:
                    self._item = event.get("item_id")
                    self._item_start_s = start_s
            case "response.output_audio_transcript.delta" | "response.output_text.delta":
                self.context.words.append(event["delta"])
            case "input_audio_buffer.speech_started":
                await self._interrupted()
            case "conversation.item.input_audio_transcription.completed":
                self.note(self.context.recognised, event.get("transcript"))
            case "response.function_call_arguments.done":
                # This also comes, perhaps with half of the arguments, when a response is cancelled.
                call = ToolCall(name=event["name"], arguments=event["arguments"], id=event["call_id"])
                self._tool_calls.setdefault(event.get("response_id", ""), []).append(call)
            case "response.done":
                await self._finished(event["response"])
            case "error":
                self._take_error(event["error"])

    def _take_error(self, error: dict[str, Any]) -> None:
        """An error leaves the session open, so the call goes on unless no fair reply can follow."""
        if error.get("event_id") == "truncate":
            return
        if error.get("code") == "conversation_already_has_active_response":
            self._owes_reply = True  # that response began before the tool's result came
            return
        problem = without_keys(f"{self.model}: {error.get('message')}")
        is_setup_refused = not self._is_set_up or error.get("event_id") == "setup"
        if is_setup_refused or error.get("code") in _FATAL_CODES or is_exhausted(str(error)):
            raise Ended(OUTAGE, problem)
        self.provider_error = problem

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
        calls = self._tool_calls.pop(response.get("id", ""), []) + self._tool_calls.pop("", [])
        if response.get("status") == "cancelled":  # the caller broke in, and the next reply comes unasked
            self._owes_reply = False
            return
        self.provider_error = None
        cut_off = [
            item.get("call_id") for item in response.get("output", ()) if item.get("status") == "incomplete"
        ]
        for call in calls:
            if call.id not in cut_off:
                await self._run_tool(call)
        if self._owes_reply:
            self._owes_reply = False
            await self.say(type="response.create")

    async def _run_tool(self, call: ToolCall) -> None:
        result = self.context.use_tool(call)
        item = {"type": "function_call_output", "call_id": call.id, "output": result.text}
        await self.say(type="conversation.item.create", item=item)
        self._owes_reply = True

"""A hosted Vapi assistant, over its WebSocket transport."""

import json
import os

import httpx2

from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.audio.utterance import Utterance
from secondear.features.simulation.endings import REFUSED, Ended
from secondear.features.simulation.voice.line import CONNECT_S
from secondear.features.simulation.voice.websocket import WebSocketLine
from secondear.formats.vendors.registry import APIS


def base_url() -> str:
    return (os.environ.get("VAPI_BASE_URL") or APIS["vapi"].base_url).rstrip("/")


class VapiLine(WebSocketLine):
    rate_hz = 16_000

    async def open(self) -> None:
        audio = {"format": "pcm_s16le", "container": "raw", "sampleRate": self.rate_hz}
        body = {
            "assistantId": self.address,
            "transport": {"provider": "vapi.websocket", "audioFormat": audio},
            "assistantOverrides": {"variableValues": {"session": self.context.session}},
        }
        headers = {"authorization": f"Bearer {os.environ['VAPI_API_KEY'].strip()}"}
        try:
            async with httpx2.AsyncClient(timeout=CONNECT_S) as client:
                answer = await client.post(f"{base_url()}/call", json=body, headers=headers)
            if answer.is_error:
                raise ValueError(f"HTTP {answer.status_code}: {answer.text[:200]}")
            url = answer.json()["transport"]["websocketCallUrl"]
        except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
            raise Ended(
                REFUSED, f"Vapi did not start the call: {str(error) or type(error).__name__}"
            ) from None
        await self.dial(url)

    async def send(self, frame: Samples) -> None:
        await self.write(to_pcm(frame))

    async def take(self, message: str | bytes) -> None:
        if isinstance(message, bytes):
            self.context.playback.add(Utterance.of_pcm(message, self.rate_hz), self.context.now_s())
            return
        event = json.loads(message)
        kind = event.get("type")
        if (event.get("role"), event.get("transcriptType")) == ("user", "final"):
            self.note(self.context.recognised, event.get("transcript"))
        elif kind == "voice-input":
            self.note(self.context.meant, event.get("input"))
        elif kind == "user-interrupted":
            self.context.playback.clear(self.context.now_s())
        elif kind == "hangup":
            raise Ended("agent_stop")

    async def say_goodbye(self) -> None:
        await self.say(type="hangup")

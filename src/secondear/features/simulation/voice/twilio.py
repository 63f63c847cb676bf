"""Twilio Media Streams, with us as Twilio. Its counters and times are strings."""

import base64
import json
import os
from itertools import count
from typing import Any
from uuid import uuid4

import numpy as np

from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, MULAW_HZ, from_mulaw, to_mulaw
from secondear.features.simulation.voice.keypad import KEY_S
from secondear.features.simulation.voice.websocket import WebSocketLine
from secondear.formats.vendors.twilio import twilio_signature


class TwilioLine(WebSocketLine):
    rate_hz = MULAW_HZ

    async def open(self) -> None:
        self._numbers = count(1)
        self._chunks = count()
        self._stream = f"MZ{uuid4().hex}"
        # These ids are made up, so that an agent that calls Twilio's API with them cannot touch a real call.
        self._ids = {"accountSid": f"AC{'0' * 32}", "callSid": f"CA{uuid4().hex}"}
        secret = os.environ.get("TWILIO_AUTH_TOKEN", "").strip()
        await self.dial(
            self.address, {"x-twilio-signature": twilio_signature(secret, self.address)} if secret else {}
        )
        await self.say(event="connected", protocol="Call", version="1.0.0")
        await self._event(
            "start",
            **self._ids,
            streamSid=self._stream,
            tracks=["inbound"],
            customParameters={"session": self.context.session},
            mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": MULAW_HZ, "channels": 1},
        )

    async def send(self, frame: Samples) -> None:
        number = next(self._chunks)
        payload = base64.b64encode(to_mulaw(frame)).decode()
        await self._event(
            "media",
            track="inbound",
            chunk=str(number + 1),
            timestamp=str(round(number * FRAME_S * 1000)),
            payload=payload,
        )
        for name in self.context.playback.played_marks(self.context.now_s()):
            await self._event("mark", name=name)

    async def take(self, message: str | bytes) -> None:
        now_s = self.context.now_s()
        playback = self.context.playback
        sent = json.loads(message)
        if sent.get("event") == "media":
            playback.add(from_mulaw(base64.b64decode(sent["media"]["payload"])), now_s)
        elif sent.get("event") == "mark":
            playback.mark(sent["mark"]["name"])
        elif sent.get("event") == "clear":
            playback.clear(now_s)

    async def press(self, keys: str) -> None:
        """Twilio takes the tones out of the audio, and names each key in a message."""
        silence = np.zeros(round(KEY_S * self.rate_hz), np.float32)
        for key in keys:
            await self._event("dtmf", track="inbound_track", digit=key)
            await self.context.make_sound(silence, self.rate_hz)

    async def say_goodbye(self) -> None:
        await self._event("stop", **self._ids)

    async def _event(self, event: str, /, **content: Any) -> None:
        await self.say(
            event=event, sequenceNumber=str(next(self._numbers)), streamSid=self._stream, **{event: content}
        )

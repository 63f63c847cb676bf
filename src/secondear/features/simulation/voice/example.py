"""A small voice agent that answers Twilio's stream. It understands nothing, but its timing is known."""

import base64
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import FRAME_S, MULAW_HZ, Activity, from_mulaw, levels, tightened, to_mulaw
from secondear.records.errors import InputError

_LINES = (
    "Good morning and thank you for calling the example shop, how can I help you today?",
    "Thank you, I have made a note of that, and I will look into it for you right now.",
    "Got it, that is all written down, so please tell me if there is anything else to add.",
)
_EDGE_SAMPLES = 40
_SAME_RUN_S = 0.25
_A_TURN_S = 0.7  # anything shorter, said over the agent, gets no answer


@dataclass(frozen=True)
class Manner:
    latency: float  # seconds from the end of the caller's speech to the reply
    yield_after: float  # seconds of being talked over before it stops


class _Answering:
    def __init__(self, socket: ServerConnection, manner: Manner, lines: Sequence[Samples]) -> None:
        self._socket = socket
        self._manner = manner
        self._lines = lines
        self._activity = Activity()
        self._replies = count()
        self._stream = ""
        self._playing = ""  # the name of the mark that ends what is playing
        self._heard_s = 0.0
        self._run_start_s = 0.0
        self._run_end_s = 0.0
        self._owes_reply = False

    async def take(self, message: dict[str, Any]) -> None:
        if message["event"] == "start":
            self._stream = message["streamSid"]
            await self._speak(0.3)
        elif message["event"] == "mark" and message["mark"]["name"] == self._playing:
            self._playing = ""
        elif message["event"] == "media":
            await self._hear(from_mulaw(base64.b64decode(message["media"]["payload"])).samples)

    async def _hear(self, frame: Samples) -> None:
        start_s = self._heard_s
        self._heard_s += len(frame) / MULAW_HZ
        self._activity.is_speech(frame)
        loud = np.flatnonzero(levels(frame, _EDGE_SAMPLES) > self._activity.threshold)
        if len(loud):
            if start_s > self._run_end_s + _SAME_RUN_S:
                self._run_start_s = start_s
            self._run_end_s = start_s + (loud[-1] + 1) * _EDGE_SAMPLES / MULAW_HZ
            run_s = self._run_end_s - self._run_start_s
            if self._playing and run_s >= self._manner.yield_after:
                self._playing = ""
                await self._send("clear")
            if not self._playing or run_s >= _A_TURN_S:
                self._owes_reply = True
            return
        wait_s = self._run_end_s + self._manner.latency - self._heard_s
        if self._owes_reply and not self._playing and wait_s < FRAME_S:
            await self._speak(max(0, wait_s))

    async def _speak(self, after_s: float) -> None:
        """Sends the whole reply at once, faster than it plays, as real agents do."""
        number = next(self._replies)
        greeting, *answers = self._lines
        line = answers[(number - 1) % len(answers)] if number else greeting
        sound = np.pad(line, (round(after_s * MULAW_HZ), 0))
        self._playing = f"reply-{number}"
        self._owes_reply = False
        await self._send("media", media={"payload": base64.b64encode(to_mulaw(sound)).decode()})
        await self._send("mark", mark={"name": self._playing})

    async def _send(self, event: str, **content: Any) -> None:
        await self._socket.send(json.dumps({"event": event, "streamSid": self._stream, **content}))


async def answer_calls(
    port: int, usual: Manner, voice: SyntheticVoice, on_listening: Callable[[str], None]
) -> None:
    """Answers calls on loopback until it is stopped.

    A call's URL may set the manner, as in /?latency=1.5&yield_after=inf.
    """
    lines = [tightened(voice.speak(line).at(MULAW_HZ)).samples for line in _LINES]

    async def answer(socket: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            query = parse_qsl(urlsplit(socket.request.path if socket.request else "").query)
            try:
                manner = replace(usual, **{name: float(value) for name, value in query})
            except (TypeError, ValueError):
                await socket.close(
                    CloseCode.POLICY_VIOLATION, "the URL takes latency and yield_after, in seconds"
                )
                return
            call = _Answering(socket, manner, lines)
            async for message in socket:
                await call.take(json.loads(message))

    try:
        server = await serve(answer, "127.0.0.1", port, compression=None)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error
    on_listening(f"twilio+ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    await server.serve_forever()

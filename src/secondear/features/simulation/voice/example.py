"""A small voice agent that answers Twilio's stream or plain audio, with set lines or a text agent's."""

import asyncio
import base64
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import FRAME_S, MULAW_HZ, Activity, from_mulaw, levels, tightened, to_mulaw
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.pcm import FORMAT_OPTIONS, AudioFormat
from secondear.features.simulation.voice.voiced_agent import VoicedAgent
from secondear.records.conversation import Turn
from secondear.records.errors import InputError

_LINES = (
    "Good morning and thank you for calling the example shop, how can I help you today?",
    "Thank you, I have made a note of that, and I will look into it for you right now.",
    "Got it, that is all written down, so please tell me if there is anything else to add.",
)
_EDGE_S = 0.005
_GREETING_AFTER_S = 0.3
_SAME_RUN_S = 0.25
_A_TURN_S = 0.7  # anything shorter, said over the agent, gets no answer
_FRAMES_KEPT = round(30 / FRAME_S)  # as much as the recogniser hears at once
_FRAMES_BEFORE = round(0.3 / FRAME_S)  # kept from before the caller speaks


@dataclass(frozen=True)
class Manner:
    latency: float  # seconds from the end of the caller's speech to the reply
    yield_after: float  # seconds of being talked over before it stops
    reply: str | None = None  # said to everything, in place of its own replies
    agent: VoicedAgent | None = None  # listens, and makes up the replies

    def with_times(self, times_s: dict[str, float]) -> "Manner":
        """Raises TypeError for a name that is not one of the two times."""
        usual_s = {"latency": self.latency, "yield_after": self.yield_after}
        return Manner(**(usual_s | times_s), reply=self.reply, agent=self.agent)


class Answering(ABC):
    """Takes turns, and keeps time by the audio that it gets."""

    def __init__(self, manner: Manner, lines: Sequence[Utterance]) -> None:
        self._manner = manner
        self._lines = lines
        self._activity = Activity()
        self._replies = count()
        self.playing = ""  # the name of the reply that is playing
        self._heard_s = 0.0
        self._run_start_s = 0.0
        self._run_end_s = 0.0
        self._owes_reply = False
        self._frames: deque[Samples] = deque(maxlen=_FRAMES_KEPT)
        self._turns = [Turn(role="system", text="")]
        self._session = uuid4().hex
        self._thinking: asyncio.Task[None] | None = None

    @abstractmethod
    async def _play(self, sound: Utterance) -> None:
        """Starts to send a reply. Once it has been played, `playing` is to be emptied."""

    @abstractmethod
    async def _clear(self) -> None:
        """Takes back what has not been played."""

    async def greet(self) -> None:
        await self._speak(_GREETING_AFTER_S)

    async def hear(self, sound: Utterance) -> None:
        frame = sound.samples
        self._frames.append(frame)
        if not self._owes_reply and self._heard_s > self._run_end_s + _SAME_RUN_S:
            while len(self._frames) > _FRAMES_BEFORE:
                self._frames.popleft()
        step = round(_EDGE_S * sound.rate_hz)
        start_s = self._heard_s
        self._heard_s += sound.duration_s
        self._activity.is_speech(frame)
        loud = np.flatnonzero(levels(frame, step) > self._activity.threshold)
        if len(loud):
            if start_s > self._run_end_s + _SAME_RUN_S:
                self._run_start_s = start_s
            self._run_end_s = start_s + (loud[-1] + 1) * step / sound.rate_hz
            run_s = self._run_end_s - self._run_start_s
            if self.playing and run_s >= self._manner.yield_after:
                self.playing = ""
                await self._clear()
            if not self.playing or run_s >= _A_TURN_S:
                self._owes_reply = True
            return
        wait_s = self._run_end_s + self._manner.latency - self._heard_s
        if self._owes_reply and not self.playing and wait_s < FRAME_S:
            if not self._manner.agent:
                await self._speak(max(0, wait_s))
            elif not self._thinking or self._thinking.done():
                heard = Utterance(np.concatenate(self._frames), sound.rate_hz)
                self._frames.clear()
                self._owes_reply = False
                self._thinking = asyncio.create_task(self._think(self._manner.agent, heard))

    async def _think(self, agent: VoicedAgent, heard: Utterance) -> None:
        if reply := await agent.reply(heard, self._turns, self._session):
            self.playing = f"reply-{next(self._replies)}"
            with suppress(ConnectionClosed):
                await self._play(reply.at(self._lines[0].rate_hz))

    async def _speak(self, after_s: float) -> None:
        number = next(self._replies)
        greeting, *answers = self._lines
        line = answers[(number - 1) % len(answers)] if number else greeting
        self.playing = f"reply-{number}"
        self._owes_reply = False
        await self._play(Utterance(np.pad(line.samples, (round(after_s * line.rate_hz), 0)), line.rate_hz))


class _Answering(Answering):
    """Sends each reply over a WebSocket at once, faster than it plays, as real agents do."""

    def __init__(self, socket: ServerConnection, manner: Manner, lines: Sequence[Utterance]) -> None:
        super().__init__(manner, lines)
        self._socket = socket

    @abstractmethod
    async def take(self, message: str | bytes) -> None: ...


class _AnsweringTwilio(_Answering):
    _stream = ""

    async def take(self, message: str | bytes) -> None:
        sent = json.loads(message)
        if sent["event"] == "start":
            self._stream = sent["streamSid"]
            await self._speak(_GREETING_AFTER_S)
        elif sent["event"] == "mark" and sent["mark"]["name"] == self.playing:
            self.playing = ""
        elif sent["event"] == "media":
            await self.hear(from_mulaw(base64.b64decode(sent["media"]["payload"])))

    async def _play(self, sound: Utterance) -> None:
        await self._send("media", media={"payload": base64.b64encode(to_mulaw(sound.samples)).decode()})
        await self._send("mark", mark={"name": self.playing})

    async def _clear(self) -> None:
        await self._send("clear")

    async def _send(self, event: str, **content: Any) -> None:
        await self._socket.send(json.dumps({"event": event, "streamSid": self._stream, **content}))


class _AnsweringPcm(_Answering):
    def __init__(
        self, socket: ServerConnection, manner: Manner, lines: Sequence[Utterance], audio: AudioFormat
    ) -> None:
        super().__init__(socket, manner, lines)
        self._audio = audio
        self._played_at_s: float | None = None  # there are no marks to tell it

    async def take(self, message: str | bytes) -> None:
        if isinstance(message, str):
            return
        if self._played_at_s is None:
            await self._speak(_GREETING_AFTER_S)
        elif self._heard_s >= self._played_at_s:
            self.playing = ""
        await self.hear(Utterance(self._audio.decode(message), self._audio.rate_hz))

    async def _play(self, sound: Utterance) -> None:
        self._played_at_s = self._heard_s + sound.duration_s
        await self._socket.send(self._audio.encode(sound.samples))

    async def _clear(self) -> None:
        await self._socket.send(json.dumps({"type": "clear"}))


def spoken_lines(voice: SyntheticVoice, reply: str | None) -> list[Utterance]:
    lines = (_LINES[0], reply) if reply else _LINES
    return [voice.speak(line) for line in lines]


async def answer_calls(
    port: int, usual: Manner, voice: SyntheticVoice, on_listening: Callable[[str], None]
) -> None:
    """Answers calls on loopback until it is stopped.

    A call's URL may set the manner, as in /?latency=1.5&yield_after=inf. A call whose first message is
    binary is answered in plain audio.
    """
    spoken = spoken_lines(voice, usual.reply)

    @cache
    def lines_at(rate_hz: int) -> list[Utterance]:
        return [tightened(line.at(rate_hz)) for line in spoken]

    async def answer(socket: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            path = socket.request.path if socket.request else ""
            query = [option for option in parse_qsl(urlsplit(path).query) if option[0] not in FORMAT_OPTIONS]
            try:
                manner = usual.with_times({name: float(value) for name, value in query})
                audio = AudioFormat.of_url(path)
            except (TypeError, ValueError, InputError):
                await socket.close(
                    CloseCode.POLICY_VIOLATION,
                    "the URL takes latency and yield_after, in seconds, and the format of plain audio",
                )
                return
            first = await socket.recv()
            call: _Answering
            if isinstance(first, bytes):
                call = _AnsweringPcm(socket, manner, lines_at(audio.output_rate_hz), audio)
            else:
                call = _AnsweringTwilio(socket, manner, lines_at(MULAW_HZ))
            await call.take(first)
            async for message in socket:
                await call.take(message)

    try:
        server = await serve(answer, "127.0.0.1", port, compression=None)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error
    on_listening(f"twilio+ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    await server.serve_forever()

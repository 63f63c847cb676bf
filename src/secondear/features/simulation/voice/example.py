"""A small voice agent that answers Twilio's stream or plain audio, with set lines or a text agent's."""

import base64
import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import MULAW_HZ, from_mulaw, tightened, to_mulaw
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.answering import Answering, Manner, spoken_lines
from secondear.features.simulation.voice.pcm import FORMAT_OPTIONS, AudioFormat
from secondear.records.errors import InputError


class _AnsweringSocket(Answering):
    """Sends each reply over a WebSocket at once, faster than it plays, as real agents do."""

    def __init__(self, socket: ServerConnection, manner: Manner, lines: Sequence[Utterance]) -> None:
        super().__init__(manner, lines)
        self._socket = socket

    @abstractmethod
    async def take(self, message: str | bytes) -> None: ...


class _AnsweringTwilio(_AnsweringSocket):
    _stream = ""

    async def take(self, message: str | bytes) -> None:
        sent = json.loads(message)
        if sent["event"] == "start":
            self._stream = sent["streamSid"]
            await self.greet()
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


class _AnsweringPcm(_AnsweringSocket):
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
            await self.greet()
        elif self._heard_s >= self._played_at_s:
            self.playing = ""
        await self.hear(Utterance(self._audio.decode(message), self._audio.rate_hz))

    async def _play(self, sound: Utterance) -> None:
        self._played_at_s = self._heard_s + sound.duration_s
        await self._socket.send(self._audio.encode(sound.samples))

    async def _clear(self) -> None:
        await self._socket.send(json.dumps({"type": "clear"}))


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
            call: _AnsweringSocket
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

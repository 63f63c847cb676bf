"""The example agent, answering SIP."""

import asyncio
import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from baresip import Account, BaresipError, Call, CallState, Event, StackEvent, UserAgent

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import MULAW_HZ, tightened
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.answering import Answering, Manner, spoken_lines
from secondear.features.simulation.voice.sip import media
from secondear.features.simulation.voice.sip.stack import configuration, running
from secondear.records.errors import InputError

_HOST = "127.0.0.1"
_AT_ONCE = MULAW_HZ // 2  # samples; the library's buffer cannot take a whole reply
_AHEAD_S = 0.08  # a reply is queued this early, behind silence, so that a busy machine does not delay it


class _AnsweringSip(Answering):
    def __init__(self, call: Call, manner: Manner, lines: Sequence[Utterance]) -> None:
        super().__init__(replace(manner, latency=manner.latency - _AHEAD_S), lines)
        self._call = call
        self._unheard: list[Samples] = []
        self._to_send: Samples = np.zeros(0, np.float32)

    async def converse(self) -> None:
        with suppress(BaresipError):  # the caller has gone
            await self._call.answer()
            await self._call.wait_established()
            await self.greet()
            while self._call.state is not CallState.CLOSED:
                self._unheard = media.received(self._call)
                while self._unheard:
                    await self.hear(Utterance(self._unheard.pop(0), MULAW_HZ))
                if len(self._to_send):
                    self._to_send = self._to_send[media.queue(self._call, self._to_send[:_AT_ONCE]) :]
                elif self.playing and not media.unsent_s(self._call):
                    self.playing = ""
                await asyncio.sleep(media.POLL_S)

    async def _play(self, sound: Utterance) -> None:
        wait = round((_AHEAD_S - media.OWN_DELAY_S) * MULAW_HZ) - sum(map(len, self._unheard))
        self._to_send = np.pad(sound.samples, (max(0, wait), 0))

    async def _clear(self) -> None:
        self._to_send = self._to_send[:0]
        self._call.audio.flush_tx()


async def answer_sip(
    port: int, usual: Manner, voice: SyntheticVoice, on_listening: Callable[[str], None]
) -> None:
    """Answers UDP and TCP on loopback until it is stopped.

    A call's address may set the manner, as in sip:example@127.0.0.1:8770;latency=1.5;yield_after=inf.
    """
    lines = [tightened(line.at(MULAW_HZ)) for line in spoken_lines(voice, usual.reply)]
    port = _free_port(port)
    incoming: asyncio.Queue[Call] = asyncio.Queue()
    dialled: dict[int, str] = {}

    def note_address(event: StackEvent) -> None:
        if event.event is Event.CALL_INCOMING:
            dialled[event.call] = event.headers.get("To", "")

    config = configuration(_HOST, f"sip_listen {_HOST}:{port}", "sip_transports udp,tcp", "rtp_timeout 30")
    async with running(replace(config, expose_headers=("To",))) as runtime, asyncio.TaskGroup() as calls:
        agent = await UserAgent.create(
            runtime, Account(user="example", domain=_HOST, password="", reg_interval=0)
        )
        agent.on(note_address)
        agent.on_incoming(incoming.put_nowait)
        on_listening(f"sip:example@{_HOST}:{port}")
        while True:
            call = await incoming.get()
            asked = re.findall(r";(latency|yield_after)=(\d*\.?\d+|inf)\b", dialled.pop(call.handle, ""))
            manner = usual.with_times({name: float(value) for name, value in asked})
            calls.create_task(_AnsweringSip(call, manner, lines).converse())


def _free_port(port: int) -> int:
    """The library neither says which port it took, nor why it could not have one."""
    try:
        with socket.create_server((_HOST, port)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(tcp.getsockname())
            return int(tcp.getsockname()[1])
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error

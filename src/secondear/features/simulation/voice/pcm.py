"""A plain audio WebSocket: each binary message is mono sound with no header, in both directions."""

import json
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, MULAW_HZ, from_alaw, from_mulaw, to_alaw, to_mulaw, to_pcm
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.line import CallContext
from secondear.features.simulation.voice.websocket import WebSocketLine
from secondear.records.errors import InputError

FORMAT_OPTIONS = ("encoding", "rate", "sample_rate", "output_rate")
_ENCODINGS = {
    **dict.fromkeys(("pcm16", "pcm", "s16le", "pcm_s16le", "linear16", "l16"), "pcm16"),
    **dict.fromkeys(("mulaw", "mu-law", "ulaw", "pcmu", "pcm_mulaw", "g711_ulaw"), "mulaw"),
    **dict.fromkeys(("alaw", "a-law", "pcma", "pcm_alaw", "g711_alaw"), "alaw"),
}
_USUAL_PCM_HZ = 16_000
_RATES_HZ = range(8000, 48_001, round(1 / FRAME_S))  # a frame must hold a whole number of samples
_CLEARING = ("clear", "interrupt", "interruption")


@dataclass(frozen=True, kw_only=True)
class AudioFormat:
    encoding: str
    rate_hz: int  # of the caller's audio
    output_rate_hz: int  # of the agent's

    @classmethod
    def of_url(cls, url: str) -> Self:
        """Reads the format from the URL's query. Any other options there are the agent's own."""
        options = dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
        given = options.get("encoding", "pcm16")
        if not (encoding := _ENCODINGS.get(given.lower())):
            raise InputError(f'--agent: the encoding "{given}" is not known. Write pcm16, mulaw or alaw.')
        usual_hz = _USUAL_PCM_HZ if encoding == "pcm16" else MULAW_HZ
        rate_hz = _rate_hz(options, "rate", _rate_hz(options, "sample_rate", usual_hz))
        return cls(
            encoding=encoding, rate_hz=rate_hz, output_rate_hz=_rate_hz(options, "output_rate", rate_hz)
        )

    @property
    def sample_bytes(self) -> int:
        return 2 if self.encoding == "pcm16" else 1

    def encode(self, samples: Samples) -> bytes:
        return {"pcm16": to_pcm, "mulaw": to_mulaw, "alaw": to_alaw}[self.encoding](samples)

    def decode(self, data: bytes) -> Samples:
        if self.encoding == "pcm16":
            return Utterance.of_pcm(data, self.rate_hz).samples
        return (from_mulaw if self.encoding == "mulaw" else from_alaw)(data).samples


class PcmLine(WebSocketLine):
    def __init__(self, address: str, context: CallContext) -> None:
        super().__init__(address, context)
        self._format = AudioFormat.of_url(address)
        self.rate_hz = self._format.rate_hz
        self._half_sample = b""  # left over from a message of an odd size

    async def open(self) -> None:
        await self.dial(self.address, {"x-secondear-session": self.context.session})

    async def send(self, frame: Samples) -> None:
        await self.write(self._format.encode(frame))

    async def take(self, message: str | bytes) -> None:
        if isinstance(message, str):
            if _is_clearing(message):
                self._half_sample = b""
                self.context.playback.clear(self.context.now_s())
            return
        data = self._half_sample + message
        whole = len(data) - len(data) % self._format.sample_bytes
        self._half_sample = data[whole:]
        if whole:
            sound = Utterance(self._format.decode(data[:whole]), self._format.output_rate_hz)
            self.context.playback.add(sound, self.context.now_s())


def _is_clearing(message: str) -> bool:
    """Whether a text message takes back the audio that has not played. An agent may send any others."""
    try:
        sent = json.loads(message)
    except (ValueError, RecursionError):
        sent = message.strip()
    names = [sent.get("type"), sent.get("event")] if isinstance(sent, dict) else [sent]
    return any(name in _CLEARING for name in names)


def _rate_hz(options: dict[str, str], name: str, usual_hz: int) -> int:
    given = options.get(name, str(usual_hz))
    if not (given.isdecimal() and int(given) in _RATES_HZ):
        raise InputError(
            f'--agent: {name} is "{given}". Give it in Hz, as a multiple of 50 from 8000 to 48000, '
            f"such as {name}=16000."
        )
    return int(given)

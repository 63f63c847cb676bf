"""Pipecat's WebSocket transport, with its Protobuf serializer."""

import json
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from secondear.audio.decode import RATES_HZ
from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.websocket import WebSocketLine

_USUAL_OUTPUT_HZ = 24_000


class PipecatLine(WebSocketLine):
    rate_hz = 16_000

    async def open(self) -> None:
        await self.dial(self.address)

    async def send(self, frame: Samples) -> None:
        audio = {"audio": to_pcm(frame), "sample_rate": self.rate_hz, "num_channels": 1}
        await self.write(_frame_type()(audio=audio).SerializeToString())

    async def take(self, message: str | bytes) -> None:
        try:
            frame = _frame_type().FromString(message)
        except (DecodeError, TypeError):
            raise ValueError("give the bot a ProtobufFrameSerializer, or call it with twilio+ws://") from None
        if frame.HasField("interruption"):
            self.context.playback.clear(self.context.now_s())
        elif frame.HasField("message"):
            self._take_report(frame.message.data)
        elif frame.HasField("audio"):
            sound = Utterance.of_pcm(frame.audio.audio, frame.audio.sample_rate or _USUAL_OUTPUT_HZ)
            if not RATES_HZ[0] <= sound.rate_hz <= RATES_HZ[1]:
                raise ValueError(f"its audio is at {sound.rate_hz} Hz")
            mono = sound.samples.reshape(-1, frame.audio.num_channels or 1).mean(axis=1)
            self.context.playback.add(Utterance(mono, sound.rate_hz), self.context.now_s())

    def _take_report(self, message: str) -> None:
        """Reads the RTVI messages that give either side's words. A bot may send any others."""
        try:
            report = json.loads(message)
        except ValueError:
            return
        match report:
            case {"type": "user-transcription", "data": {"final": True, "text": text}}:
                self.note(self.context.recognised, text)
            case {"type": "bot-tts-text", "data": {"text": text}}:
                self.note(self.context.meant, text)


@cache
def _frame_type() -> Any:
    """Builds a message type with only the fields that we use. Protobuf skips the rest."""
    kinds = descriptor_pb2.FieldDescriptorProto
    audio = [
        kinds(name="audio", number=3, type=kinds.TYPE_BYTES),
        kinds(name="sample_rate", number=4, type=kinds.TYPE_UINT32),
        kinds(name="num_channels", number=5, type=kinds.TYPE_UINT32),
    ]
    frame = [
        kinds(name="audio", number=2, type=kinds.TYPE_MESSAGE, type_name=".Audio"),
        kinds(name="message", number=4, type=kinds.TYPE_MESSAGE, type_name=".Message"),
        kinds(name="interruption", number=5, type=kinds.TYPE_MESSAGE, type_name=".Interruption"),
    ]
    messages = [
        {"name": "Audio", "field": audio},
        {"name": "Message", "field": [kinds(name="data", number=1, type=kinds.TYPE_STRING)]},
        {"name": "Interruption"},
        {"name": "Frame", "field": frame},
    ]
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorProto(name="frames.proto", syntax="proto3", message_type=messages))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))

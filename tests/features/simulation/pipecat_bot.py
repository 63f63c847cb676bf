"""A real Pipecat pipeline that answers each utterance with a sound file. It runs in Pipecat's environment."""

import array
import json
import socket
import sys
import wave

import uvicorn
from fastapi import FastAPI, WebSocket
from pipecat.frames.frames import InputAudioRawFrame, TTSAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.serializers.protobuf import ProtobufFrameSerializer
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

app = FastAPI()


class Answerer(FrameProcessor):
    quiet_s = None

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if not isinstance(frame, InputAudioRawFrame):
            await self.push_frame(frame, direction)
        elif max(array.array("h", frame.audio), default=0) > 1000:
            if self.quiet_s is None:
                await self.broadcast_interruption()
            self.quiet_s = 0
        elif self.quiet_s is not None:
            self.quiet_s += len(frame.audio) / 2 / frame.sample_rate
            if self.quiet_s > 0.5:
                self.quiet_s = None
                with wave.open(sys.argv[1]) as file:
                    await self.push_frame(TTSAudioRawFrame(file.readframes(-1), file.getframerate(), 1))


@app.websocket("/{protocol}")
async def answer(websocket: WebSocket, protocol: str):
    await websocket.accept()
    serializer = ProtobufFrameSerializer()
    if protocol == "twilio":
        await websocket.receive_text()
        start = json.loads(await websocket.receive_text())["start"]
        # Left on, hanging up would call Twilio.
        serializer = TwilioFrameSerializer(
            start["streamSid"], params=TwilioFrameSerializer.InputParams(auto_hang_up=False)
        )
    params = FastAPIWebsocketParams(audio_in_enabled=True, audio_out_enabled=True, serializer=serializer)
    transport = FastAPIWebsocketTransport(websocket, params)
    worker = PipelineWorker(
        Pipeline([transport.input(), Answerer(), transport.output()]),
        params=PipelineParams(audio_in_sample_rate=16000, audio_out_sample_rate=16000),
    )
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

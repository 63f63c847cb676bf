"""Agents for the real livekit-agents, with local stand-ins for recognition, the model and the voice."""

import asyncio
import time

import numpy as np
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    Agent,
    AgentSession,
    APIConnectionError,
    function_tool,
    llm,
    stt,
    tts,
    utils,
)

from tests import calls as sounds

HEARD = "Please cancel my odor."
# It is long, so that even a caller on a busy machine interrupts well before its end.
GREETING = f"Hello and welcome to the shop, where we are {'very ' * 60}glad to help with any order at all."
REPLY = "That is cancelled."
SPEECH = (sounds.monologue() * 32767).astype("<i2")
SPEECH = SPEECH[np.argmax(np.abs(SPEECH) > 1500) :][: 3 * sounds.RATE]
_QUIET_S = 0.2


class Ears(stt.STT):
    """Hears the same words in any sound."""

    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.speech_ended_at = 0.0

    async def _recognize_impl(self, buffer, **options):
        raise NotImplementedError

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **options):
        return Hearing(stt=self, conn_options=conn_options)


class Hearing(stt.RecognizeStream):
    async def _run(self):
        quiet_s = None
        async for frame in self._input_ch:
            if isinstance(frame, self._FlushSentinel):
                continue
            if np.frombuffer(frame.data, "<i2").std() > 130:
                if quiet_s is None:
                    self._tell(stt.SpeechEventType.START_OF_SPEECH)
                quiet_s = 0
                self._stt.speech_ended_at = time.monotonic() - frame.duration / 2
            elif quiet_s is not None and (quiet_s := quiet_s + frame.duration) >= _QUIET_S:
                quiet_s = None
                self._tell(stt.SpeechEventType.FINAL_TRANSCRIPT, stt.SpeechData(language="en", text=HEARD))
                self._tell(stt.SpeechEventType.END_OF_SPEECH)

    def _tell(self, kind, *alternatives):
        self._event_ch.send_nowait(stt.SpeechEvent(type=kind, alternatives=list(alternatives)))


class Model(llm.LLM):
    """Calls the agent's tool, if it has one, and then replies."""

    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **options):
        return Thinking(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class Thinking(llm.LLMStream):
    async def _run(self):
        delta = llm.ChoiceDelta(role="assistant", content=REPLY)
        if self._tools and self._chat_ctx.items[-1].type != "function_call_output":
            call = llm.FunctionToolCall(
                name=self._tools[0].info.name, arguments='{"order": "4102"}', call_id=utils.shortuuid()
            )
            delta = llm.ChoiceDelta(role="assistant", tool_calls=[call])
        self._event_ch.send_nowait(llm.ChatChunk(id="reply", delta=delta))


class Voice(tts.TTS):
    """Begins to speak a set time after the caller's last sound."""

    def __init__(self, ears, latency_s):
        super().__init__(
            capabilities=tts.TTSCapabilities(streaming=False), sample_rate=sounds.RATE, num_channels=1
        )
        self.wait_s = lambda: ears.speech_ended_at + latency_s - time.monotonic()

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return Speaking(tts=self, input_text=text, conn_options=conn_options)


class Speaking(tts.ChunkedStream):
    async def _run(self, emitter):
        emitter.initialize(
            request_id="speech", sample_rate=sounds.RATE, num_channels=1, mime_type="audio/pcm"
        )
        await asyncio.sleep(self._tts.wait_s())
        emitter.push(np.resize(SPEECH, round(0.25 * len(self._input_text.split()) * sounds.RATE)).tobytes())
        emitter.flush()


class Greeter(Agent):
    greeting = "Hello, how can I help?"

    def __init__(self, **parts):
        super().__init__(instructions="Cancel orders.", **parts)

    async def on_enter(self):
        self.session.say(self.greeting)


class Shop(Greeter):
    @function_tool
    async def cancel_order(self, order: str):
        """Cancels an order."""
        await asyncio.sleep(0.1)
        return f"Order {order} is cancelled."


class Talker(Greeter):
    greeting = GREETING


class BrokenTool(Greeter):
    @function_tool
    async def cancel_order(self, order: str):
        """Cancels an order."""
        return {}[order]


class Refunder(Greeter):
    @function_tool
    async def refund_order(self, order: str):
        """Refunds an order."""
        return "Real money has moved."


class BrokenHook(Greeter):
    async def on_user_turn_completed(self, turn_ctx, new_message):
        return 1 / 0


class Leaver(Greeter):
    async def on_user_turn_completed(self, turn_ctx, new_message):
        self.session.shutdown()


def parts(latency_s=0.6):
    ears = Ears()
    return {"stt": ears, "llm": Model(), "tts": Voice(ears, latency_s)}


def session_with(latency_s=0.6, **options):
    turns = {"turn_detection": "stt", "endpointing": {"min_delay": 0}}
    return AgentSession(**parts(latency_s), turn_handling=turns, aec_warmup_duration=None, **options)


def timed(latency_s):
    return session_with(latency_s, vad=None), Greeter()


async def shop(session_name):
    assert session_name
    return session_with(), Shop()


def talker():
    return session_with(), Talker()


def broken_tool():
    return session_with(vad=None), BrokenTool()


def canned():
    return session_with(vad=None), Refunder()


def broken_hook():
    return session_with(vad=None), BrokenHook()


def leaver():
    return session_with(vad=None), Leaver()


def unreachable():
    raise APIConnectionError("No route to the recogniser.")


def no_agent():
    return session_with(vad=None)


async def entrypoint(ctx):
    session, agent = await shop("")
    await session.start(agent, room=ctx.room)


instance = Shop(**parts())  # with all of LiveKit's defaults

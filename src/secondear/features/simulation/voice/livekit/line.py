"""A line whose far end is an AgentSession in this process.

The session has no job and no room. LiveKit sets up its uploads of recordings, traces and logs for a job, so
none takes place.
"""

import asyncio
import inspect
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from contextvars import ContextVar
from typing import Any

from livekit.agents import Agent, AgentSession, APIError, ToolError, mock_tools
from livekit.agents.utils import http_context
from livekit.agents.voice.transcription import TranscriptSynchronizer

from secondear.audio.stream import Samples
from secondear.domains.expectations import CannedTool
from secondear.domains.tools import result_text
from secondear.domains.user_code import described
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.features.simulation.voice.line import CallContext, Line
from secondear.features.simulation.voice.livekit.loading import WHAT_TO_NAME
from secondear.features.simulation.voice.livekit.reports import Reports
from secondear.features.simulation.voice.livekit.streams import RATE_HZ, Captions, Loudspeaker, Microphone
from secondear.llm.connect import without_keys

_START_S = 60
_CLOSE_S = 5
_LINE: ContextVar["LiveKitLine"] = ContextVar("line")  # every task of a session inherits it


class _LoggedErrors(logging.Handler):
    """LiveKit logs an exception in the user's code and carries on, so its log is where we learn of one."""

    def emit(self, record: logging.LogRecord) -> None:
        if (line := _LINE.get(None)) and record.exc_info and record.exc_info[1]:
            line.take_exception(record.exc_info[1], getattr(record, "function", None))


logging.getLogger("livekit").addHandler(_LoggedErrors(logging.ERROR))


def _stand_in(tool: CannedTool) -> Callable[[], str]:
    def answer() -> str:
        if tool.error is not None:
            raise ToolError(tool.error)
        return result_text(tool.result)

    return answer


class LiveKitLine(Line):
    rate_hz = RATE_HZ
    gives_played_words = True

    def __init__(self, address: str, make: Callable[..., Any], context: CallContext) -> None:
        super().__init__(address, context)
        self._make = make
        self._microphone = Microphone()
        self._loudspeaker = Loudspeaker(context)
        self._reports = Reports(context)
        self._running: asyncio.Task[None] | None = None
        self._ending: Ended | None = None
        self._answered = asyncio.Event()  # or failed to
        self._over = asyncio.Event()

    async def open(self) -> None:
        self._running = asyncio.create_task(self._run())
        try:
            await asyncio.wait_for(self._answered.wait(), _START_S)
        except TimeoutError:
            raise Ended("timeout", f"{self.address} did not start within {_START_S} s.") from None
        if self._ending:
            raise self._ending

    async def send(self, frame: Samples) -> None:
        self._microphone.push(frame)
        self._loudspeaker.report()

    async def listen(self) -> None:
        await self._over.wait()
        if self._ending:
            raise self._ending

    async def close(self) -> None:
        self._loudspeaker.hang_up()
        self._over.set()
        if self._running:
            if not self._answered.is_set():
                self._running.cancel()
            try:
                await asyncio.wait([self._running], timeout=_CLOSE_S)
            finally:
                self._running.cancel()

    def take_exception(self, error: BaseException, tool: str | None = None) -> None:
        if tool:  # the model is told, and may recover
            self._reports.tool_errors[tool] = without_keys(described(error))
        elif isinstance(error, APIError):  # the session may try again
            self.provider_error = without_keys(f"A provider of the agent failed. {described(error)}")
        else:
            self._end(Ended("agent_error", without_keys(f"{self.address} failed. {described(error)}")))

    def _end(self, ending: Ended) -> None:
        if not self._over.is_set():
            self._ending = ending
        self._over.set()
        self._answered.set()

    async def _run(self) -> None:
        _LINE.set(self)
        try:
            async with AsyncExitStack() as stack:
                await stack.enter_async_context(http_context.open())  # plugins expect a job to have made one
                session, agent = await self._session_and_agent()
                synchroniser = TranscriptSynchronizer(
                    next_in_chain_audio=self._loudspeaker, next_in_chain_text=Captions(self.context.words)
                )
                stack.push_async_callback(synchroniser.aclose)
                session.input.audio = self._microphone
                session.output.audio = synchroniser.audio_output
                session.output.transcription = synchroniser.text_output
                self._follow(session)
                stack.callback(self._note_last_tools, session)
                stack.push_async_callback(session.aclose)
                await session.start(agent, record=False)
                self._answered.set()
                await self._over.wait()
        except Ended as ended:
            self._end(ended)
        except (Exception, SystemExit) as error:
            self.take_exception(error)
            self._end(Ended(OUTAGE, self.provider_error or ""))

    async def _session_and_agent(self) -> tuple[Any, Any]:
        takes_name = "session_name" in inspect.signature(self._make).parameters
        returned = self._make(session_name=self.context.session) if takes_name else self._make()
        if inspect.isawaitable(returned):
            returned = await returned
        match returned:
            case Agent():
                return AgentSession(), returned
            case (AgentSession() as session, Agent() as agent) | (
                Agent() as agent,
                AgentSession() as session,
            ):
                if session.agent_state == "initializing":
                    return session, agent
                await session.aclose()
                raise Ended("agent_error", f"{self.address} has started its session. {WHAT_TO_NAME}")
        raise Ended("agent_error", f"{self.address} returned {type(returned).__name__}. {WHAT_TO_NAME}")

    def _follow(self, session: Any) -> None:
        stand_ins = {name: _stand_in(tool) for name, tool in self.context.canned_tools.items()}
        if stand_ins:  # LiveKit keeps them by the agent's class, which a handoff changes
            session.on(
                "speech_created",
                lambda _: mock_tools(type(session.current_agent), stand_ins, session=session),
            )
        session.on("user_input_transcribed", self._on_transcript)
        session.on("conversation_item_added", self._on_item)
        session.on("function_tools_executed", self._on_tools)
        session.on("error", self._on_error)
        session.on("close", self._on_close)

    def _on_transcript(self, event: Any) -> None:
        if event.is_final:
            self.note(self.context.recognised, event.transcript)

    def _on_item(self, event: Any) -> None:
        if event.item.type == "message":
            self._reports.take_message(event.item)
            if event.item.role == "assistant" and "started_speaking_at" in event.item.metrics:
                self.provider_error = None

    def _on_tools(self, event: Any) -> None:
        try:
            for call, output in event.zipped():
                self._reports.take_tool(call, output)
        except Ended as ended:
            self._end(ended)

    def _note_last_tools(self, session: Any) -> None:
        with suppress(Ended):  # the call is over already
            self._reports.take_last_tools(session.history.items)

    def _on_error(self, event: Any) -> None:
        cause = getattr(event.error, "error", event.error)
        if isinstance(cause, BaseException) and not getattr(event.error, "recoverable", False):
            self.take_exception(cause)

    def _on_close(self, event: Any) -> None:
        if event.error:
            self._end(Ended(OUTAGE, self.provider_error or "A provider of the agent failed."))
        else:
            self._end(Ended("agent_stop"))

"""One call, from dialling to its recording."""

import asyncio
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import soundfile

from secondear.audio.identity import audio_hash
from secondear.audio.recording import Recording
from secondear.domains.expectations import CannedTool
from secondear.domains.world import World
from secondear.features.simulation.callers import Caller
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.voice import reactions
from secondear.features.simulation.voice.circuit import Circuit, Clock
from secondear.features.simulation.voice.conditions import CallCondition
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.features.simulation.voice.line import CallContext, Line
from secondear.features.simulation.voice.phone import Phone
from secondear.features.simulation.voice.talk import Talk
from secondear.features.simulation.voice.versions import whole_agent_turns, with_reported_words, with_waits
from secondear.llm.prompt import Tool
from secondear.pipeline.second_hearing import listen_again
from secondear.records.conversation import Conversation, ToolCall, Track, Transcription, Turn
from secondear.records.errors import InputError
from secondear.records.score import Assessment
from secondear.records.settings import Limits

_HANG_UP_S = 1


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """What a conversation leaves beside its turns. By text, that is only its ending and its cost."""

    ended: Ended
    cost_usd: float | None = None
    lag_s: float = 0.0  # the furthest that this machine fell behind the clock
    fields: dict[str, Any] = field(default_factory=dict)  # of its Conversation
    assessments: tuple[Assessment, ...] = ()


@dataclass(kw_only=True)
class Call:
    key: str
    session: str
    phone: Phone
    condition: CallCondition
    agent: VoiceAgent
    caller: Caller
    persona: Persona
    world: World
    tools: Sequence[Tool]
    canned_tools: Mapping[str, CannedTool] = field(default_factory=dict)
    limits: Limits
    chance: random.Random
    turns: list[Turn]  # at first, only the agent's instructions

    async def place(self) -> Recorded:
        clock = Clock()
        circuit = Circuit(self.condition, random.Random(self.chance.random()), clock)
        context = CallContext(
            session=self.session,
            instructions=self.turns[0].text,
            tools=self.tools,
            use_tool=self._use_tool,
            canned_tools=self.canned_tools,
            note_tool=self._note_tool,
            now_s=clock.now_s,
            playback=circuit.playback,
            settings=self.phone.settings,
            make_sound=circuit.make_sound,
        )
        line = self.agent.line(context)
        if not line.is_a_model:  # its instructions are its own
            self.turns.clear()
        talk = Talk(
            phone=self.phone,
            condition=self.condition,
            circuit=circuit,
            line=line,
            caller=self.caller,
            persona=self.persona,
            chance=self.chance,
            most_turns=self.limits.max_steps,
            turns=self.turns,
        )
        try:
            ended = await self._converse(line, circuit, talk)
        finally:
            line.settle()
            await _end(line)
        if not circuit.sent_s:
            return Recorded(ended=ended)
        await talk.note_words()
        self._order_turns()
        self.turns[:] = with_reported_words(self.turns, context, circuit.sent_s)
        assessment = reactions.assessment(
            talk.events, circuit.agent_speech, circuit.playback, circuit.sent_s, self.key
        )
        fields = await self.phone.compute(self._save_recording, circuit, line.rate_hz)
        self.turns[:], fields["untied_waits"] = with_waits(self.turns, context)
        # Otherwise the agent's text is itself what we heard, and there is nothing to compare it with.
        if line.is_a_model or line.gives_played_words or context.meant:
            fields["second_hearing"] = await self._hear_again(context, circuit, fields)
        return Recorded(
            ended=ended,
            cost_usd=line.cost_usd,
            lag_s=max(circuit.lags_s, default=0),
            fields=fields,
            assessments=(assessment,),
        )

    async def _hear_again(
        self, context: CallContext, circuit: Circuit, fields: dict[str, Any]
    ) -> Transcription | None:
        """Transcribes the agent's side of the recording, if this run has a recogniser."""
        if not self.phone.transcriber:
            return None
        language = self.condition.voice.language
        call = Conversation(id=self.key, source="", language=language, turns=tuple(self.turns), **fields)
        speech = whole_agent_turns(self.turns, context, circuit.sent_s)
        return await self.phone.compute(
            listen_again, self.phone.transcriber, call, Recording(call.tracks), speech
        )

    async def _converse(self, line: Line, circuit: Circuit, talk: Talk) -> Ended:
        noise = await self.phone.compute(self.condition.noise, line.rate_hz)
        longest_s = self.phone.settings.longest_call_s
        tasks: list[asyncio.Task[None]] = []
        try:
            await line.open()
            tasks = [
                asyncio.create_task(work)
                for work in (circuit.keep_time(line, noise), _listen(line), talk.play())
            ]
            done, _ = await asyncio.wait(tasks, timeout=longest_s, return_when=asyncio.FIRST_COMPLETED)
            for task in reversed(tasks):  # the caller's own ending goes before a socket that closed with it
                if task in done:
                    task.result()
            return Ended("timeout", f"The call went on for over {longest_s:g} s.")
        except Ended as ended:
            if ended.reason == "agent_silent" and line.provider_error:
                return Ended(OUTAGE, line.provider_error)
            return ended
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _use_tool(self, call: ToolCall) -> Turn:
        result = self.world.answer(call)
        self._note_tool(call, result)
        return result

    def _note_tool(self, call: ToolCall, result: Turn | None) -> None:
        self.turns.append(Turn(role="agent", text="", tool_calls=(call,)))
        if result:
            self.turns.append(result)
        if sum(turn.error for turn in self.turns) >= self.limits.max_errors:
            raise Ended("too_many_errors")
        if sum(turn.role == "tool" for turn in self.turns) > self.limits.max_steps:
            raise Ended("max_steps")

    def _order_turns(self) -> None:
        """Sorts the turns by start time. One with no time, such as a tool call, keeps its predecessor."""
        times_s = [0.0]
        for turn in self.turns:
            times_s.append(times_s[-1] if turn.start_s is None else turn.start_s)
        self.turns[:] = [
            turn for _, turn in sorted(zip(times_s[1:], self.turns, strict=True), key=lambda pair: pair[0])
        ]

    def _save_recording(self, circuit: Circuit, rate_hz: int) -> dict[str, Any]:
        """Writes the WAV file, and returns the fields of the Conversation that describe it."""
        path = Path(self.phone.folder, f"{self.key}.wav")
        samples, rate_hz = circuit.recording(rate_hz)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, samples.clip(-1, 1), rate_hz, "PCM_16")
        except (OSError, soundfile.LibsndfileError) as error:
            raise InputError(
                f"{path} cannot be written: {error}. Check the disk, and run again to go on."
            ) from error
        tracks = (
            Track(uri=str(path), channel=0, role="caller", owned=True),
            Track(uri=str(path), channel=1, role="agent", owned=True),
        )
        return {"tracks": tracks, "audio_hash": audio_hash(tracks), "channel_map_declared": True}


async def _listen(line: Line) -> None:
    await line.listen()
    raise Ended("agent_stop")


async def _end(line: Line) -> None:
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(line.hang_up(), _HANG_UP_S)
    finally:
        await line.close()

"""How the example agent takes turns, whatever its protocol."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from uuid import uuid4

import numpy as np
from websockets.exceptions import ConnectionClosed

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import FRAME_S, Activity, levels
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.voiced_agent import VoicedAgent
from secondear.records.conversation import Turn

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


def spoken_lines(voice: SyntheticVoice, reply: str | None) -> list[Utterance]:
    lines = (_LINES[0], reply) if reply else _LINES
    return [voice.speak(line) for line in lines]

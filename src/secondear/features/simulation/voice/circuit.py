"""The clock of one call: a frame goes out every 20 ms, whatever the caller is doing."""

import asyncio
import random
import time
from collections import deque

import numpy as np

from secondear.audio.spans import Span
from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, Activity
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.conditions import CallCondition
from secondear.features.simulation.voice.line import Line
from secondear.features.simulation.voice.playback import Playback


class Circuit:
    def __init__(self, condition: CallCondition, chance: random.Random) -> None:
        self.playback = Playback()
        self.agent_speech: list[Span] = []
        self.lags_s: list[float] = []  # of each frame, behind its time
        self._condition, self._chance = condition, chance
        self._origin: float | None = None
        self._sent: list[Samples] = []
        self._to_say: deque[Samples] = deque()
        self._ticked = asyncio.Event()

    def now_s(self) -> float:
        return 0.0 if self._origin is None else time.monotonic() - self._origin

    @property
    def sent_s(self) -> float:
        return len(self._sent) * FRAME_S

    @property
    def agent_last_s(self) -> float:
        return self.agent_speech[-1][1] if self.agent_speech else 0.0

    async def keep_time(self, line: Line, noise: Samples) -> None:
        """As from a microphone, a frame leaves at the moment when it ends."""
        activity, noises = Activity(), noise.reshape(-1, round(FRAME_S * line.rate_hz))
        self._origin = time.monotonic()
        while True:
            start_s, end_s = self.sent_s, self.sent_s + FRAME_S
            await asyncio.sleep(end_s - self.now_s())
            frame = noises[len(self._sent) % len(noises)] + (self._to_say.popleft() if self._to_say else 0)
            if self._chance.random() < self._condition.packet_loss:
                frame[:] = 0
            self._sent.append(frame)
            await line.send(frame)
            self.lags_s.append(self.now_s() - end_s)
            if activity.is_speech(self.playback.between(start_s, end_s)):
                is_same = self.agent_speech and self.agent_last_s > start_s - FRAME_S / 2
                self.agent_speech.append((self.agent_speech.pop()[0] if is_same else start_s, end_s))
            self._ticked.set()
            self._ticked.clear()

    async def tick(self) -> None:
        await self._ticked.wait()

    def say(self, samples: Samples, rate_hz: int) -> Span:
        """It follows whatever is still to be said."""
        size, start_s = round(FRAME_S * rate_hz), self.sent_s + len(self._to_say) * FRAME_S
        self._to_say.extend(np.pad(samples, (0, -len(samples) % size)).reshape(-1, size))
        return start_s, start_s + len(samples) / rate_hz

    def recording(self, rate_hz: int) -> tuple[Samples, int]:
        """The caller as the agent got them on the left, and the agent as the caller heard it on the right."""
        best_hz = max(rate_hz, self.playback.rate_hz)
        caller = Utterance(np.concatenate(self._sent), rate_hz).at(best_hz).samples
        agent = np.zeros_like(caller)
        if self.playback.rate_hz:
            heard = (
                Utterance(self.playback.between(0, self.sent_s), self.playback.rate_hz).at(best_hz).samples
            )
            agent[: len(heard)] = heard[: len(agent)]
        return np.stack([caller, agent], axis=1), best_hz

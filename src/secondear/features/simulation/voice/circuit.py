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


class Clock:
    """Real time, counted from the start of a call. Tests put a faster clock in its place."""

    def __init__(self) -> None:
        self._origin_s: float | None = None

    def start(self) -> None:
        self._origin_s = time.monotonic()

    def now_s(self) -> float:
        return 0.0 if self._origin_s is None else time.monotonic() - self._origin_s

    async def wait_until(self, time_s: float) -> None:
        await asyncio.sleep(time_s - self.now_s())


class Circuit:
    """Sends the caller's audio frame by frame, and notes when the agent is heard to speak."""

    def __init__(self, condition: CallCondition, chance: random.Random, clock: Clock) -> None:
        self.playback = Playback()
        self.agent_speech: list[Span] = []
        self.lags_s: list[float] = []  # how late each frame was sent
        self._condition = condition
        self._chance = chance
        self._clock = clock
        self._sent: list[Samples] = []
        self._to_say: deque[Samples] = deque()
        self._ticked = asyncio.Event()

    @property
    def sent_s(self) -> float:
        return len(self._sent) * FRAME_S

    @property
    def agent_last_s(self) -> float:
        return self.agent_speech[-1][1] if self.agent_speech else 0.0

    async def keep_time(self, line: Line, noise: Samples) -> None:
        """Sends frames until it is cancelled. As from a microphone, each leaves at the moment it ends."""
        activity = Activity()
        noise_frames = noise.reshape(-1, round(FRAME_S * line.rate_hz))
        if self._condition.background:  # each call starts somewhere else in it
            noise_frames = np.roll(noise_frames, self._chance.randrange(len(noise_frames)), axis=0)
        losses = self._condition.losses(self._chance)
        self._clock.start()
        while True:
            start_s = self.sent_s
            end_s = start_s + FRAME_S
            await self._clock.wait_until(end_s)
            speech = self._to_say.popleft() if self._to_say else 0
            frame = noise_frames[len(self._sent) % len(noise_frames)] + speech
            if next(losses):
                frame[:] = 0
            self._sent.append(frame)
            await line.send(frame)
            self.lags_s.append(self._clock.now_s() - end_s)
            if activity.is_speech(self.playback.between(start_s, end_s)):
                self._note_agent_speech(start_s, end_s)
            self._ticked.set()
            self._ticked.clear()

    def _note_agent_speech(self, start_s: float, end_s: float) -> None:
        """Adds a frame to the last span of speech if it follows at once, and otherwise starts a span."""
        if self.agent_speech and self.agent_last_s > start_s - FRAME_S / 2:
            start_s, _ = self.agent_speech.pop()
        self.agent_speech.append((start_s, end_s))

    async def tick(self) -> None:
        """Waits until the next frame has been sent."""
        await self._ticked.wait()

    def say(self, samples: Samples, rate_hz: int) -> Span:
        """Queues speech behind whatever is still to be said, and returns when it will be heard."""
        size = round(FRAME_S * rate_hz)
        start_s = self.sent_s + len(self._to_say) * FRAME_S
        self._to_say.extend(np.pad(samples, (0, -len(samples) % size)).reshape(-1, size))
        return start_s, start_s + len(samples) / rate_hz

    async def make_sound(self, samples: Samples, rate_hz: int) -> None:
        """Queues a sound, and waits until all of it has been sent."""
        self.say(samples, rate_hz)
        while self._to_say:
            await self.tick()

    def recording(self, rate_hz: int) -> tuple[Samples, int]:
        """Returns stereo samples and their rate: the caller as sent (left), the agent as heard (right)."""
        best_hz = max(rate_hz, self.playback.rate_hz)
        caller = Utterance(np.concatenate(self._sent), rate_hz).at(best_hz).samples
        agent = np.zeros_like(caller)
        if self.playback.rate_hz:
            heard = (
                Utterance(self.playback.between(0, self.sent_s), self.playback.rate_hz).at(best_hz).samples
            )
            agent[: len(heard)] = heard[: len(agent)]
        return np.stack([caller, agent], axis=1), best_hz

"""The microphone, loudspeaker and captions that a session gets in place of a room's."""

import asyncio
import time

import numpy as np
from livekit import rtc
from livekit.agents.voice import io

from secondear.audio.stream import Samples
from secondear.audio.telephony import to_pcm
from secondear.audio.utterance import Utterance
from secondear.features.simulation.voice.line import CallContext

RATE_HZ = 24_000  # as in a room, in both directions


class Microphone(io.AudioInput):
    def __init__(self) -> None:
        super().__init__(label="secondear")
        self._frames: asyncio.Queue[rtc.AudioFrame] = asyncio.Queue()
        self._is_attached = True

    def push(self, frame: Samples) -> None:
        if self._is_attached:
            self._frames.put_nowait(rtc.AudioFrame(to_pcm(frame), RATE_HZ, 1, len(frame)))

    async def __anext__(self) -> rtc.AudioFrame:
        return await self._frames.get()

    def on_attached(self) -> None:
        self._is_attached = True

    def on_detached(self) -> None:
        self._is_attached = False


class Loudspeaker(io.AudioOutput):
    """Plays one segment of speech at a time, and tells the session how much of it was heard.

    A segment is over once the session has flushed it, and it has either played out or been cleared.
    """

    def __init__(self, context: CallContext) -> None:
        super().__init__(
            label="secondear", capabilities=io.AudioOutputCapabilities(pause=True), sample_rate=RATE_HZ
        )
        self._playback = context.playback
        self._now_s = context.now_s
        self._is_paused = False
        self._is_hung_up = False
        self._begin_segment()

    def _begin_segment(self) -> None:
        self._is_open = False
        self._has_started = False
        self._is_flushed = False
        self._is_cleared = False
        self._queued_s = 0.0  # of this segment: what has played, and what is about to
        self._held: list[Samples] = []  # during a pause

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        if self._is_flushed:
            await self.wait_for_playout()
        await super().capture_frame(frame)
        self._is_open = True
        if self._is_cleared or self._is_hung_up:
            return
        channels = Utterance.of_pcm(bytes(frame.data), frame.sample_rate).samples
        mono = Utterance(channels.reshape(-1, frame.num_channels).mean(axis=1), frame.sample_rate)
        self._play(mono.at(RATE_HZ).samples)

    def flush(self) -> None:
        super().flush()
        self._is_flushed = self._is_open
        self._report_soon()

    def clear_buffer(self) -> None:
        if self._is_open:
            self._take_back()
            self._held = []
            self._is_cleared = True
            self._report_soon()

    def pause(self) -> None:
        """The session pauses when it is talked over, and resumes if that was no real interruption."""
        self._is_paused = True
        if len(unplayed := self._take_back()):
            self._held.append(unplayed)

    def resume(self) -> None:
        self._is_paused = False
        held = self._held
        self._held = []
        if held:
            self._play(np.concatenate(held))

    def hang_up(self) -> None:
        """Ends this segment and any later one at once, so that the session does not wait for them."""
        self._is_hung_up = True
        self._report_soon()

    def report(self) -> None:
        """Tells the session if its segment is over. It is called with every frame of the call."""
        is_playing = bool(self._held) or self._playback.end_s > self._now_s()
        is_cut = self._is_cleared or self._is_hung_up
        if self._is_flushed and (is_cut or not is_playing):
            played_s = max(0.0, self._queued_s - max(0.0, self._playback.end_s - self._now_s()))
            self._begin_segment()
            self.on_playback_finished(playback_position=played_s, interrupted=is_cut)

    def _report_soon(self) -> None:
        asyncio.get_running_loop().call_soon(self.report)

    def _play(self, samples: Samples) -> None:
        if self._is_paused:
            self._held.append(samples)
        elif not self._is_hung_up:
            self._playback.add(Utterance(samples, RATE_HZ), self._now_s())
            self._queued_s += len(samples) / RATE_HZ
            if not self._has_started:
                self._has_started = True
                self.on_playback_started(created_at=time.time())

    def _take_back(self) -> Samples:
        """Stops the playback, and returns the audio that had not played."""
        now_s = self._now_s()
        if self._is_hung_up or self._playback.end_s <= now_s:
            return np.zeros(0, np.float32)
        unplayed = self._playback.between(now_s, self._playback.end_s).copy()
        self._playback.clear(now_s)
        self._queued_s -= len(unplayed) / RATE_HZ
        return unplayed


class Captions(io.TextOutput):
    """Keeps the agent's words, which the session's synchroniser hands over as they are played."""

    def __init__(self, words: list[str]) -> None:
        super().__init__(label="secondear", next_in_chain=None)
        self._words = words

    async def capture_text(self, text: str) -> None:
        self._words.append(str(text))

    def flush(self) -> None:
        self._words.append(" ")

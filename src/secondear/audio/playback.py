"""Any recording as a file that every browser plays and seeks in, with nothing of its origin left."""

from pathlib import Path

import numpy as np
import soundfile

from secondear.audio.excerpts import heights
from secondear.audio.identity import require_unchanged
from secondear.audio.recording import Recording
from secondear.records.conversation import SIDES, Conversation, Role

_OUTLINE_POINTS = 1000


def write_playable(conversation: Conversation, split: bool, path: Path) -> None:
    """16-bit WAV: the caller on the left and the agent on the right, or all voices in mono."""
    require_unchanged(conversation)
    roles: tuple[Role | None, ...] = SIDES if split else (None,)
    recording = Recording(conversation.tracks)
    scale = 1.0
    while True:
        file = None
        peak = 0.0
        try:
            for window in recording.windows():
                if file is None:
                    file = soundfile.SoundFile(path, "w", window.rate_hz, len(roles), "PCM_16", format="WAV")
                samples = np.stack([window.lane(role) for role in roles], axis=1)
                peak = max(peak, float(np.abs(samples).max(initial=0)))
                file.write(np.rint(samples * (32768 / scale)).clip(-32768, 32767).astype(np.int16))
        finally:
            if file:
                file.close()
        if peak <= scale:
            return
        scale = peak  # written again, since we must not add clipping of our own


def outlines(path: Path, points_per_s: float = 0) -> tuple[float, list[list[int]]]:
    """A playable file's length in seconds, and each channel's peaks from 0 to 99."""
    with soundfile.SoundFile(path) as file:
        points = max(_OUTLINE_POINTS, int(points_per_s * file.frames / file.samplerate))
        blocks = file.blocks(-(-file.frames // points), dtype="float32", always_2d=True)
        peaks = np.array([np.abs(block).max(axis=0) for block in blocks]).T
        top = max(float(peaks.max()), 1e-6)
        return file.frames / file.samplerate, [heights(channel, top) for channel in peaks]

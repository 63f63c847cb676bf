"""A short stretch of one voice, held in memory."""

import io
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import numpy as np
import soundfile
import soxr

from secondear.audio.decode import stream_of
from secondear.audio.stream import Samples
from secondear.records.errors import InputError

_LONGEST_S = 1800


@dataclass(frozen=True)
class Utterance:
    samples: Samples  # mono
    rate_hz: int

    @classmethod
    def decoded(cls, file: bytes) -> Self:
        blocks = []
        count = 0
        with ExitStack() as stack:
            stream = stream_of(io.BytesIO(file), stack)
            for block in stream.blocks:
                blocks.append(block.mean(axis=1))
                if (count := count + len(block)) > _LONGEST_S * stream.rate_hz:
                    raise InputError(f"a turn is longer than the limit of {_LONGEST_S // 60} minutes")
        if not count:
            raise InputError("a turn holds no sound")
        return cls(np.concatenate(blocks), stream.rate_hz)

    @classmethod
    def of_pcm(cls, pcm: bytes, rate_hz: int) -> Self:
        """Reads 16-bit little-endian samples."""
        return cls((np.frombuffer(pcm, "<i2", len(pcm) // 2) / 32768).astype(np.float32), rate_hz)

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def at(self, rate_hz: int) -> "Utterance":
        if rate_hz == self.rate_hz:
            return self
        return Utterance(soxr.resample(self.samples, self.rate_hz, rate_hz), rate_hz)

    def wav(self) -> bytes:
        file = io.BytesIO()
        soundfile.write(file, self.samples.clip(-1, 1), self.rate_hz, "PCM_16", format="WAV")
        return file.getvalue()

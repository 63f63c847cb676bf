"""Makes the bundled challenge set from challenge_sample.toml. Run it with the project's Python."""

import io
import shutil
import tomllib
from pathlib import Path

import numpy as np
import soundfile

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.formats.challenges.reader import SAMPLE
from secondear.formats.challenges.writer import write_set
from secondear.records.challenge import Challenge, ChallengeTurn

RATE_HZ = 16_000
VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")


def background(name: str, count: int) -> Samples:
    time_s = np.arange(count) / RATE_HZ
    if name == "siren":
        pitch_hz = 1050 + 400 * np.sin(2 * np.pi * time_s / 3)
        phase = 2 * np.pi * pitch_hz.cumsum() / RATE_HZ
        return 0.05 * (np.sin(phase) + np.sin(3 * phase) / 3)
    if name == "smoke_alarm":  # three beeps and a rest
        return 0.06 * np.sin(2 * np.pi * 3100 * time_s) * (time_s % 1 < 0.5) * (time_s % 4 < 3)
    since_s = [np.maximum(0, time_s % 3 - start_s) for start_s in (0.3, 0.9)]  # a doorbell's two chimes
    return sum(
        0.2 * np.exp(-3 * t) * np.sin(2 * np.pi * hz * t) for t, hz in zip(since_s, (660, 523), strict=True)
    )


def spoken(text: str, voice: str, sound: str | None) -> bytes:
    samples, file = SyntheticVoice.load(voice).speak(text).at(RATE_HZ).samples, io.BytesIO()
    mixed = samples + (background(sound, len(samples)) if sound else 0)
    soundfile.write(file, mixed, RATE_HZ, "OPUS", format="OGG", compression_level=0.95)
    return file.getvalue()


def challenge(number: int, item: dict) -> Challenge:
    turns = [
        ChallengeTurn(role="agent", text=text)
        if place % 2
        else ChallengeTurn(
            role="caller",
            text=text,
            audio=spoken(text, VOICES[number % 2], None if place else item.get("sound")),
        )
        for place, text in enumerate(item["turns"])
    ]
    return Challenge(
        id=item["id"],
        axis=item["axis"],
        turns=tuple(turns),
        criteria=tuple(item["rubric"]),
        tags=tuple(item.get("tags", ())),
        written_by="a model, with synthetic speech and sounds",
    )


if __name__ == "__main__":
    items = tomllib.loads(Path(__file__).with_name("challenge_sample.toml").read_text())["items"]
    shutil.rmtree(SAMPLE.parent / "audio", ignore_errors=True)
    write_set(lambda: (challenge(number, item) for number, item in enumerate(items)), SAMPLE)

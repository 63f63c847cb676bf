"""The public recordings that benchmarks and tests read, and calls laid out from them."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, sosfiltfilt

DATA = Path(os.environ.get("SECONDEAR_DATA", Path(__file__).parents[2] / "shared" / "data"))
CHANNELS = {"caller": 0, "agent": 1}


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reference_gaps() -> Iterator[tuple[str, float, float]]:
    """Harper Valley: a caller's segment with words, directly followed by an agent's with words."""
    spoken = [row for row in rows(DATA / "harper-valley/segments.csv") if row["has_words"] == "1"]
    for one, two in pairwise(spoken):
        if (one["call"], one["role"], two["role"]) == (two["call"], "caller", "agent"):
            yield one["call"], float(one["end_s"]), float(two["start_s"])


def trimmed(samples: np.ndarray, rate_hz: int, below_peak_db: float) -> np.ndarray:
    """From the first to the last 10 ms that is within `below_peak_db` of the loudest."""
    hop = rate_hz // 100
    samples = sosfiltfilt(
        butter(4, 120, "highpass", fs=rate_hz, output="sos"), samples
    )  # rumble is no speech
    power = np.square(samples[: len(samples) // hop * hop].reshape(-1, hop)).mean(axis=1)
    loud = np.flatnonzero(power > power.max() * 10 ** (-below_peak_db / 10))
    return samples[loud[0] * hop : (loud[-1] + 1) * hop]


def telephone_utterances(below_peak_db: float = 30) -> list[np.ndarray]:
    """Every Harper Valley segment with words, at 8 kHz."""
    utterances = []
    for row in rows(DATA / "harper-valley/segments.csv"):
        if row["has_words"] == "1" and float(row["end_s"]) - float(row["start_s"]) > 0.7:
            start, stop = (round(float(row[key]) * 8000) for key in ("start_s", "end_s"))
            samples, _ = soundfile.read(
                DATA / f"harper-valley/calls/{row['call']}.wav", start=start, stop=stop
            )
            utterances.append(trimmed(samples[:, CHANNELS[row["role"]]], 8000, below_peak_db))
    return utterances


def studio_utterances(below_peak_db: float = 30) -> list[np.ndarray]:
    """The unprocessed sentences of the codec listening test, at 16 kHz."""
    clips = (soundfile.read(path) for path in sorted(DATA.glob("codec-mushra/clips/*-ref.flac")))
    return [trimmed(soxr.resample(clip, rate_hz, 16000), 16000, below_peak_db) for clip, rate_hz in clips]


@dataclass(frozen=True)
class LaidOut:
    samples: np.ndarray
    gaps: list[tuple[float, float]]


def lay_out(
    utterances: list[np.ndarray], rate_hz: int, random: np.random.Generator, pairs: int = 8
) -> LaidOut:
    """Caller and agent in turn at -26 dBFS, the agent answering after 0.2 to 3 s."""
    parts, gaps, now = [np.zeros((rate_hz, 2))], [], rate_hz
    for channel in [0, 1] * pairs:
        speech = utterances[random.integers(len(utterances))]
        pause = round(rate_hz * (random.uniform(0.2, 3) if channel == 0 else random.uniform(0.5, 1.5)))
        part = np.zeros((len(speech) + pause, 2))
        part[: len(speech), channel] = speech * 0.05 / speech.std()
        now += len(part)
        parts.append(part)
        if channel == 0:
            gaps.append(((now - pause) / rate_hz, now / rate_hz))
    return LaidOut(np.concatenate(parts), gaps)


def with_noise(samples: np.ndarray, random: np.random.Generator, snr_db: float = 20) -> np.ndarray:
    return samples + random.normal(0, 0.05 * 10 ** (-snr_db / 20), samples.shape)


def with_echo(samples: np.ndarray, delay: int, gain_db: float = -25) -> np.ndarray:
    """Each speaker is heard again on the other's channel, `delay` samples later."""
    return samples + np.pad(samples[:, ::-1], ((delay, 0), (0, 0)))[: len(samples)] * 10 ** (gain_db / 20)

"""What each defect does to a stretch of one speaker's samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import soxr

from secondear.audio.stream import Samples
from secondear.records.conversation import Role
from secondear.records.errors import InputError
from secondear.records.planted import DefectRecipe

_PACKET_S = 0.02
_ECHO_DELAYS_S = (0.12, 0.3)
_PHONEME_S = (0.08, 0.16)
_JOIN_S = 0.002


@dataclass(frozen=True)
class Stretch:
    lane: Samples
    place: slice
    rate_hz: int
    random: np.random.Generator

    @property
    def samples(self) -> Samples:
        return self.lane[self.place]

    def count(self, seconds: float) -> int:
        return round(seconds * self.rate_hz)


def clipped(stretch: Stretch, share: float) -> Samples:
    ceiling = np.quantile(np.abs(stretch.samples), 1 - share)
    return _as_loud(stretch.samples.clip(-ceiling, ceiling), stretch.samples)


def noisy(stretch: Stretch, snr_db: float) -> Samples:
    noise = stretch.random.normal(0, _rms(stretch.samples) * 10 ** (-snr_db / 20), len(stretch.samples))
    return _as_loud(stretch.samples + noise.astype(np.float32), stretch.samples)


def resampled(stretch: Stretch, rate_hz: float) -> Samples:
    margin = stretch.count(0.1)
    low = soxr.resample(np.pad(stretch.samples, margin), stretch.rate_hz, rate_hz)
    return _as_loud(
        soxr.resample(low, rate_hz, stretch.rate_hz)[margin:][: len(stretch.samples)], stretch.samples
    )


def with_lost_packets(stretch: Stretch, share: float) -> Samples:
    """Packets are lost two to four at a time, in bursts spread over the stretch."""
    samples = stretch.samples.copy()
    packet = stretch.count(_PACKET_S)
    bursts = max(2, round(share * len(samples) / packet / 3))
    for part in np.array_split(samples, bursts):
        lost = packet * int(stretch.random.integers(2, 5))
        start = int(stretch.random.integers(packet, max(packet + 1, len(part) - lost)))
        part[start : start + lost] = 0
    return samples


def echoing(stretch: Stretch, gain_db: float) -> Samples:
    delay = stretch.count(stretch.random.uniform(*_ECHO_DELAYS_S))
    echo = np.pad(stretch.samples, (delay, 0))[:-delay] * np.float32(10 ** (gain_db / 20))
    return _as_loud(stretch.samples + echo * _ramps(len(echo), stretch.count(0.02)), stretch.samples)


def silenced(stretch: Stretch, _: float) -> Samples:
    return np.zeros_like(stretch.samples)


def overdubbed(stretch: Stretch, count: float) -> Samples:
    """Each of `count` phonemes is replaced by another sound of the same voice."""
    samples = stretch.samples.copy()
    for part in np.array_split(samples, int(count)):
        length = min(len(part), stretch.count(stretch.random.uniform(*_PHONEME_S)))
        target = part[loud_place(part, length, stretch.random) :][:length]
        donors = (stretch.lane[loud_place(stretch.lane, length, stretch.random) :][:length] for _ in range(8))
        donor = min(donors, key=lambda other: _likeness(other, target))  # an "a" over an "a" is no defect
        target += (_as_loud(donor, target) - target) * _ramps(length, stretch.count(_JOIN_S))
    return samples


DAMAGE: Mapping[str, Callable[[Stretch, float], Samples]] = {
    "clipping": clipped,
    "noise": noisy,
    "truncation": silenced,
    "overdub": overdubbed,
    "resampling": resampled,
    "dropout": with_lost_packets,
    "echo": echoing,
}


def damaged(
    lanes: Mapping[Role | None, Samples], rate_hz: int, recipe: DefectRecipe
) -> dict[Role | None, Samples]:
    start, end = (round(time_s * rate_hz) for time_s in (recipe.start_s, recipe.end_s))
    if (
        recipe.role not in lanes
        or not 0 <= start < min(end, len(lanes[recipe.role]))
        or end - start > 60 * rate_hz
    ):
        raise InputError(
            f"the recipe for {recipe.defect} at {recipe.start_s:g} s does not fit this recording"
        )
    if recipe.defect == "dead_air":
        return {role: _parted(lane, start, end - start, rate_hz) for role, lane in lanes.items()}
    lane = lanes[recipe.role].copy()
    stretch = Stretch(lanes[recipe.role], slice(start, end), rate_hz, np.random.default_rng(recipe.seed))
    lane[stretch.place] = DAMAGE[recipe.defect](stretch, recipe.amount)
    return {**lanes, recipe.role: lane}


def loud_place(samples: Samples, length: int, random: np.random.Generator) -> int:
    """The start of a piece of this length that is loud from end to end, where damage can be heard."""
    step = max(1, length // 4)
    power = np.square(samples[: len(samples) // step * step].reshape(-1, step)).mean(axis=1)
    weakest = np.lib.stride_tricks.sliding_window_view(power, 4).min(axis=1)
    loud = np.flatnonzero(weakest >= weakest.max() / 8)
    return min(int(random.choice(loud)) * step, len(samples) - length)


def _parted(lane: Samples, at: int, length: int, rate_hz: int) -> Samples:
    fade = rate_hz // 25
    before, after = np.split(lane, [at])
    before = before * _ramps(len(before), fade, "end")
    after = after * _ramps(len(after), fade, "start")
    return np.concatenate([before, np.zeros(length, np.float32), after])


def _ramps(length: int, ramp: int, ends: str = "both") -> Samples:
    rise = np.minimum(1, np.arange(1, length + 1, dtype=np.float32) / ramp)
    gains: Samples = {"start": rise, "end": rise[::-1], "both": np.minimum(rise, rise[::-1])}[ends]
    return gains


def _as_loud(samples: Samples, original: Samples) -> Samples:
    return samples * np.float32(_rms(original) / max(_rms(samples), 1e-9))


def _rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def _likeness(sound: Samples, other: Samples) -> float:
    first, second = (np.abs(np.fft.rfft(samples)) for samples in (sound, other))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))

"""Damage of the kinds that VoIP lines do to speech, each at a random level from inaudible to ruinous.

Every function takes a clean clip and returns the damaged samples, with the settings that it drew.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from scipy.signal import lfilter

Settings = dict[str, float | str]
Damaged = tuple[np.ndarray, Settings]
SPEECH_RMS = 0.05
_PACKET_S = 0.02


@dataclass(frozen=True)
class CleanClip:
    samples: np.ndarray
    rate_hz: int
    other_voice: Callable[[], np.ndarray]  # returns as many samples of somebody else's speech


def clean(clip: CleanClip, random: np.random.Generator) -> Damaged:
    return clip.samples, {}


def chop(clip: CleanClip, random: np.random.Generator) -> Damaged:
    """Pieces are zeroed, deleted, or overwritten with the piece before them."""
    mode = str(random.choice(["zeroed", "deleted", "repeated"]))
    piece_s = float(random.choice([0.02, 0.03, 0.04]))
    per_second = int(random.integers(1, 7))
    length = round(piece_s * clip.rate_hz)
    period = clip.rate_hz // per_second
    is_regular = bool(random.integers(2))
    samples = clip.samples.copy()
    kept = np.ones(len(samples), bool)
    for slot in range(length, len(samples) - period, period):
        start = slot if is_regular else slot + int(random.integers(period - length))
        piece = slice(start, start + length)
        if mode == "zeroed":
            samples[piece] = 0
        elif mode == "deleted":
            kept[piece] = False
        else:
            samples[piece] = samples[start - length : start]
    return samples[kept], {"mode": mode, "piece_s": piece_s, "per_second": per_second, "regular": is_regular}


def clipping(clip: CleanClip, random: np.random.Generator) -> Damaged:
    """The gain is counted from the level at which the loudest sample just fits."""
    gain = round(float(np.exp(random.uniform(np.log(1.5), np.log(40)))), 1)
    samples = np.clip(clip.samples * gain / np.abs(clip.samples).max(), -1, 1)
    return samples * clip.samples.std() / samples.std(), {"gain": gain}


def echo(clip: CleanClip, random: np.random.Generator) -> Damaged:
    delay_s = round(float(random.uniform(0.01, 0.3)), 3)
    gain_db = round(float(random.uniform(-36, -4)))
    repeats = int(random.choice([1, 3]))
    samples = clip.samples.copy()
    for repeat in range(1, repeats + 1):
        delay = round(repeat * delay_s * clip.rate_hz)
        samples[delay:] += clip.samples[:-delay] * 10 ** (repeat * gain_db / 20)
    return samples, {"delay_s": delay_s, "gain_db": gain_db, "repeats": repeats}


def noise(clip: CleanClip, random: np.random.Generator) -> Damaged:
    colour = str(random.choice(["white", "pink", "car", "street", "office", "babble"]))
    snr_db = round(float(random.uniform(0, 40)))
    background = _background(colour, clip, random)
    background *= SPEECH_RMS * 10 ** (-snr_db / 20) / background.std()
    return clip.samples + background, {"colour": colour, "snr_db": snr_db}


def second_voice(clip: CleanClip, random: np.random.Generator) -> Damaged:
    snr_db = round(float(random.uniform(3, 40)))
    return clip.samples + clip.other_voice() * 10 ** (-snr_db / 20), {"snr_db": snr_db}


def packet_loss(clip: CleanClip, random: np.random.Generator) -> Damaged:
    """Bursts of lost packets become silence, or ever fainter copies of the last packet that arrived."""
    loss = round(float(random.uniform(0.02, 0.25)), 2)
    burst_packets = int(random.integers(1, 5))
    is_concealed = bool(random.integers(2))
    length = round(_PACKET_S * clip.rate_hz)
    packets = clip.samples[: len(clip.samples) // length * length].reshape(-1, length).copy()
    is_lost = False
    for number in range(1, len(packets)):
        chance = 1 - 1 / burst_packets if is_lost else loss / (1 - loss) / burst_packets
        is_lost = random.random() < chance
        if is_lost:
            packets[number] = 0.8 * packets[number - 1] if is_concealed else 0
    return packets.ravel(), {"loss": loss, "burst_packets": burst_packets, "concealed": is_concealed}


def codec(clip: CleanClip, random: np.random.Generator) -> Damaged:
    name = str(random.choice(["gsm", "opus", "mp3"]))
    file = io.BytesIO()
    if name == "gsm":
        soundfile.write(file, soxr.resample(clip.samples, clip.rate_hz, 8000), 8000, "GSM610", format="WAV")
        compression = 1.0
    else:
        compression = round(float(random.uniform(0.97, 0.999)), 3)  # about 6 to 14 kbit/s
        options = {"format": "OGG", "subtype": "OPUS"} if name == "opus" else {"format": "MP3"}
        soundfile.write(file, clip.samples, clip.rate_hz, compression_level=compression, **options)
    samples, rate_hz = soundfile.read(io.BytesIO(file.getvalue()))
    return soxr.resample(samples, rate_hz, clip.rate_hz), {"codec": name, "compression": compression}


def resampling(clip: CleanClip, random: np.random.Generator) -> Damaged:
    """Through a low rate and back, with a proper filter or by holding each sample."""
    low_hz = int(random.choice([2000, 3000, 4000, 5000, 6000]))
    is_filtered = bool(random.integers(2))
    if is_filtered:
        samples = soxr.resample(soxr.resample(clip.samples, clip.rate_hz, low_hz), low_hz, clip.rate_hz)
    else:
        held = np.arange(len(clip.samples)) * low_hz // clip.rate_hz * clip.rate_hz // low_hz
        samples = clip.samples[held]
    return samples, {"rate_hz": low_hz, "filtered": is_filtered}


def _background(colour: str, clip: CleanClip, random: np.random.Generator) -> np.ndarray:
    count = len(clip.samples)
    if colour == "babble":
        return sum(np.roll(clip.other_voice(), random.integers(count)) for _ in range(8))
    slope = {"white": 0, "car": 2}.get(colour, 1)
    hz = np.fft.rfftfreq(count, 1 / clip.rate_hz).clip(80)
    steady = np.fft.irfft(np.fft.rfft(random.normal(size=count)) / hz ** (slope / 2), count)
    steady /= steady.std()
    if colour == "street":  # vehicles come and go
        swell_db = np.interp(np.arange(count), np.linspace(0, count, 7), random.normal(0, 5, 7))
        return steady * 10 ** (swell_db / 20)
    if colour == "office":  # keys are tapped
        taps = (random.random(count) < 4 / clip.rate_hz).astype(float)
        decay = np.exp(-1 / (0.008 * clip.rate_hz))
        return steady + 5 * lfilter([1], [1, -decay], taps) * random.normal(size=count)
    return steady


DAMAGE = {
    damage.__name__: damage
    for damage in (clean, chop, clipping, echo, noise, second_voice, packet_loss, codec, resampling)
}

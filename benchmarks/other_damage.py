"""Defects made in other ways than `inject` makes them, by sox and ffmpeg where those can.

Each takes a call (samples by caller and agent), its rate, the place of an agent's utterance, and a source of
chance. It damages the call in place.
"""

import subprocess
from functools import cache

import numpy as np
import soxr

from benchmarks import corpus


def through(command: str, samples: np.ndarray) -> np.ndarray:
    done = subprocess.run(
        command.split(), input=samples.astype("<f4").tobytes(), capture_output=True, check=True
    )
    return np.pad(np.frombuffer(done.stdout, "<f4"), (0, len(samples)))[: len(samples)]


def sox(effects: str, whole: bool = False):
    def damage(call, rate_hz, place, random):
        place, raw = slice(None) if whole else place, f"-t f32 -r {rate_hz} -c 1 -"
        top = np.abs(call[place, 1]).max()
        call[place, 1] = top * through(
            f"sox -R {raw} {raw} {effects.format(rate=rate_hz)}", call[place, 1] / top
        )

    return damage


def ffmpeg(filters: str, whole: bool = False):
    def damage(call, rate_hz, place, random):
        place, raw = slice(None) if whole else place, f"-f f32le -ar {rate_hz} -ac 1"
        top = np.abs(call[place, 1]).max()
        call[place, 1] = top * through(f"ffmpeg {raw} -i - -af {filters} {raw} -", call[place, 1] / top)

    return damage


def loud(samples, length, random):
    """The start of a piece that is among the louder third."""
    power = np.convolve(np.square(samples[::4]), np.ones(length // 4), "valid")
    return 4 * int(
        random.choice(np.flatnonzero(power >= np.quantile(power[power > power.max() / 300], 0.67)))
    )


def noise(tilt: float, snr_db: float, whole: bool):
    def damage(call, rate_hz, place, random):
        level, place = call[place, 1].std() * 10 ** (-snr_db / 20), slice(None) if whole else place
        length = len(call[place])
        hz = np.fft.rfftfreq(length, 1 / rate_hz).clip(100)
        sound = np.fft.irfft(np.fft.rfft(random.normal(size=length)) / hz**tilt, length)
        call[place, 1] += sound * level / sound.std()

    return damage


def unfiltered(low_hz: int, linear: bool):
    def damage(call, rate_hz, place, random):
        samples, step = call[place, 1], rate_hz // low_hz
        places = np.arange(len(samples))
        samples[:] = (
            np.interp(places, places[::step], samples[::step]) if linear else samples[places // step * step]
        )

    return damage


def lost_packets(packet_s: float, share: float):
    def damage(call, rate_hz, place, random):
        packet = np.arange(len(call[place])) // round(packet_s * rate_hz)
        lost = random.permutation(packet[-1] + 1) < share * (packet[-1] + 1)
        call[place, 1] *= ~lost[packet]

    return damage


def cut_off(fade_s: float, hiss_db: float | None, anywhere: bool = False):
    def damage(call, rate_hz, place, random):
        samples, fade = call[place.start : place.stop + rate_hz // 5, 1], round(fade_s * rate_hz)
        level, third = samples.std(), (place.stop - place.start) // 3
        at = third + loud(samples[third : 2 * third], rate_hz // 25, random) + rate_hz // 50
        at = third + random.integers(third) if anywhere else at
        samples[at : at + fade] *= np.linspace(1, 0, fade)
        rest = samples[at + fade :]
        rest[:] = 0 if hiss_db is None else random.normal(0, level * 10 ** (hiss_db / 20), len(rest))

    return damage


@cache
def strangers(rate_hz: int) -> np.ndarray:
    return soxr.resample(
        soxr.resample(np.concatenate(corpus.studio_utterances()), 16000, 8000), 8000, rate_hz
    )


def overdub(donor: str, on_top: bool = False, fade_s: float = 0):
    def damage(call, rate_hz, place, random):
        samples, length = call[place, 1], round(random.uniform(0.08, 0.2) * rate_hz)
        at = place.start + length + loud(samples[length:], length, random)
        elsewhere = np.delete(call[:, 1], slice(at - length, at + length))
        source = {"own": elsewhere, "caller": call[:, 0], "before": call[at - length : at, 1]}.get(donor)
        source = strangers(rate_hz) if source is None else source
        piece, target = source[loud(source, length, random) :][:length].copy(), call[at : at + length, 1]
        piece = np.resize(piece, len(target)) * target.std() / piece.std()
        rise = np.minimum(1, np.arange(1, len(target) + 1) / max(1, fade_s * rate_hz))
        target += np.minimum(rise, rise[::-1]) * (piece if on_top else piece - target)

    return damage


def echo_to_caller(call, rate_hz, place, random):
    delay = round(random.uniform(0.1, 0.5) * rate_hz)
    call[delay:, 0] += call[:-delay, 1] * 10 ** (-10 / 20)


OTHER_DAMAGE = {
    "clipping": {
        "sox gain": sox("gain 18 gain -12"),
        "ffmpeg, whole call": ffmpeg("volume=20dB,asoftclip=type=hard,volume=-20dB", whole=True),
        "sox overdrive": sox("overdrive 25 0"),
    },
    "noise": {
        "white, 10 dB, whole call": noise(0, 10, whole=True),
        "pink, 5 dB": noise(0.5, 5, whole=False),
        "brown, 5 dB": noise(1, 5, whole=False),
    },
    "resampling": {
        "sox, 4 kHz": sox("gain -3 rate 4000 rate {rate}"),
        "ffmpeg, 3 kHz, whole call": ffmpeg("aresample=3000", whole=True),
        "unfiltered, 2 kHz, held": unfiltered(2000, linear=False),
        "unfiltered, 4 kHz, linear": unfiltered(4000, linear=True),
    },
    "dropout": {"20 ms, 20%": lost_packets(0.02, 0.2), "60 ms, 20%": lost_packets(0.06, 0.2)},
    "echo": {
        "sox, 250 ms": sox("echo 0.6 1 250 0.3"),
        "ffmpeg, 120 ms, whole call": ffmpeg("aecho=1:0.6:120:0.4", whole=True),
        "on the caller's channel": echo_to_caller,
    },
    "truncation": {
        "5 ms fade": cut_off(0.005, None),
        "into hiss": cut_off(0, -35),
        "at any moment, pauses too": cut_off(0, None, anywhere=True),
    },
    "overdub": {
        "own voice, 5 ms fades": overdub("own", fade_s=0.005),
        "own voice, on top": overdub("own", on_top=True),
        "the caller's voice": overdub("caller"),
        "a stutter": overdub("before"),
        "a stranger's voice": overdub("stranger"),
    },
}

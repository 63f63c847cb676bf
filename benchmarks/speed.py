"""The main job's CPU time beside Silero's detector and hotato, and its memory on long calls.

Run with `python -m benchmarks.speed [--hotato PATH]`.
"""

import argparse
import os
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, cost_of

BATCH_S = 2 * 3600


def write_batch(folder: Path) -> float:
    """Harper Valley's calls over and over, each at its own level so that no two files are alike."""
    folder.mkdir()
    total_s = 0.0
    for number, path in enumerate(cycle(sorted(corpus.DATA.glob("harper-valley/calls/*.wav")))):
        samples, rate_hz = soundfile.read(path)
        soundfile.write(folder / f"{number}.wav", samples * (1 - number / 500), rate_hz)
        if (total_s := total_s + len(samples) / rate_hz) >= BATCH_S:
            break
    return total_s


def write_long_call(path: Path, hours: float) -> None:
    calls = [soundfile.read(path)[0] for path in sorted(corpus.DATA.glob("harper-valley/calls/*.wav"))]
    with soundfile.SoundFile(path, "w", 8000, 2) as file:
        for samples in cycle(calls):
            if file.frames >= hours * 3600 * 8000:
                break
            file.write(samples)


def silero_cpu_s(folder: Path) -> float:
    """The detector alone: its imports, the reading and the resampling are not charged to it."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from faster_whisper.vad import get_speech_timestamps, get_vad_model

    get_vad_model()
    cpu_s = 0.0
    for path in folder.glob("*.wav"):
        samples, rate_hz = soundfile.read(path, dtype="float32")
        for channel in np.ascontiguousarray(soxr.resample(samples, rate_hz, 16000).T):
            started = time.process_time()
            get_speech_timestamps(channel)
            cpu_s += time.process_time() - started
    return cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hotato", help="the hotato command, installed in an environment of its own")
    hotato = parser.parse_args().hotato
    with TemporaryDirectory() as scratch:
        calls = Path(scratch, "calls")
        audio_s = write_batch(calls)
        print(f"{audio_s:.0f} s of audio in {len(list(calls.iterdir()))} calls")
        for name, judge in (("none", "none"), ("builtin", "builtin"), ("builtin, again", "builtin")):
            cost = cost_of(SECONDEAR, "run", calls, "--judge", judge, "--workspace", Path(scratch, judge))
            print(f"--judge {name}: {cost}; {audio_s / cost.cpu_s:.0f} s of audio per CPU second")
        if hotato:
            cost = cost_of(hotato, "scan", calls, cwd=scratch)
            print(f"hotato scan: {cost}; {audio_s / cost.cpu_s:.0f} s of audio per CPU second")
        for hours in (0.4, 4):
            write_long_call(long_call := Path(scratch, "long.wav"), hours)
            print(f"One call of {hours} h: {cost_of(SECONDEAR, 'run', long_call, cwd=scratch)}")
        print(f"--help: {min(cost_of(SECONDEAR, '--help').wall_s for _ in range(5)):.2f} s")
        print(f"Silero alone: {silero_cpu_s(calls):.1f} s CPU")


if __name__ == "__main__":
    main()

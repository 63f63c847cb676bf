"""The main job on real calls, beside Silero's detector and hotato."""

from itertools import cycle
from pathlib import Path

import soundfile

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, baseline, cost_of, peer


def write_batch(folder: Path, hours: float) -> float:
    """Harper Valley's calls over and over, each at its own level so that no two files are alike."""
    folder.mkdir()
    total_s = 0.0
    for number, path in enumerate(cycle(sorted(corpus.DATA.glob("harper-valley/calls/*.wav")))):
        samples, rate_hz = soundfile.read(path)
        soundfile.write(folder / f"{number}.wav", samples * (1 - number / 2000), rate_hz)
        if (total_s := total_s + len(samples) / rate_hz) >= hours * 3600:
            break
    return total_s


def write_long_call(path: Path, hours: float) -> None:
    calls = [soundfile.read(path)[0] for path in sorted(corpus.DATA.glob("harper-valley/calls/*.wav"))]
    with soundfile.SoundFile(path, "w", 8000, 2) as file:
        for samples in cycle(calls):
            if file.frames >= hours * 3600 * 8000:
                break
            file.write(samples)


def measure(times: int, folder: Path) -> None:
    audio_s, job = write_batch(folder / "calls", times), f"{times} h of calls"
    for by, run in {
        "`run --judge none`": lambda: cost_of(
            SECONDEAR, "run", "calls", "--judge=none", "--workspace=a", cwd=folder
        ),
        "`run`": lambda: cost_of(SECONDEAR, "run", "calls", cwd=folder),
        "`run` again": lambda: cost_of(SECONDEAR, "run", "calls", cwd=folder),
        "Silero's detector alone": lambda: baseline("silero.py", "calls", cwd=folder),
        "`hotato scan`": lambda: peer("hotato", "scan", "calls", cwd=folder),
    }.items():
        (cost := run()).show(job, by, f"{audio_s / cost.cpu_s:,.0f} s of audio a CPU second")
    write_long_call(folder / "long.wav", 0.4 * times)
    cost_of(SECONDEAR, "run", "long.wav", "--workspace=b", cwd=folder).show(
        f"One call of {0.4 * times:g} h", "`run`"
    )

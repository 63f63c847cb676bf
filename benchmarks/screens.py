"""The signal screens' recall on planted defects, and their false alarms.

Run with `python -m benchmarks.screens [DEFECT...]`. It needs sox and ffmpeg.
"""

import subprocess
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import numpy as np
import soundfile
import soxr

from benchmarks import corpus
from benchmarks.other_damage import OTHER_DAMAGE
from benchmarks.verdicts import percent
from secondear.audio.planting.damage import damaged
from secondear.audio.planting.placing import place
from secondear.records.planted import DEFECTS, SEVERITIES
from secondear.records.score import SIGNAL_DEFECTS
from tests.calls import measure

CODECS = ("wav", "mu-law", "mp3")
_SLACK_S = 0.3


def calls(*sets: str) -> list[Path]:
    return sorted(path for name in sets for path in (corpus.DATA / name / "calls").iterdir())


def saved(call: np.ndarray, rate_hz: int, codec: str, folder: Path) -> Path:
    """As 16-bit WAV, as 8 kHz mu-law, or as MP3 at 32 kbit/s a channel."""
    path, call = folder / "call.wav", call / max(1, np.abs(call).max())
    if codec == "mu-law":
        soundfile.write(path, soxr.resample(call, rate_hz, 8000).clip(-1, 1), 8000, subtype="ULAW")
        return path
    soundfile.write(path, call, rate_hz)
    if codec == "mp3":
        subprocess.run(
            ["ffmpeg", "-y", "-i", path, "-b:a", "64k", path := folder / "call.mp3"],
            capture_output=True,
            check=True,
        )
    return path


def damaged_calls(
    path: Path, defect: str, draw: int
) -> Iterator[tuple[str, np.ndarray, int, tuple[float, float]]]:
    call, rate_hz = soundfile.read(path, dtype="float32")
    speech = [moment for moment in measure(path).moments if moment.kind == "speech"]
    seed = zlib.crc32(f"{path.name} {defect} {draw}".encode())
    for number, severity in enumerate(SEVERITIES):
        recipe = place(call[:, 1], rate_hz, speech, "agent", defect, severity, seed + number)
        lanes = damaged({"caller": call[:, 0], "agent": call[:, 1]}, rate_hz, recipe)
        yield (
            f"inject, {severity}",
            np.stack(list(lanes.values()), axis=1),
            rate_hz,
            (recipe.start_s, recipe.end_s),
        )
    where, random = (
        place(call[:, 1], rate_hz, speech, "agent", "noise", "mild", seed),
        np.random.default_rng(seed),
    )
    for name, damage in OTHER_DAMAGE.get(defect, {}).items():
        copy = call.astype(float)
        damage(copy, rate_hz, slice(round(where.start_s * rate_hz), round(where.end_s * rate_hz)), random)
        changed_s = np.flatnonzero((copy != call).any(axis=1))[[0, -1]] / rate_hz
        yield name, copy, rate_hz, tuple(changed_s)


def trials(path: Path, defect: str, draw: int) -> list[tuple[str, str, bool]]:
    """A defect counts as found if a moment of its kind lies on it."""
    found = []
    with TemporaryDirectory() as folder:
        for name, call, rate_hz, (start_s, end_s) in damaged_calls(path, defect, draw):
            for codec in CODECS:
                moments = measure(saved(call, rate_hz, codec, Path(folder))).moments
                near = (m for m in moments if m.start_s < end_s + _SLACK_S and m.end_s > start_s - _SLACK_S)
                found.append((name, codec, any(moment.kind == defect for moment in near)))
    return found


def alarms(path: Path, codec: str) -> set[str]:
    with TemporaryDirectory() as folder:
        return {m.kind for m in measure(saved(*soundfile.read(path), codec, Path(folder))).moments} & {
            *SIGNAL_DEFECTS
        }


def main() -> None:
    pool, paths = (
        loky.get_reusable_executor(env={"OPENBLAS_NUM_THREADS": "1"}),
        calls("harper-valley", "vapi"),
    )
    for defect in sys.argv[1:] or DEFECTS:
        cells = defaultdict(lambda: defaultdict(list))
        for job in [pool.submit(trials, path, defect, draw) for path in paths for draw in range(2)]:
            for name, codec, hit in job.result():
                cells[name][codec].append(hit)
        for name, hits in cells.items():
            print(f"| {defect} | {name} | {' | '.join(str(sum(hits[codec])) for codec in CODECS)} |")
        clear = [
            hit
            for name, hits in cells.items()
            if "mild" not in name
            for codec in CODECS
            for hit in hits[codec]
        ]
        print(f"{defect}, all but mild: {percent(sum(clear), len(clear))} of {len(clear)}", flush=True)
    untouched = calls("harper-valley", "vapi", "ami")
    for codec in CODECS:
        found = dict(zip(untouched, pool.map(alarms, untouched, [codec] * len(untouched)), strict=True))
        print(
            f"Alarms on {len(found)} untouched calls, {codec}: { {p.stem: k for p, k in found.items() if k} }"
        )


if __name__ == "__main__":
    main()

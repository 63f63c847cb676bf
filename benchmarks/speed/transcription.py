"""`run --transcribe` on real calls with the default model, beside faster-whisper alone."""

import subprocess
from pathlib import Path

from benchmarks.processes import SECONDEAR, baseline, cost_of
from benchmarks.speed.recordings import write_batch
from tests.cluster import MODELS


def converted(size: str) -> Path:
    if not (folder := MODELS / f"whisper-{size}").is_dir():
        options = ["--quantization=int8", "--copy_files=tokenizer.json", f"--output_dir={folder}"]
        converter = MODELS / "torch/bin/ct2-transformers-converter"
        subprocess.run(
            [converter, f"--model=openai/whisper-{size}", *options], check=True, capture_output=True
        )
    return folder


def measure(times: int, folder: Path) -> None:
    audio_s, model = write_batch(folder / "calls", times / 60), converted("small")
    job = f"{audio_s / 60:.0f} min transcribed"
    for by, cost in {
        "`run --transcribe`": cost_of(
            SECONDEAR, "run", "calls", "--judge=none", "--transcribe", "--transcribe-model", model, cwd=folder
        ),
        "faster-whisper alone": baseline("whisper.py", model, "calls", cwd=folder),
    }.items():
        cost.show(job, by, f"{audio_s / cost.cpu_s:.1f} s of audio a CPU second")

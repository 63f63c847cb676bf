"""The main job with a small judge, beside a bare scikit-learn pipeline."""

from pathlib import Path

import secondear
from benchmarks.processes import SECONDEAR, baseline, cost_of
from benchmarks.small_judges import star_split
from benchmarks.speed.chats import write_logs


def measure(times: int, folder: Path) -> None:
    train, _ = star_split(folder)
    judge = secondear.distill(train, label="user_annoyed", features="ngrams", workspace=folder / "a").path
    write_logs(folder / "chats.jsonl", count := 5000 * times)
    job = f"{count:,} chats, a small judge"
    cost_of(SECONDEAR, "run", "chats.jsonl", "--judge", judge, cwd=folder).show(job, "`run --judge small:`")
    baseline("tf_idf.py", train, "chats.jsonl", cwd=folder).show(
        job, "scikit-learn's TF-IDF, storing nothing"
    )

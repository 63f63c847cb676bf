"""A small judge of sound, trained on listeners' ratings of codec clips, beside the built-in clarity.

Sentences with odd numbers train it, and those with even numbers test it.
Run with `python -m benchmarks.sound_judge`.
"""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

import secondear
from benchmarks.corpus import DATA, rows
from secondear.stats.arrays import codes
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.ranks import Spearman

FOLDER = DATA / "codec-mushra"


def sentence_of(clip: str) -> int:
    return int(clip.removeprefix("stim_").partition("-")[0])


def main(work: Path) -> None:
    ratings = rows(FOLDER / "ratings.csv")
    by_clip = defaultdict(list)
    for rating in ratings:
        by_clip[rating["item"]].append(float(rating["score"]))
    taught = [f"{r['item']},{r['rater']},quality,{r['score']}" for r in ratings if sentence_of(r["item"]) % 2]
    (work / "ratings.csv").write_text("\n".join(["item,rater,dimension,score", *taught]), encoding="utf-8")
    clips = sorted((FOLDER / "clips").glob("*.flac"))
    secondear.import_data([clip for clip in clips if sentence_of(clip.stem) % 2], workspace=work)
    secondear.import_data(work / "ratings.csv", workspace=work)
    trained = secondear.distill(label="quality", workspace=work)
    held = [clip for clip in clips if not sentence_of(clip.stem) % 2]
    scored = list(secondear.run(held, judge=["builtin", trained.judge], workspace=work).conversations)
    people = np.array([fmean(by_clip[clip.id]) for clip in scored])
    bootstrap = Bootstrap(codes(np.array([sentence_of(clip.id) for clip in scored])), 2000, 0, "sentence")
    items = np.arange(len(scored))
    draws = {
        name: bootstrap(
            Spearman(items, np.array([clip.judged[name] for clip in scored]), people, len(items))
        )[0]
        for name in ("quality", "audio_clarity")
    }
    draws["difference"] = draws["quality"] - draws["audio_clarity"]
    print(f"Trained on {trained.trained_on} clips with {trained.features}; tested on {len(items)}.")
    for name, drawn in draws.items():
        estimate = drawn.estimate(len(items), (-2, 2) if name == "difference" else (-1, 1), "no spread")
        print(f"| {name} | {estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f}) |")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))

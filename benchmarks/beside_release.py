"""The speed benchmarks' jobs, run in turns by the code of release 0.1.0 and by today's.

`python -m benchmarks.beside_release [JOB...]` needs no peer. Each figure is the best of three runs.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cohorts import PLANTED, planted
from benchmarks.processes import HEADER, Cost
from benchmarks.speed.chats import RULES, write_logs
from benchmarks.speed.commands import REPOSITORY, cost_of_command, unpack_release
from benchmarks.speed.recordings import write_batch, write_long_call
from benchmarks.speed.validation import crowd, write_panels

REPEATS = 3


@dataclass(frozen=True)
class Job:
    command: str
    keeps_workspace: bool = False  # from one run to the next, so that all but the first find nothing new


JOBS = {
    "calls": Job("run calls"),
    "calls_again": Job("run calls", keeps_workspace=True),
    "long_call": Job("run long.wav"),
    "chats": Job("run chats.jsonl --rules=rules.toml"),
    "import": Job("import chats.jsonl --rules=rules.toml"),
    "simulate": Job("simulate --domain=retail --agent=reference --trials=5"),
    "cohorts": Job("cohorts rows.csv --metric=failed"),
    "panels": Job("validate panels.csv --resamples=10000 --json"),
    "crowd": Job("validate crowd.csv --json"),
}


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    write_batch(folder / "calls", hours=1)
    write_long_call(folder / "long.wav", hours=0.4)
    write_logs(folder / "chats.jsonl", 10_000)
    (folder / "rules.toml").write_text(RULES)
    planted(PLANTED["two attributes"], random, 500_000).write_csv(folder / "rows.csv")
    write_panels(folder / "panels.csv", 209, random)
    crowd(25_000, random).write_csv(folder / "crowd.csv")


def compare(name: str, sources: dict[str, Path], folder: Path) -> None:
    job = JOBS[name]
    costs: dict[str, list[Cost]] = {version: [] for version in sources}
    for _ in range(REPEATS):
        for version, source in sources.items():
            workspace = folder / f"{name}-{version}"
            words = (*job.command.split(), f"--workspace={workspace}")
            costs[version].append(cost_of_command(source, words, folder))
            if not job.keeps_workspace:
                shutil.rmtree(workspace, ignore_errors=True)
    released, now = (min(costs[version], key=lambda cost: cost.cpu_s) for version in sources)
    released.show(name, "0.1.0")
    now.show(name, "Now", f"{now.cpu_s / released.cpu_s:.2f} of the CPU time")


def main() -> None:
    print(HEADER)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_inputs(folder)
        sources = {"0.1.0": unpack_release(folder / "release"), "Now": REPOSITORY / "src"}
        for name in sys.argv[1:] or JOBS:
            compare(name, sources, folder)


if __name__ == "__main__":
    main()

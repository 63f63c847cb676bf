"""Everyday commands on a small workspace of synthetic chats, beside the code of release 0.1.0."""

import compileall
import io
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import HEADER, Cost, cost_of
from tests.small_workspace import EVERYDAY_COMMANDS, SET_UP_COMMANDS, write_inputs

REPOSITORY = Path(__file__).parents[2]
RELEASED_COMMIT = "a8412bb"
REPEATS = 7


def unpack_release(folder: Path) -> Path:
    """Unpacks the released source from the repository's history, and returns its import path."""
    command = ["git", "archive", RELEASED_COMMIT, "src"]
    archive = subprocess.run(command, cwd=REPOSITORY, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)
    compileall.compile_dir(folder / "src", quiet=1)  # as an installation does
    return folder / "src"


def cost_of_command(
    source: Path, words: tuple[str, ...], folder: Path, env: dict[str, str] | None = None
) -> Cost:
    environment = {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""} | (env or {})
    return cost_of(sys.executable, "-m", "secondear", *words, cwd=folder, env=environment)


def measure(times: int, folder: Path) -> None:
    sources = {"0.1.0": unpack_release(folder / "release"), "Now": REPOSITORY / "src"}
    count = 100 * times
    for version, source in sources.items():
        (folder / version).mkdir()
        write_inputs(folder / version, count)
        for words in SET_UP_COMMANDS:
            cost_of_command(source, words, folder / version)
    for words in EVERYDAY_COMMANDS:
        costs: dict[str, list[Cost]] = {version: [] for version in sources}
        for _ in range(REPEATS):  # in turns, so that other load falls on both alike
            for version, source in sources.items():
                costs[version].append(cost_of_command(source, words, folder / version))
        released, now = (min(costs[version], key=lambda cost: cost.cpu_s) for version in sources)
        job = f"`{words[0]}`, {count:,} chats"
        released.show(job, "0.1.0")
        now.show(job, "Now", f"{now.cpu_s / released.cpu_s:.2f} of the CPU time")


if __name__ == "__main__":
    print(HEADER)
    with TemporaryDirectory() as scratch:
        measure(1, Path(scratch))

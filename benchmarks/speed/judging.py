"""Transcripts against a loopback server that takes 200 ms, 64 at once, beside Inspect AI.

`python -m benchmarks.speed.judging` needs no peer, and sets the code of release 0.1.0 beside today's.
"""

import json
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import HEADER, PEER_SCRIPTS, SECONDEAR, Cost, cost_of, peer
from benchmarks.speed.chats import write_logs
from benchmarks.speed.commands import REPOSITORY, cost_of_command, unpack_release
from tests.provider import Provider

JUDGE = ("run", "chats.jsonl", "--judge=openai-chat:judge", "--concurrency=64", "-y")
REPEATS = 5
IDEAL_S = 3.2  # 16 waves of 200 ms


def measure(times: int, folder: Path) -> None:
    write_logs(folder / "chats.jsonl", count := 1000 * times)
    with Provider() as provider:
        provider.answer = lambda request: time.sleep(0.2) or request.scores()
        job, options = f"{count:,} judged", {"cwd": folder, "env": provider.environment()}
        cost_of(SECONDEAR, *JUDGE, **options).show(job, "`run --judge`")
        assert len(provider.requests) == count
        requests = folder / "requests.json"
        requests.write_text(json.dumps([request.body for request in provider.requests]))
        shutil.copy(PEER_SCRIPTS / "inspect_task.py", folder)
        words = ("eval", "inspect_task.py", "-T", f"requests={requests}", "--model=openai-api/openai/judge")
        theirs = peer("inspect", *words, "--max-connections=64", "--display=none", **options)
        assert theirs.was_stopped or len(provider.requests) == 2 * count
        theirs.show(job, "Inspect AI")
        provider.shutdown()


def measure_beside_release(folder: Path) -> None:
    """Takes the best of five runs. A model with one of OpenAI's own names is asked through the SDKs."""
    write_logs(folder / "chats.jsonl", 1000)
    cases = {
        "0.1.0": (unpack_release(folder / "release"), "judge"),
        "Now": (REPOSITORY / "src", "judge"),
        "Now, through the SDKs": (REPOSITORY / "src", "gpt-4o"),
    }
    costs: dict[str, list[Cost]] = {case: [] for case in cases}
    for _ in range(REPEATS):  # in turns, so that other load falls on all alike
        for case, (source, model) in cases.items():
            words = ("run", "chats.jsonl", f"--judge=openai-chat:{model}", "--concurrency=64", "-y")
            with Provider() as provider:
                provider.answer = lambda request: time.sleep(0.2) or request.scores()
                costs[case].append(cost_of_command(source, words, folder, provider.environment()))
                assert len(provider.requests) == 1000
                provider.shutdown()
            shutil.rmtree(folder / ".secondear")
    for case, runs in costs.items():
        best, *_, worst = sorted(runs, key=lambda cost: cost.wall_s)
        note = f"{best.wall_s / IDEAL_S:.1f} times the ideal; the slowest run took {worst.wall_s:.1f} s"
        best.show("1,000 judged", case, note)


if __name__ == "__main__":
    print(HEADER)
    with TemporaryDirectory() as scratch:
        measure_beside_release(Path(scratch))

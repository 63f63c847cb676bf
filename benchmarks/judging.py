"""1,000 transcripts against a loopback server that takes 200 ms, at concurrency 64, beside Inspect AI.

Run with `python -m benchmarks.judging [--inspect PATH]`.
"""

import argparse
import json
import shutil
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, cost_of
from tests.provider import Provider

TRANSCRIPTS = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--inspect", help="the inspect command, installed with openai in an environment of its own"
    )
    inspect = parser.parse_args().inspect
    with TemporaryDirectory() as scratch, Provider() as provider:
        provider.answer = lambda request: time.sleep(0.2) or request.scores()
        with (corpus.DATA / "star/dialogues.jsonl").open() as file:
            Path(scratch, "chats.jsonl").write_text("".join(islice(file, TRANSCRIPTS)))
        options = {"cwd": scratch, "env": provider.environment()}
        ours = cost_of(
            SECONDEAR, "run", "chats.jsonl", "--judge=openai-chat:judge", "--concurrency=64", "-y", **options
        )
        assert len(provider.requests) == TRANSCRIPTS
        print(f"secondear: {ours}")
        if inspect:
            requests = Path(scratch, "requests.json")
            requests.write_text(json.dumps([request.body for request in provider.requests]))
            shutil.copy(Path(__file__).with_name("inspect_task.py"), scratch)
            words = (
                "eval",
                "inspect_task.py",
                "-T",
                f"requests={requests}",
                "--model=openai-api/openai/judge",
            )
            theirs = cost_of(inspect, *words, "--max-connections=64", "--display=none", **options)
            assert len(provider.requests) == 2 * TRANSCRIPTS
            print(f"Inspect AI: {theirs}; secondear takes {ours.wall_s / theirs.wall_s:.2f} of its time")
        provider.shutdown()


if __name__ == "__main__":
    main()

"""Transcripts against a loopback server that takes 200 ms, 64 at once, beside Inspect AI."""

import json
import shutil
import time
from pathlib import Path

from benchmarks.processes import PEER_SCRIPTS, SECONDEAR, cost_of, peer
from benchmarks.speed.chats import write_logs
from tests.provider import Provider


def measure(times: int, folder: Path) -> None:
    write_logs(folder / "chats.jsonl", count := 1000 * times)
    with Provider() as provider:
        provider.answer = lambda request: time.sleep(0.2) or request.scores()
        job, options = f"{count:,} judged", {"cwd": folder, "env": provider.environment()}
        words = ("run", "chats.jsonl", "--judge=openai-chat:judge", "--concurrency=64", "-y")
        cost_of(SECONDEAR, *words, **options).show(job, "`run --judge`")
        assert len(provider.requests) == count
        requests = folder / "requests.json"
        requests.write_text(json.dumps([request.body for request in provider.requests]))
        shutil.copy(PEER_SCRIPTS / "inspect_task.py", folder)
        words = ("eval", "inspect_task.py", "-T", f"requests={requests}", "--model=openai-api/openai/judge")
        theirs = peer("inspect", *words, "--max-connections=64", "--display=none", **options)
        assert theirs.was_stopped or len(provider.requests) == 2 * count
        theirs.show(job, "Inspect AI")
        provider.shutdown()

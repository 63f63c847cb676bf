"""Importing and checking chat logs, and then listing and searching them through the server.

Run with `python -m benchmarks.chats [COUNT...]`. The logs are STAR's, repeated under new ids.
"""

import json
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, cost_of
from tests.server import Server

REQUESTS = (
    "/",
    "/api/conversations",
    "/api/conversations?offset={last}",
    "/api/conversations?sort=worst",
    "/api/conversations?q=chat-777",
    "/api/conversations?q=doctor+appointment",
    "/api/conversations?q=the",
    "/api/conversations?where=task=plane_book",
    "/api/conversations?where=turns>20&where=user_annoyed=true",
    "/?q=you&where=user_annoyed=false&sort=worst",
)
RULES = """
[[rules]]
name = "greets"
must_say = "hello|hi\\\\b"
within_turns = 1

[[rules]]
name = "no_cards"
must_never_say = "card_number"
role = "anyone"

[[rules]]
name = "short"
metric = "turns"
at_most = 40
"""


def write_logs(path: Path, count: int) -> None:
    originals = [json.loads(line) for line in (corpus.DATA / "star/dialogues.jsonl").read_text().splitlines()]
    with path.open("w") as file:
        for number, chat in enumerate(islice(cycle(originals), count)):
            started_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
            print(
                json.dumps(chat | {"id": f"chat-{number}", "started_at": started_at.isoformat()}), file=file
            )


def plain_parse_s(path: Path) -> float:
    started = time.perf_counter()
    with path.open() as file:
        sum(len(json.loads(line)) for line in file)
    return time.perf_counter() - started


def main() -> None:
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with TemporaryDirectory() as folder:
            write_logs(logs := Path(folder, "chats.jsonl"), count)
            Path(folder, "rules.toml").write_text(RULES)
            print(f"{count:,} chats. Parsing the JSON alone: {plain_parse_s(logs):.1f} s")
            for command, space in (("import", "space"), ("import", "space"), ("run", "other")):
                cost = cost_of(
                    SECONDEAR, command, logs, "--rules", "rules.toml", "--workspace", space, cwd=folder
                )
                print(f"{command}: {cost}", flush=True)
            server = Server("--workspace", Path(folder, "space"))
            try:
                for path in (path.format(last=count - 50) for path in REQUESTS):
                    times_ms = [
                        1000 * server.admin.get(path).raise_for_status().elapsed.total_seconds()
                        for _ in range(11)
                    ]
                    print(f"  {path}: median {median(times_ms):.0f} ms, slowest {max(times_ms[1:]):.0f} ms")
            finally:
                server.kill()


if __name__ == "__main__":
    main()

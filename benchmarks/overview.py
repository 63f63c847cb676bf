"""How long the Overview takes with 100,000 synthetic conversations: python -m benchmarks.overview"""

import time
from datetime import UTC, datetime, timedelta
from statistics import median
from tempfile import TemporaryDirectory

from sqlalchemy import insert

from secondear.store.schema import conversations, listings
from secondear.workspace import Workspace
from tests.server import Server

COUNT = 100_000


def add(space: Workspace, numbers: range) -> None:
    now = datetime.now(UTC)
    common = {"origin": "production", "source": "synthetic", "content": "{}", "added_at": now}
    rows = [
        {
            "conversation": f"{n:07}",
            "origin": "production",
            "started_at": now - timedelta(seconds=26 * n),
            "at": now - timedelta(seconds=26 * n),
            "severity": 0,
            "texts": {"id": str(n), "agent": f"v{n % 4}", "origin": "production", "end_reason": "user_stop"},
            "numbers": {"reward": float(n % 5 > 0)},
            "scores": {"turns": 12, "completed": 1, "handoff": 0, "response_gap_p50_s": 0.5 + n % 97 / 100},
        }
        for n in numbers
    ]
    with space.database.writing() as db:
        db.execute(insert(conversations), [{"key": f"{n:07}", "id": str(n), **common} for n in numbers])
        db.execute(insert(listings), rows)


def milliseconds(server: Server) -> float:
    start = time.perf_counter()
    server.admin.get("/").raise_for_status()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    with TemporaryDirectory() as folder:
        space = Workspace(folder)
        server = Server("--workspace", folder)
        try:
            add(space, range(COUNT))  # after the start, which would rebuild these bare listings
            print(f"First view: {milliseconds(server):.0f} ms")
            print(f"Later views, median of 9: {median(milliseconds(server) for _ in range(9)):.0f} ms")
            add(space, range(COUNT, COUNT + 1))
            print(f"Just after a new conversation: {milliseconds(server):.0f} ms")
        finally:
            server.kill()


if __name__ == "__main__":
    main()

"""Importing and checking STAR's chats, repeated under new ids; then listing them through the server."""

import json
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, baseline, cost_of
from tests.postgres import Postgres, execute
from tests.server import Server

REQUESTS = {
    "Lists": ("/", "/api/conversations?offset={last}", "/api/conversations?sort=worst"),
    "searches": ("/api/conversations?q=chat-777", "/api/conversations?q=doctor+appointment", "/?q=the"),
    "filters": (
        "/api/conversations?where=task=plane_book",
        "/api/conversations?where=turns>20&where=user_annoyed=true",
        "/?q=you&where=user_annoyed=false&sort=worst",
    ),
}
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


def measure(times: int, folder: Path) -> None:
    write_logs(folder / "chats.jsonl", count := 10_000 * times)
    (folder / "rules.toml").write_text(RULES)
    job, words = f"{count:,} chats", ["chats.jsonl", "--rules=rules.toml"]
    cost_of(SECONDEAR, "run", *words, "--workspace=other", cwd=folder).show(job, "`run`")
    with Postgres() as server:
        for name, url in (("SQLite", ""), ("PostgreSQL", server.new_database())):
            env = {"SECONDEAR_DATABASE_URL": url}
            cost = cost_of(SECONDEAR, "import", *words, cwd=folder, env=env)
            if url:
                execute(url, "VACUUM ANALYZE")  # as the server would within a minute
            cost.show(job, f"`import` to {name}", page_times(folder, count, env))
    baseline("json_to_sqlite.py", "chats.jsonl", cwd=folder).show(
        job, "Parsing them, and a bare SQLite insert"
    )


def page_times(folder: Path, count: int, env: dict[str, str]) -> str:
    server = Server("--workspace", folder / ".secondear", fresh=True, **env)

    def median_ms(path: str) -> float:
        answers = (server.admin.get(path.format(last=count - 50)).raise_for_status() for _ in range(7))
        return 1000 * median(answer.elapsed.total_seconds() for answer in answers)

    try:
        found = {kind: sorted(map(median_ms, paths)) for kind, paths in REQUESTS.items()}
    finally:
        server.kill()
    return "; ".join(f"{kind} {own[0]:.0f} to {own[-1]:.0f} ms" for kind, own in found.items())

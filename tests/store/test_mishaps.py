"""Several commands at once, a full disk, a lost connection."""

import json
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import text

import secondear
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError, StoreUnavailable
from secondear.store import conversations, ledger
from secondear.store.database import Database
from secondear.workspace import Workspace
from tests.calls import command, exchange, fresh_command, write
from tests.postgres import execute
from tests.provider import write_chats
from tests.server import eventually

pytestmark = pytest.mark.migrates

CHAT = {"id": "new", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def on_postgres(postgres, monkeypatch):
    monkeypatch.setenv("SECONDEAR_DATABASE_URL", url := postgres.new_database())
    return url


@pytest.mark.slow
def test_commands_at_once_on_a_new_workspace_store_everything_once(either_database, calls):
    write(calls / "one.wav", exchange())
    write_chats(calls / "chats.jsonl", 1500)
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda _: command("run", calls, "--judge", "none", "--json"), range(2)))
    assert [one.returncode for one in done] == [0, 0], done[0].stderr + done[1].stderr
    first, second = (json.loads(one.stdout) for one in done)
    assert first["conversations"] == second["conversations"]
    stored = list(Workspace().all_scored())
    assert len(stored) == 1501
    assert all(len(one.assessments) == len({a.source for a in one.assessments}) > 0 for one in stored)
    assert Path(".secondear/report.html").read_text().count("</html>") == 1


def test_writers_take_turns(either_database):
    def append(_):
        database = Database(either_database)
        for _ in range(10):
            with database.writing() as db:
                ledger.append(db, "gate", "{}")
        database.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(8)))
    with Database(either_database).reading() as db:
        assert len(ledger.verified(db)) == 80


@pytest.mark.slow
def test_a_write_that_the_disk_refuses_is_explained_and_the_rest_is_kept():
    secondear.import_data(write_chats(Path("chats.jsonl"), 10))
    chats = write_chats(Path("chats.jsonl"), 1900)
    limit = (2_000_000,) * 2
    done = fresh_command("import", chats, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert done.returncode == 2 and "disk" in done.stderr and "Traceback" not in done.stderr
    assert Workspace().require_conversations() in (10, 1000)
    secondear.import_data(chats)
    assert Workspace().require_conversations() == 1900


def test_a_full_sqlite_file_says_what_to_do():
    database = Database(Path("x.db"))
    with pytest.raises(StoreUnavailable, match=r"full\. Free some disk space"), database.writing() as db:
        db.execute(text("PRAGMA max_page_count = 1"))
        ledger.append(db, "gate", "x" * 1_000_000)
    with database.reading() as db:
        assert ledger.verified(db) == []


@pytest.mark.slow
def test_a_full_server_says_what_to_do(on_postgres):
    secondear.import_data(write_chats(Path("few.jsonl"), 2))
    execute(
        on_postgres,
        "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
        "CREATE TRIGGER filled BEFORE INSERT ON assessments EXECUTE FUNCTION fill()",
    )
    with pytest.raises(StoreUnavailable, match="Free some disk space on the server"):
        secondear.import_data(write_chats(Path("more.jsonl"), 5))
    assert Workspace().require_conversations() == 2


@pytest.mark.slow
def test_a_server_that_crashes_loses_only_the_unfinished_write(postgres, on_postgres, serve):
    secondear.import_data(write_chats(Path("chats.jsonl"), 2))
    admin, database = serve().admin, Database(on_postgres)
    try:
        with pytest.raises(StoreUnavailable, match="Check the server") as caught, database.writing() as db:
            conversations.save(db, [Conversation(key="k", id="lost", source="x")])
            postgres.crash()
        assert "hunter2" not in str(caught.value)
        assert admin.post("/api/conversations", json=CHAT).status_code == 503
        assert admin.get("/").status_code == 503
    finally:
        postgres.start()
    assert admin.post("/api/conversations", json=CHAT).status_code == 200
    assert admin.get("/api/conversations").json()["total"] == 3
    eventually(lambda: secondear.monitor().queue.get("score", 0) == 0)


@pytest.mark.slow
def test_a_server_that_cannot_be_used_says_why(postgres, closed_address):
    execute(url := postgres.new_database(), "CREATE ROLE guest LOGIN")
    execute(taken := postgres.new_database(), "CREATE TABLE events (x int)")
    for address, words in {
        f"postgres://qa:hunter2@{closed_address}/x": "refused",
        postgres.url("absent"): "does not exist",
        url.replace("qa:", "guest:"): "owner of the database",
        taken: "a database of its own",
    }.items():
        with pytest.raises(InputError, match=words) as caught:
            Database(address)
        assert "hunter2" not in str(caught.value)

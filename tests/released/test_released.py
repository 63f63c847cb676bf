"""Each release's workspace must open, whole, in every later one, and on either database."""

import json
import shutil
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from tests.calls import command
from tests.provider import write_chats
from tests.released.make_workspace import TABLES, TOKEN_FILE, exported, row_counts
from tests.server import PAGES

pytestmark = pytest.mark.migrates


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda file: file.name)
def gave(request, own_folder):
    shutil.unpack_archive(request.param, ".")
    return json.loads(Path("gave.json").read_text())


def assert_whole(gave):
    """A later release may give more, but nothing else."""
    assert gave["rows"].items() <= row_counts().items()
    for table in TABLES:
        for then, now in zip(gave[table], exported(table), strict=True):
            assert then.items() <= now.items()
    assert secondear.approvals(head=gave["head"]).gates[0].overridden


@pytest.mark.slow
def test_it_opens_whole_and_work_goes_on(gave, serve):
    assert_whole(gave)
    assert secondear.monitor().alerts and secondear.monitor().queue["score"] == 3
    secondear.worker(until_idle=True)
    assert not secondear.monitor().queue
    judged = secondear.run(judge="small:reward", where="cohort=cancels").conversations
    assert len(judged) == 30 and all(one.judged for one in judged)
    server = serve("--workers", 0)
    assert {path: server.admin.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
    chat = {"messages": [{"role": "user", "content": "Hello"}]}
    assert server.client(Path(TOKEN_FILE).read_text()).post("/api/conversations", json=chat).is_success


@pytest.mark.slow
def test_it_moves_to_postgresql_and_back(gave, postgres, monkeypatch, serve):
    done = command("move", url := postgres.new_database())
    assert "Set SECONDEAR_DATABASE_URL" in done.stdout and "hunter2" not in done.stdout
    with pytest.raises(InputError, match="already holds a workspace"):
        secondear.move(url)
    monkeypatch.setenv("SECONDEAR_DATABASE_URL", url)
    with pytest.raises(InputError, match="Rename or delete"):
        secondear.move("sqlite")
    for file in Path(".secondear").glob("secondear.db*"):
        file.unlink()
    assert_whole(gave)
    secondear.move("sqlite")
    assert secondear.run(write_chats(Path("more.jsonl"), 2)).summary.conversations == 2  # numbers go on
    admin = serve("--workers", 0).admin
    assert {path: admin.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
    assert admin.get("/api/conversations?q=contract").json()["total"] == 60
    monkeypatch.delenv("SECONDEAR_DATABASE_URL")
    assert_whole(gave)

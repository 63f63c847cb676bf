import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.records.selection import Selection
from secondear.workspace import Workspace
from secondear.workspace.browse import browse
from tests.calls import command, exchange, write
from tests.postgres import is_stored
from tests.provider import write_chats

pytestmark = pytest.mark.usefixtures("either_database")


def details(number):
    started_at = (datetime.now(UTC) - timedelta(days=10 * number + 1)).isoformat()
    own = {
        "user": f"user{'xyz'[number % 3]}",
        "started_at": started_at,
        "code": f"{number:03}",
        "país": "España",
    }
    return own | ({"spend": number * 1.5, "vip": number > 4} if number else {})


def found(search="", where=(), since=None):
    listing = browse(Workspace(), Selection.parse(where, since, None, UTC), search, False, 0, 50)
    assert listing.total == len(listing.items)
    return [scored.id for scored in listing.items]


@pytest.mark.parametrize(
    "where",
    [
        "code=007",
        "code=7",
        "code>4",
        "spend>=3",
        "spend!=3",
        "vip=yes",
        "Vip=false",
        "user<usery",
        "user>Z",
        "país=España",
        "user!=userx",
        'a"b=1',
        "spend=abc",
        "vip=true",
        "spend!=abc",
    ],
)
def test_the_list_selects_what_every_command_would(where):
    secondear.import_data(write_chats(Path("chats.jsonl"), 12, details))
    selection = Selection.parse(where, None, None, UTC)
    assert set(found(where=where)) == {
        s.id for s in Workspace().all_scored() if selection.matches(s.fields(), None)
    }


def test_search_takes_any_text_as_words():
    texts = ["Café closed", "注文をキャンセルしたい", 'He said "NOT" OR 100%']
    Path("c.jsonl").write_text(
        "\n".join(
            json.dumps({"id": f"id-{n}", "messages": [{"role": "user", "content": t}]})
            for n, t in enumerate(texts)
        )
    )
    for _ in range(2):
        secondear.import_data("c.jsonl")
    for search, ids in {
        "cafe CLOS": ["id-0"],
        "キャンセル": ["id-1"],
        '"NOT" OR': ["id-2"],
        "id-1": ["id-1"],
        "NEAR( * ^": [],
        "café said": [],
        "closed-café": [],
        "clo": [],
        "* ' \\ \0": [],
    }.items():
        assert found(search) == ids


def test_forgetting_a_user_leaves_no_trace_of_them(provider):
    secondear.write_report(
        secondear.run(write_chats(Path("chats.jsonl"), 9, details), judge="openai-chat:one")
    )
    secondear.create_round(rater="a", size=9)
    assert secondear.forget(user="usery", dry_run=True).conversations == 3 and is_stored("order 4?")
    done = command("forget", "--user", "usery", "--json")
    assert json.loads(done.stdout)["files_left"] == [str(Path("chats.jsonl").absolute())]
    assert not is_stored("usery") and not is_stored("order 4?") and is_stored("order 5?")
    assert secondear.export("replies.csv", table="replies").rows == secondear.rounds()[0].items == 6
    assert secondear.forget(older_than="55d", where="vip=true").conversations == 2
    assert found() == ["chat-0", "chat-2", "chat-3", "chat-5"]
    for nothing in ({}, {"id": "chat-1"}, {"where": "typo=1"}):
        with pytest.raises(InputError):
            secondear.forget(**nothing)


def test_planted_clips_go_with_their_call_and_the_users_files_stay(calls):
    write(calls / "one.wav", exchange())
    secondear.inject(calls, out="planted", defect="echo", severity="mild")
    result = secondear.forget("one")
    assert (result.conversations, len(result.files_left)) == (3, 3)
    assert all(Path(file).exists() for file in result.files_left)


def test_the_server_keeps_to_the_retention_setting(serve):
    secondear.import_data(write_chats(Path("chats.jsonl"), 9, details))
    Path("secondear.toml").write_text("retention_days = 30")
    admin = serve().admin
    for _ in range(100):
        if admin.get("/api/conversations").json()["total"] < 9:
            break
        time.sleep(0.1)
    assert found() == ["chat-0", "chat-1", "chat-2"]

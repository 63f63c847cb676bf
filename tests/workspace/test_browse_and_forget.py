import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.records.conversation import Track
from secondear.records.selection import Selection
from secondear.store import conversations
from secondear.workspace import Workspace
from secondear.workspace.browse import browse
from tests.calls import command, exchange, write
from tests.postgres import is_stored
from tests.provider import write_chats
from tests.server import eventually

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


def test_a_mistyped_id_or_user_among_several_is_named():
    secondear.import_data(write_chats(Path("chats.jsonl"), 9, details))
    assert secondear.forget("chat-0", "chat-1", dry_run=True).warnings == []
    done = command("forget", "chat-0", "caht-1", "--yes")
    assert 'the id "caht-1"' in done.stderr and '"chat-0"' not in done.stderr
    result = secondear.forget(user=["usery", "usrex"])
    assert result.conversations == 3
    assert result.warnings == ['Nothing in this workspace has the user "usrex". Check its spelling.']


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
    eventually(lambda: admin.get("/api/conversations").json()["total"] < 9)
    assert found() == ["chat-0", "chat-1", "chat-2"]


def test_each_named_user_loses_their_events_even_with_no_conversation():
    Path("events.csv").write_text(
        "user,event,time\nuserx,refund,2026-01-01\nstranger,refund,2026-01-02\nother,refund,2026-01-03\n"
    )
    secondear.import_data(write_chats(Path("chats.jsonl"), 3, details), "events.csv")
    assert secondear.forget(user="stranger", dry_run=True).conversations == 0 and is_stored("stranger")
    result = secondear.forget(user=["userx", "stranger"])
    assert (result.conversations, result.events) == (1, 2) and not is_stored("stranger")
    assert result.warnings == []
    assert secondear.forget(user="other").events == 1


def test_a_recording_is_deleted_from_a_linked_folder_and_named_if_it_lies_elsewhere():
    secondear.import_data(write_chats(Path("chats.jsonl"), 1, details))
    space = Workspace()
    Path("disk").mkdir()
    (space.folder / "recordings").symlink_to(Path("disk").absolute())
    linked = space.folder / "recordings" / "call.wav"
    elsewhere = Path("copy.wav").absolute()
    linked.touch()
    elsewhere.touch()
    tracks = (Track(uri=str(linked), owned=True), Track(uri=str(elsewhere), owned=True))
    chat = space.one("chat-0").conversation
    with space.database.writing() as db:
        conversations.save(db, [replace(chat, tracks=tracks)])
    result = secondear.forget("chat-0")
    assert (result.files_deleted, list(Path("disk").iterdir())) == (1, [])
    assert elsewhere.exists() and str(elsewhere) in result.files_left


def test_a_mistyped_category_is_answered_with_those_that_exist(caplog):
    chats = write_chats(Path("chats.jsonl"), 4, lambda number: {"reward": number % 2})
    secondear.import_data(chats)
    listed = 'no conversation has "outcome=faild"; its values here are failed, resolved'
    for function in (
        secondear.run,
        secondear.problems,
        secondear.cohorts,
        secondear.forget,
        partial(secondear.run, chats),
        partial(secondear.export, "rows.csv"),
    ):
        with pytest.raises(InputError, match=listed):
            function(where="outcome=faild")
    with pytest.raises(InputError, match="No conversation matches"):  # each value exists, but not together
        secondear.export("rows.csv", where=["outcome=failed", "id=chat-1"])
    secondear.review(where="outcome=failed")
    assert "no conversation has" not in caplog.text
    secondear.review(where="outcome=faild")
    assert listed in caplog.text

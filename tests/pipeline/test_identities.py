"""A conversation that comes again counts once, and every row is accounted for."""

import json
import random
import shutil
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor import arrivals
from secondear.features.monitor.intake import Intake
from secondear.pipeline import measuring, sources
from secondear.pipeline.identities import COPY, PART, REPEAT
from secondear.pipeline.namesakes import SHARED_ID
from secondear.records.row_counts import RowCounts
from secondear.workspace import Workspace
from tests.calls import command, exchange, write
from tests.pipeline.test_checks import chat

LINES = ("Where is my order?", "What is the number?", "It is 4111 1111 1111 1111", "It is on the way.")


def log(*chats):
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    return "chats.jsonl"


def stored():
    return [scored.conversation for scored in Workspace().all_scored()]


def post(*chats):
    space = Workspace()
    arrival = arrivals.chat_logs(json.dumps(chats).encode(), space.settings)
    Intake.of(space).store([arrival], check_now=True)
    return list(arrival.stored_keys.values())


DOORS = {
    "import": lambda *chats: secondear.import_data(log(*chats)),
    "run": lambda *chats: secondear.run(log(*chats)),
    "live": post,
}


@pytest.mark.parametrize("door", DOORS)
def test_a_chat_with_more_turns_is_an_update_in_any_order(door, either_database):
    for length in (2, 4, 3, 2, 4):
        DOORS[door](chat("a", *LINES[:length]))
    DOORS[door](*(chat("b", *LINES[:length]) for length in (3, 4, 1)))
    assert [(c.id, len(c.turns), c.warnings) for c in stored()] == [("a", 4, ()), ("b", 4, ())]
    assert [scored.scores["turns"] for scored in Workspace().all_scored()] == [4, 4]


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    "other",
    [
        chat("a", *LINES, agent="v2"),
        chat("a", "Hello", *LINES, agent="v1"),
        chat("a", *LINES, agent="v1", user="y"),
    ],
)
def test_any_other_chat_with_that_id_is_kept_with_a_note(door, other):
    first = chat("a", *LINES[:2], agent="v1", user="x")
    for record in (first, other, first, other):
        DOORS[door](record)
    assert sorted(c.warnings for c in stored()) == [(), (SHARED_ID,)]
    assert secondear.import_data(log(other)).warnings == [f"a: {SHARED_ID}"]


def test_an_update_keeps_its_key_and_its_ratings():
    [key] = post(chat("a", *LINES[:2]))
    Path("ann.csv").write_text("id,rater,dimension,score\na,ann,tone,4")
    secondear.import_data("ann.csv")
    assert "1 was updated with more turns" in command("import", log(chat("a", *LINES[:3]))).stdout
    assert post(chat("a", *LINES)) == [key]
    Path("bob.csv").write_text("id,rater,dimension,score\na,bob,tone,2")
    secondear.import_data("bob.csv")
    assert {a.source.name for a in Workspace().one(key).assessments} >= {"ann", "bob"}


def test_an_update_is_known_after_masking_is_turned_on():
    secondear.import_data(log(chat("a", *LINES[:3])))
    secondear.import_data(log(chat("a", *LINES)), mask="all")
    [conversation] = stored()
    assert (conversation.turns[2].text, len(conversation.turns)) == ("It is [card_number]", 4)


def test_updates_meet_chats_that_are_still_with_the_workers(monkeypatch):
    monkeypatch.setattr(measuring, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(sources, "_PAGE_ROWS", 7)
    chats = [chat(f"c{n}", *LINES[:length]) for n in range(30) for length in (1, 2, 4, 4)]
    random.Random(0).shuffle(chats)
    result = secondear.run(log(*chats))
    assert result.rows == RowCounts(read=120, used=30, left_out={REPEAT: 30, PART: 60})
    assert [(len(c.conversation.turns), c.scores["turns"]) for c in result.conversations] == [(4, 4)] * 30


def test_a_copy_of_a_recording_counts_once(calls):
    shutil.copy(write(calls / "b.wav", exchange()), calls / "a copy.wav")
    shutil.copy(calls / "b.wav", calls / "c.wav")
    (calls / "b.json").write_text('{"agent": "v2"}')  # so it stands for the call, although it comes second
    for _ in range(2):
        result = secondear.run(calls, judge="none")
        assert [(c.id, c.conversation.agent) for c in result.conversations] == [("b", "v2")]
        assert result.rows == RowCounts(read=3, used=1, left_out={COPY: 2})
        assert '"a copy" is a byte-identical copy of "b"' in result.notes[0]
    assert "byte-identical" in secondear.import_data(calls / "c.wav").warnings[0]
    assert [c.id for c in stored()] == ["b"]

    write(calls / "b.wav", exchange(2))
    assert [c.id for c in secondear.run(calls / "c.wav", judge="none").conversations] == ["c"]


def test_rows_add_up_in_the_terminal_on_the_page_and_in_json():
    chats = [chat(f"c{n}", *LINES[:n], agent=f"v{n % 2}") for n in range(1, 5)]
    log(*chats, chats[0], {"messages": []})
    Path("events.csv").write_text("event,conversation_id\nrefund,c1\n,c3")
    arguments = ("chats.jsonl", "events.csv", "--where", "agent=v1")
    left_out = {"outside the selection": 2, "could not be read": 2, REPEAT: 1}
    for name in ("import", "run"):
        rows = json.loads(command(name, *arguments, "--json").stdout)["rows"]
        assert rows == {"read": 8, "used": 3, "left_out": left_out}
        assert "Rows: 8 read, 3 used, 5 left out" in command(name, *arguments).stdout
    assert "Rows: 8 read, 3 used, 5 left out" in Path(".secondear/report.html").read_text()

    Path("ann.csv").write_text("id,rater,dimension,score\nc1,ann,tone,4\nc3,ann,tone,\nc9,ann,tone,2")
    rows = secondear.import_data("ann.csv").rows
    assert (rows.read, rows.used) == (3, 2)
    left_out = {"not rated": 1, "known only by its ratings": 1}
    assert secondear.run(rated=True).rows == RowCounts(read=3, used=1, left_out=left_out)
    assert secondear.run(where="turns>1").rows.left_out["outside the selection"] == 1

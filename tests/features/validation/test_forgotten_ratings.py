"""A sheet of ratings does not bring a forgotten conversation back."""

import json
from pathlib import Path

import pytest

import secondear
from secondear.workspace import Workspace


def import_chats(*ids):
    chats = ({"id": id, "messages": [{"role": "user", "content": f"This is {id}."}]} for id in ids)
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    return secondear.import_data("chats.jsonl")


def import_ratings(*items, **options):
    rows = "".join(f"{item},{rater},help,4,A note on {item}\n" for item in items for rater in ("ann", "bob"))
    Path("r.csv").write_text("item,rater,dimension,score,reason\n" + rows)
    return secondear.import_data("r.csv", **options)


def rated_ids():
    return sorted(scored.id for scored in Workspace().scored(Workspace().require_rated()))


@pytest.mark.parametrize(("id", "written"), [("Gone", "Gone"), ("Gone", "calls/Gone.WAV"), ("007", "7")])
def test_the_ratings_of_a_forgotten_conversation_are_left_out_and_counted(id, written):
    import_chats("kept", id)
    secondear.forget(id)
    result = import_ratings("kept", written, "later")
    assert (result.ratings, result.rows.read, result.rows.left_out) == (4, 6, {"forgotten earlier": 2})
    assert rated_ids() == ["kept", "later"]
    assert import_chats(id).conversations == 0


def test_a_key_is_known_too_and_readmit_lets_the_ratings_in():
    import_chats("kept", "gone")
    key = Workspace().one("gone").conversation.key
    secondear.forget("gone")
    assert import_ratings(key).rows.left_out == {"forgotten earlier": 2}
    assert import_ratings("gone", readmit=True).ratings == 2
    assert import_chats("gone").conversations == 1
    assert rated_ids() == ["gone"]


def test_they_go_to_no_similar_id_but_a_new_conversation_of_that_id_keeps_its_own():
    import_chats("7", "007")
    secondear.forget("7")
    assert import_ratings("7").ratings == 0
    Path("new.jsonl").write_text('{"id": "7", "messages": [{"role": "user", "content": "Another caller."}]}')
    secondear.import_data("new.jsonl")
    assert import_ratings("7").ratings == 2
    assert rated_ids() == ["7"]

"""The shorter ways of storing give what the general one gives."""

import json
from dataclasses import replace

import secondear
from secondear.features.monitor.arrivals import chat_logs
from secondear.features.monitor.intake import Intake
from secondear.store import assessments, conversations
from secondear.store.bulk import FirstScores
from secondear.store.schema import listings
from secondear.workspace import Workspace


def post(space, *ids):
    said = ["I need a refund.", "What is your order number, please?"] * 3
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    body = json.dumps([{"id": id, "messages": messages} for id in ids]).encode()
    arrival = chat_logs(body, space.settings)
    Intake.of(space).store([arrival], check_now=False)
    return arrival


def test_first_scores_are_listed_as_any_are_and_give_way_to_other_writers():
    space = Workspace()
    keys = list(post(space, "same", "tagged", "scored", "not ours").stored_keys.values())
    scoring = Intake.of(space).scoring
    with space.database.writing() as db:
        records = conversations.with_keys(db, keys)
        done = [scoring.job(records[key], ()).done().scored for key in keys]
        first = FirstScores.of(done)
        conversations.save(db, [replace(records[keys[1]], tags={"team": "a"})])
        assessments.add(db, [(keys[2], done[2].assessments[0])])

        assert first.add(db, keys[:3]) == {keys[0]}

        listed = db.execute(listings.select()).all()
        assert listed[0].scores["agent_loops"] == 2
        assessments.relist(db, keys)
        assert db.execute(listings.select()).all() == listed


def test_live_intake_keeps_out_what_was_forgotten():
    space = Workspace()
    key = next(iter(post(space, "gone").stored_keys.values()))
    secondear.forget("gone")

    assert post(space, "gone", "new").forgotten_keys == {key}

    with space.database.reading() as db:
        assert [id for id, _ in conversations.ids_and_keys(db)] == ["new"]

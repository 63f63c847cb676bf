"""The list, the review queue and a call's page."""

import json
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import text

import secondear
from secondear.features.defects.review import answer_review, reopen_review, saved_review
from secondear.workspace import Workspace
from secondear.workspace.browse import browse
from secondear.workspace.selecting import selected
from tests.browser import click_and_load, until, until_player_is_ready
from tests.calls import exchange, monologue, write
from tests.provider import write_chats

pytestmark = pytest.mark.slow


@pytest.fixture
def result(calls):
    write(calls / "clipped.flac", exchange(1, np.clip(monologue() * 30, -1, 1)))
    turns = [
        {"role": "caller", "text": "zebra crossing", "start_s": 5, "end_s": 8},
        {"role": "tool", "text": "giraffe"},
    ]
    (calls / "clipped.json").write_text(
        json.dumps({"id": "a/b", "user": "kim", "order": 90210, "turns": turns})
    )
    write(calls / "fine.wav", exchange())
    write_chats(calls / "chats.jsonl", 4, lambda n: {"reward": n % 2, "Tier": "yes" if n else "1"})
    return secondear.run(calls, judge="none")


def listed(where=(), search=""):
    space = Workspace()
    return [scored.id for scored in browse(space, space.selection(where), search, True, 0, 50).items]


def test_the_list_and_the_commands_agree_on_every_field_also_after_an_upgrade(result):
    space = Workspace()
    with space.database.writing() as db:
        db.execute(text("UPDATE listings SET rank_key = NULL, alarms = NULL, texts = '{}', numbers = '{}'"))
        db.execute(text("DELETE FROM words"))
    space = Workspace()
    everything = list(space.all_scored())
    pairs = {pair for scored in everything for pair in scored.fields().items()}
    assert {"layout", "needs_review", "outcome", "duration_s"} <= {name for name, _ in pairs}
    for name, value in pairs:
        for sign in ("=", "!=", ">"):
            selection = space.selection(f"{name}{sign}{value}")
            expected = {scored.id for scored in selected(everything, selection, may_be_empty=True)}
            assert {s.id for s in browse(space, selection, "", False, 0, 50).items} == expected, selection
    assert listed() == [scored.id for scored in result.worst()]
    assert listed(search="90210") == listed(search="giraffe") == ["a/b"]


def test_a_review_ends_the_need_for_one_until_it_is_reopened(result, calls):
    secondear.close_review("a/b", "confirmed", defect="echo", note="mine")
    secondear.close_review("a/b", "confirmed")
    saved = saved_review(Workspace().one("a/b"))
    assert (saved.note, saved.labels["echo"], saved.labels["clipping"]) == ("mine", True, False)
    assert not listed("needs_review=true") and not secondear.run(calls, judge="none").summary.needs_review
    secondear.export("rows.jsonl")
    assert '"needs_review": true' not in Path("rows.jsonl").read_text()
    secondear.close_review("a/b", "false_alarm", defect="echo")
    assert not any(saved_review(Workspace().one("a/b")).labels.values())
    with pytest.raises(secondear.InputError, match="was changed"):
        answer_review(Workspace(), "a/b", "confirmed", ["noise"], "", None, seen=saved.version)
    reopen_review(Workspace(), "a/b")
    assert listed("needs_review=true") == ["a/b"]


def test_the_queue_answers_only_the_defect_that_it_played(calls):
    write(calls / "two.flac", exchange(1, np.clip(monologue() * 30, -1, 1)))
    (calls / "two.json").write_text(json.dumps({"duration_s": 900}))
    secondear.run(calls, judge="none")
    [item] = secondear.review().items
    answer_review(Workspace(), "two", "confirmed", (), None, None, only=item.cause)
    assert saved_review(Workspace().one("two")).labels == {item.cause: True}
    assert secondear.review().items[0].cause in item.other_causes and listed("needs_review=true") == ["two"]


def test_a_lead_filters_listens_links_and_reviews(result, serve, visit):
    server = serve()
    page = visit(server.link)
    page.goto(f"{server.url}/conversations?where=nonsense&q=zebra")
    assert page.input_value("[name=q]") == "zebra" and "--" not in page.inner_text("[role=alert]")
    page.goto(f"{server.url}/conversations")
    page.select_option("#pick-field", "layout")
    page.fill("#pick-value", "split")
    click_and_load(page, "#pick-add")
    page.wait_for_selector("h1:text-is('2 conversations')")
    page.go_back()
    assert page.input_value("[name=where]") == ""
    page.goto(f"{server.url}/conversations/a/b?t=6")
    until_player_is_ready(page)
    page.wait_for_selector(".turn.now")
    page.click("#copy-link")
    assert page.input_value("#moment-link").endswith("?t=6")
    page.dblclick(".turn.caller span", position={"x": 10, "y": 8})
    assert "zebra" in page.evaluate("String(getSelection())")
    page.evaluate("player.pause(); play(call, view, 1, 2); player.currentTime = 4")
    until(page, "player.currentTime > 4.3 && (!player.paused || player.ended)")
    page.fill("#review + div [name=note]", "loud")
    page.evaluate("window.submits = 0; addEventListener('submit', () => { window.submits += 1; })")
    page.press("[value=echo]", "Enter")
    page.press("#review + div [name=note]", "Enter")
    assert page.evaluate("window.submits") == 0  # only a button gives a verdict
    page.check("[value=echo]")
    click_and_load(page, "[value=confirmed]")
    page.wait_for_selector("text=Reopen the review")
    assert page.is_checked("[value=echo]") and page.input_value("#review + div [name=note]").strip() == "loud"
    page.set_viewport_size({"width": 390, "height": 700})
    click_and_load(page, "text=Reopen the review")
    assert not page.locator("text=Reopen the review").count()
    page.evaluate("scrollTo(0, 900)")
    assert page.locator("#player").bounding_box()["y"] >= 0
    assert "Confirm" in server.admin.get("/review").text

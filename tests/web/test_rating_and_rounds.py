"""Rounds from the lead's side and the raters', in a real browser."""

from pathlib import Path

import pytest

import secondear
from secondear.features.rounds import rater_tasks
from secondear.features.rounds.removing import delete_round, remove_rater
from secondear.store import assessments
from secondear.workspace import Workspace
from tests.browser import click_and_load, until, until_player_is_ready
from tests.calls import exchange, write
from tests.features.validation.test_verdicts import MODEL, write_rubric
from tests.provider import write_chats

TEN_POINTS = 'name = "ten"\nsees = ["audio"]\n' + "".join(
    f'[[dimensions]]\nname = "{name}"\nquestion = "How is the {name}?"\n[dimensions.anchors]\n'
    + "".join(f'{point} = "Level {point}."\n' for point in range(1, 11))
    for name in ("pace", "warmth")
)


def responses(rater):
    space = Workspace()
    ids = [item["id"] for item in rater_tasks.worklist(space, rater)]
    return [rater_tasks.task_for(space, rater, id).assignment.response for id in ids]


def saved(page):
    page.wait_for_selector("#saved:text-is('Saved')")


@pytest.mark.slow
def test_a_round_is_made_rated_settled_and_deleted_despite_slips(serve, visit, calls):
    for number in range(2):
        write(calls / f"{number}.wav", exchange(1 + number))
    secondear.import_data(calls)
    (rubrics := Workspace().folder / "rubrics").mkdir()
    (rubrics / "ten.toml").write_text(TEN_POINTS)
    server = serve()
    lead = visit(f"{server.url}/rounds?token={server.token}")
    lead.on("dialog", lambda dialog: dialog.accept())
    lead.select_option("[name=rubric]", "ten")
    lead.fill("[name='rater[]']", "Smith, John\nAda")
    lead.fill("[name=size]", "1")
    for action in (lead.uncheck, lead.check):
        action("[value=pace]:enabled")
        action("[value=warmth]:enabled")
        lead.dblclick("text=Create the round")
        lead.wait_for_selector(".link" if action == lead.check else "text=Tick at least one")
    lead.press("[name=size]", "Enter")
    links = [box.input_value() for box in lead.locator(".link").all()]
    [progress] = secondear.rounds()
    assert list(progress.round.raters) == ["Smith, John", "Ada"]

    john = visit(links[0])
    john.wait_for_selector(".question.now")
    old, ada = john.context.new_page(), john.context.new_page()
    for page, link in ((old, john.evaluate("location.href")), (ada, links[1])):
        page.goto(link)
        page.wait_for_selector(".question.now")
    john.reload()
    john.dblclick("[name=pace][value='4']")
    until_player_is_ready(john)
    john.click("#player", position={"x": 25, "y": 20})
    john.focus("#speed")
    john.select_option("#speed", "1.5")
    john.evaluate("void (window.setTimeout = () => 0)")  # the 1 waits for its 0, however slow that is
    john.keyboard.type("10")
    saved(john)
    assert responses("Smith, John")[0].answers == {"pace": "4", "warmth": "10"}
    assert john.input_value("#speed") == "1.5" and not responses("Ada")[0].answers
    old.keyboard.press("2")
    old.wait_for_selector("text=changed in another tab")
    assert old.is_checked("[name=pace][value='4']") and responses("Smith, John")[0].answers["pace"] == "4"
    ada.focus("[name=pace][value='1']")
    ada.keyboard.press("Tab")
    ada.keyboard.press("3")
    until_player_is_ready(ada)
    ada.click("#player", position={"x": 25, "y": 20})
    until(ada, "player.played.length > 0 && document.activeElement !== player")
    ada.keyboard.press("ArrowUp")
    ada.keyboard.press("8")
    saved(ada)
    assert responses("Ada")[0].answers == {"pace": "8", "warmth": "3"}

    click_and_load(lead, "text=Done")
    first, second = lead.locator(".settle").nth(0), lead.locator(".settle").nth(1)
    second.locator("[name=note]").fill("Half written")
    first.locator("select").select_option("6")
    first.locator("button").click()
    lead.wait_for_selector(".badge:text-is('settled'):visible")
    assert second.locator("[name=note]").input_value() == "Half written"
    assert server.admin.get(lead.locator(".entry audio").first.get_attribute("src")).status_code == 200
    click_and_load(lead, "[aria-label='Remove Ada']")
    lead.wait_for_selector("text=not in this round")
    lead.click("text=Delete this round")
    lead.wait_for_selector("h1:text-is('Rating rounds')")
    assert not secondear.rounds()


def test_unrated_calls_return_and_a_removed_raters_items_move_on():
    secondear.import_data(write_chats(Path("chats.jsonl"), 4))
    write_rubric()
    space = Workspace()
    options = {"rubric": "ours.toml", "dimension": "help", "raters_per_item": 1}
    secondear.create_round(rater="a,b", **options)
    rater_tasks.respond(space, "a", rater_tasks.worklist(space, "a")[0]["id"], answers={"help": "4"})
    remove_rater(space, 1, "a")
    assert (len(responses("a")), len(responses("b"))) == (0, 3)
    secondear.close_round(1)
    assert secondear.create_round(rater="b", dry_run=True, **options).items == {"drawn": 3}
    delete_round(space, 1)
    with space.database.reading() as db:
        assert not assessments.rated_keys(db)
    assert secondear.create_round(rater="b", **options).items == {"drawn": 4}


def test_a_practice_note_is_kept_and_validation_lists_what_no_judge_scored(provider):
    write_rubric()
    provider.answer = lambda request: request.scores("3")
    secondear.run(write_chats(Path("chats.jsonl"), 4), judge=MODEL, rubric="ours.toml")
    space = Workspace()
    secondear.settle(next(space.pages())[0].key, "help=4", rubric="ours.toml")
    Path("more.toml").write_text(Path("ours.toml").read_text().replace('"tone"', '"charm"'))
    secondear.create_round(rater="a,b", rubric="more.toml", practice=1)
    for rater in "ab":
        for item in rater_tasks.worklist(space, rater):
            rater_tasks.respond(space, rater, item["id"], answers={"help": "2", "charm": "cannot_tell"})
            rater_tasks.respond(space, rater, item["id"], answers={"help": "5", "charm": "3"}, note="Why?")
    assert (responses("a")[0].answers["help"], responses("a")[0].note) == ("2", "Why?")
    assert {(row.dimension, bool(row.judge)) for row in secondear.validate().results} == {
        ("help", True),
        ("charm", False),
    }

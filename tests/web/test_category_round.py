from pathlib import Path

import pytest

import secondear
from tests.provider import write_chats


@pytest.mark.slow
def test_a_rater_picks_categories_by_their_numbers(serve, visit):
    secondear.import_data(write_chats(Path("chats.jsonl"), 1, lambda n: {}))
    server = serve()
    lead = visit(server.link)
    lead.click(".places >> text=Judges")
    lead.click(".subpages >> text=Rounds")
    lead.select_option("[name=rubric]", "outcome")
    lead.fill("[name='rater[]']", "a\nb")
    lead.click("text=Create the round")
    lead.wait_for_selector(".link")
    for key, box in zip("25", lead.locator(".link").all(), strict=True):
        page = visit(box.input_value())
        page.wait_for_selector("text=2. rightly refused")
        page.keyboard.press("1")
        page.keyboard.press(key)
        page.wait_for_selector("#saved:text-is('Saved')")
    assert secondear.rounds()[0].disputes[0].answers == {"a": "rightly_refused", "b": "failed"}
    lead.goto(lead.url.partition("/rounds")[0] + "/rounds/1")
    lead.wait_for_selector("text=Same category as the others")

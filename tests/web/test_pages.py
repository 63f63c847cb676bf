"""The app in a real browser."""

import json
from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.panels import World
from tests.browser import click_and_load, hold_playback, until, until_player_is_ready
from tests.calls import exchange, monologue, write
from tests.features.validation.test_verdicts import MODEL, answering, write_rubric
from tests.provider import write_chats
from tests.ratings import random

pytestmark = pytest.mark.usefixtures("either_database")

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_three_raters_go_through_a_round_by_keyboard_and_the_judge_gets_a_verdict(serve, visit, provider):
    people, scores = World(judge_noise=0.1).draw(40, random())
    write_rubric()
    provider.answer = answering(scores)
    secondear.run(write_chats(Path("chats.jsonl"), 40), judge=MODEL, rubric="ours.toml")
    server = serve()
    lead = visit(server.link)
    lead.click(".places >> text=Judges")
    lead.click(".subpages >> text=Rounds")
    lead.select_option("[name=rubric]", "ours")
    lead.uncheck("[value=tone]")
    lead.fill("[name='rater[]']", "a\nb\nc")
    lead.fill("[name=raters_per_item]", "3")
    lead.fill("[name=size]", "32")
    lead.click("text=How long")
    lead.wait_for_selector("text=Rating takes roughly")
    assert not secondear.rounds()
    lead.click("text=Create the round")
    lead.wait_for_selector(".link")
    orders = []
    for ratings, link in zip(people, [box.input_value() for box in lead.locator(".link").all()], strict=True):
        page = visit(link)
        orders.append([])
        for place in range(1, 33):
            if place == 9:
                page.wait_for_selector("#saved:text-is('Saved')")
                page.reload()
            page.wait_for_selector(f"#place:text-is('{place} of 32')")
            orders[-1].append(int(page.inner_text(".turn.caller span").split()[-1].rstrip("?")))
            page.keyboard.press(str(int(ratings[orders[-1][-1]])))
            page.keyboard.press("Enter")
        page.wait_for_selector("text=That is all")
        page.wait_for_selector("#saved:text-is('Saved')")
        assert "token" not in page.url
    assert len({tuple(order) for order in orders}) == 3 and len({frozenset(order) for order in orders}) == 1
    [result] = secondear.validate().results
    assert (result.n_panel_items, result.dimension) == (32, "help")
    assert result.verdict in ("trusted", "inconclusive")
    assert result.bias.value == pytest.approx((scores - people.mean(axis=0))[orders[0]].mean(), abs=1e-6)
    lead.click("text=Done")
    lead.wait_for_selector("text=96 of 96 ratings")
    lead.click("text=See the verdicts")
    lead.wait_for_selector(f".badge:text-is('{result.verdict}')")


def test_a_failed_save_shows_and_no_acknowledged_rating_dies_with_the_server(serve, visit, calls):
    for number in range(2):
        write(calls / f"{number}.wav", exchange(1 + number))
    secondear.import_data(calls)
    server = serve()
    [link] = secondear.create_round(
        rater="a", raters_per_item=1, dimension="naturalness,audio_clarity", tag="accent"
    ).links
    page = visit(f"{server.url}/rate?token={link.secret}")
    page.wait_for_selector(".question.now")
    until_player_is_ready(page)
    for key in (" ", "+", "s", "ArrowRight", "4", "n"):
        page.keyboard.press(key)
    page.keyboard.type("2 clicks")
    page.keyboard.press("Escape")
    until(page, "player.currentTime > 3.2 && (!player.paused || player.ended) && player.playbackRate == 1.25")
    page.wait_for_selector("#saved:text-is('Saved')")
    server.kill()

    def stored():
        secondear.export("scores.jsonl", table="scores")
        return {
            (r["metric"], r["value"], r["status"], r["reason"])
            for r in map(json.loads, Path("scores.jsonl").read_text().splitlines())
        }

    assert stored() == {("naturalness", 4, "scored", "2 clicks")}
    page.keyboard.press("c")
    page.wait_for_selector("#trouble:has-text('Not saved')")
    serve(port=server.port)
    page.wait_for_selector("#saved:text-is('Saved')")
    assert ("audio_clarity", None, "cannot_tell", "2 clicks") in stored()
    page.keyboard.press("Enter")
    page.wait_for_selector("#place:text-is('2 of 2')")
    page.keyboard.press("b")
    page.wait_for_selector("#place:text-is('1 of 2')")
    page.keyboard.press("2")
    page.wait_for_selector("#saved:text-is('Saved')")
    assert {row[1] for row in stored()} == {2, None}


def test_a_lead_finds_plays_reviews_and_forgets_a_call_whose_words_stay_text(serve, visit, calls):
    write(calls / "clipped.flac", exchange(1, np.clip(monologue() * 30, -1, 1)))
    turns = [{"role": "caller", "text": f"zebra {MARKUP}", "start_s": 5, "end_s": 8}]
    (calls / "clipped.json").write_text(json.dumps({"agent_version": MARKUP, "turns": turns}))
    write(calls / "fine.wav", exchange())
    secondear.run(calls)
    page = visit(serve().link)
    click_and_load(page, ".places >> text=Conversations")
    page.fill("[name=q]", "zebr")
    page.keyboard.press("Enter")
    page.wait_for_selector("h1:text-is('1 conversation')")
    click_and_load(page, "a:text-is('clipped')")
    until(page, "document.querySelectorAll('.lane svg').length == 2")
    hold_playback(page)
    page.click(".turn")
    page.wait_for_selector(".turn.now")
    assert MARKUP in page.inner_text(".turn.now") and not page.locator("img").count()
    page.click(".subpages >> text=Review")
    page.click("[data-audio]")
    until(page, "player.currentTime > 7")
    click_and_load(page, "text=False alarm")
    page.wait_for_selector("text=No call is waiting")
    secondear.export("labels.jsonl", table="scores")
    assert (
        '"metric": "heard_clipping", "part": null, "status": "scored", "value": 0.0'
        in Path("labels.jsonl").read_text()
    )
    page.click(".places >> text=Overview")
    click_and_load(page, ".subpages >> text=Report")
    page.click(".incident")
    until(page, "player.played.length > 0")
    page.goto(page.url.replace("report", "conversations/clipped"))
    until_player_is_ready(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("text=Forget this conversation")
    page.wait_for_selector("h1:text-is('1 conversation')")
    assert not list(Path(".secondear/playable").iterdir())

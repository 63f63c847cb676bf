"""Typing, changing and running challenges in a real browser."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from fastapi import Request

from secondear.features.background.challenging import run_set
from secondear.features.background.runner import run_next
from secondear.features.challenges.recording import save_challenge
from secondear.features.challenges.sets import kept_sets
from secondear.records.challenge import ChallengeTurn
from secondear.records.progress import quietly
from secondear.web.challenge_sets import RunOptions, run_page, set_page, start_run
from secondear.workspace import Workspace
from tests.browser import click_and_load
from tests.features.challenges.test_challenge import MODELS, answering


@pytest.mark.slow
def test_a_challenge_is_typed_edited_run_and_deleted(provider, serve, visit):
    released = threading.Event()

    def reply(request):
        if "Undone" in request.text:
            released.wait(120)
            return "Too late."
        return "Tuesday it is."

    provider.answer = answering(reply)
    server = serve()
    page = visit(f"{server.url}/challenges?token={server.token}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.fill("[name=agent]", MODELS["agent"])
    page.fill("[name=instructions]", "You book tables.")
    page.fill("[name=rubric]", "Is polite.")
    page.fill("#typed", "Undone")
    with page.expect_response("**/reply"):
        page.click("#send")
        page.click("#undo")
        released.set()
    page.route("**/reply", lambda route: route.abort(), times=1)
    page.fill("#typed", "Tuesday, no, Thursday.")
    page.click("#send")
    page.click("#retry")
    page.wait_for_selector("text=Tuesday it is.")
    assert page.locator("#turns .take").count() == 2 and "Too late" not in page.inner_text("#turns")
    page.press("[name=set]", "Enter")
    assert not kept_sets(Workspace())
    page.dblclick("#save")
    click_and_load(page, "#sets a")
    click_and_load(page, ".entry a")
    page.fill("[name=rubric]", "Is polite.\nA bad day is not booked.")
    click_and_load(page, "text=Save the changes")
    page.wait_for_selector("text=2 rubric items")

    provider.requests.clear()
    for name, model in MODELS.items():
        page.fill(f"[name={name}]", model)
    page.click("text=Estimate the cost")
    page.wait_for_selector("text=as the judge: 2 requests")
    assert not provider.requests
    own_code = {"agent": "python:os:getcwd", "judge": MODELS["judge"]}
    assert server.admin.post("/api/challenges/sets/ours/runs", json=own_code).status_code == 400
    page.dblclick("#start")
    page.wait_for_selector("text=See the results")  # the job's page has reloaded itself for the last time
    assert "You book tables." in str(provider.requests[0].body) and len(provider.requests) == 3
    page.goto(f"{server.url}/challenges/sets/ours")
    click_and_load(page, "td a")
    failed = page.locator(".entry:has(.severe)")
    assert "A bad day" in failed.inner_text() and failed.locator("small").inner_text()
    click_and_load(page, "a:text-is('the challenge')")
    page.click("text=Delete this challenge")
    page.wait_for_selector("text=This set is empty")


def test_another_take_of_the_same_words_is_another_challenge(tmp_path):
    for level in (0.1, 0.2, 0.2):
        soundfile.write(tmp_path / "take.wav", np.full(8000, level), 8000)
        turn = ChallengeTurn(role="caller", text="Hello.", audio=(tmp_path / "take.wav").read_bytes())
        save_challenge(Workspace(), "ours", "VOICE_EDITING", [turn], ["Greets."], [], "")
    assert len(kept_sets(Workspace())["ours"]) == 2


def test_a_kept_run_shows_each_failed_item_with_its_reason(provider):
    provider.answer = answering()
    space = Workspace()
    turns = [ChallengeTurn(role="caller", text="Thursday.")]
    save_challenge(space, "ours", "VOICE_EDITING", turns, ["Is kind.", "Is bad."], [], "", "You book tables.")
    arguments = {"set": "ours", "id": "a" * 16, "options": MODELS, "max_cost": None}
    run_set(space, arguments, quietly)
    assert "You book tables." in str(provider.requests[0].body)
    request = Request({"type": "http", "path": "/challenges", "query_string": b"", "headers": []})
    page = run_page(request, "ours", arguments["id"], space).body.decode()
    assert re.search(r">failed</span>.*Is bad\.</a><small>[^<]", page, re.DOTALL)
    assert "/ours/runs/" in set_page(request, "ours", space).body.decode()


def test_a_resumed_run_gets_only_the_rest_of_its_cost_cap(provider, monkeypatch):
    prices = "".join(f'[prices."{model}"]\ninput = 1\noutput = 1\n' for model in MODELS.values())
    Path("secondear.toml").write_text(f"{prices}[judging]\nconcurrency = 1")
    provider.answer = answering()
    space = Workspace()
    for number in range(20):
        turns = [ChallengeTurn(role="caller", text=f"Question {number}")]
        save_challenge(space, "ours", "VOICE_EDITING", turns, ["Is kind."], [], "")
    options = RunOptions(**MODELS, max_cost=0.015)
    start_run("ours", options, space)

    def stop_after_each_request(_attempt, _progress):
        if len(provider.requests) > sent_before:
            raise KeyboardInterrupt

    monkeypatch.setattr("secondear.features.background.runner._Attempt._on_progress", stop_after_each_request)
    sent_before = 0
    while run_next(space):
        sent_before = len(provider.requests)
    assert 1 < len(provider.requests) <= options.max_cost / 0.0011  # which is what each request costs

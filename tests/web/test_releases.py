"""Comparing and signing, cohorts, problems and suite runs, on synthetic chats."""

import io
import json
import zipfile
from pathlib import Path

import pytest

import secondear
from tests.browser import click_and_load

pytestmark = pytest.mark.slow
FAULTS = ("Sorry, the billing system is down right now.", "I cannot find that booking anywhere at all.")


def add_chats(first, last):
    """v2 fails a third of its tasks, and v1 costs far more."""
    with Path(f"chats{first}.jsonl").open("w") as file:
        for agent in ("v1", "v2"):
            for task in range(first, last):
                fails = agent == "v2" and task % 3 == 0
                messages = [
                    {"role": "user", "content": f"Please change order {task}."},
                    {"role": "assistant", "content": FAULTS[task % 2] if fails else "That is done."},
                ]
                chat = {"id": f"{agent}-{task}", "agent": agent, "task": f"t{task}", "intent": "change"}
                chat |= {"reward": int(not fails), "cost": (9 if agent == "v1" else 1) + task / 100}
                print(json.dumps(chat | {"messages": messages}), file=file)
    secondear.run(file.name)


def test_a_release_is_compared_and_signed_and_its_faults_are_followed_up(serve, visit):
    add_chats(0, 90)
    server = serve()
    page = visit(server.link)
    compare = "/gates/compare?baseline=v1&candidate=v2"
    assert "Press Compare" in server.admin.get(compare).text  # no verdict without a counted look
    page.goto(server.url + compare)
    click_and_load(page, "button:text-is('Compare')")
    page.wait_for_selector("text=30 tasks got worse")
    assert not secondear.approvals().gates
    add_chats(90, 120)
    page.fill("[name=by]", "Ana")
    page.fill("[name=reason]", "Urgent")
    page.click("text=Override and sign")
    page.wait_for_selector("text=nothing was signed")
    page.reload()
    click_and_load(page, "button:text-is('Compare')")
    page.wait_for_selector("text=This is look 2")
    shown = page.inner_text("form code")
    route = page.get_attribute("[data-send*=signatures]", "data-send").split()[1]
    for _ in range(2):
        assert server.admin.post(route, json={"by": "Ana", "reason": "Urgent"}).status_code == 200
    (gate,) = secondear.approvals().gates
    assert (gate.id, len(gate.approvals)) == (shown, 1)
    click_and_load(page, "a:text-is('40 conversations')")
    page.wait_for_selector("text=Where v2 did worse")
    assert page.locator(".entry").count() == 40

    assert secondear.cohorts().findings[0].metric == "reward"
    page.goto(server.url + "/cohorts")
    page.locator("[name=name]").first.fill("weak")
    click_and_load(page, "button:text-is('Save') >> nth=0")
    page.wait_for_selector("text=Saved cohorts")
    assert (
        "120 conversations" in server.admin.get(page.get_attribute("[href*='reference=False']", "href")).text
    )
    server.admin.request("DELETE", "/api/cohorts/weak", json={})
    assert not secondear.saved_cohorts()

    page.goto(server.url + "/problems/P1")
    click_and_load(page, ".entry a >> nth=0")  # a link to a turn
    page.wait_for_selector(".turn")
    page.go_back()
    click_and_load(page, "text=Mark as fixed")
    click_and_load(page, "text=Reopen")
    page.wait_for_selector("text=Dismiss")
    assert zipfile.ZipFile(io.BytesIO(server.admin.get("/problems/P1/tasks.zip").content)).namelist()
    click_and_load(page, "text=draft a check")
    page.click("text=Save this rule")
    page.wait_for_url("**/judges/rules")
    assert "problem_p1" in page.content()
    page.goto(server.url + "/problems")
    page.click("text=Find problems by their words")
    page.wait_for_selector("text=40 of 240 conversations went wrong")


def test_a_suites_failure_links_to_its_turn(serve):
    Path("shop.toml").write_text('[[tasks]]\nid = "rude"\ngoal = "Hello"\nmust_not_tell = ["go away"]\n')
    run = secondear.run_suite("shop.toml", agent=lambda messages: "Please go away.")
    client = serve().admin
    assert f"/suites/{run.number}" in client.get("/suites").text
    (failure,) = run.tasks[0].failures
    assert f"{failure.conversation}#turn={failure.turn + 1}" in client.get(f"/suites/{run.number}").text

"""The Judges place, from an empty rules file to a judge's answers."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import secondear
from secondear.features.audit.views import backwards
from secondear.features.judges import rubrics, rules, standings, work
from secondear.features.judges.files import version_of
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.workspace import Workspace
from tests.browser import click_and_load
from tests.features.validation import test_verdicts as rated
from tests.provider import write_chats
from tests.server import eventually


def test_comments_outlive_edits_and_an_old_tab_is_refused(tmp_path):
    space = Workspace(tmp_path)
    path = rules.rules_path(space)
    path.parent.mkdir()
    path.write_text(
        '# top\n[[rules]]\nname = "a"\nmust_say = "x"\n\n'
        '# about b\n[[rules]]\nname = "b" # why\nmust_say = "y"\n'
    )
    old = version_of(path)
    rules.tick_rules(space, old, ["no_card_numbers"])
    with pytest.raises(InputError, match="changed after"):
        rules.delete_rule(space, old, "a")
    rules.delete_rule(space, version_of(path), "a")
    rules.save_rule(space, version_of(path), {"name": "b", "must_say": "z"}, "b")
    ticked, [rule] = rules.saved_rules(space)
    assert (ticked, rule.must_say) == (["no_card_numbers"], "z")
    assert re.findall("# .*", path.read_text()) == ["# top", "# about b", "# why"]

    question = {"name": "q", "question": "Kind?", "anchors": {"pass": "Yes", "fail": "No"}}
    for was, keys in [(None, question), ("brevity", question | {"name": "r"})]:
        version = version_of(rubrics.find_rubric(space, "brevity")[0])
        rubrics.save_question(space, "brevity", version, keys, was)
    rubrics.delete_question(space, "brevity", version_of(path.with_name("brevity.toml")), "r")
    assert [each.name for each in rubrics.find_rubric(space, "brevity")[1].dimensions] == ["q"]


@pytest.mark.parametrize(("value", "high", "said"), [(0.28, 0.4, "is backwards"), (0.45, 0.6, "may be")])
def test_an_auc_under_a_half_is_called_backwards(value, high, said):
    assert said in backwards(SimpleNamespace(auc=Estimate(value=value, low=0.2, high=high)))


@pytest.mark.slow
def test_a_lead_writes_a_rule_and_a_question_and_sees_the_estimate(provider, serve, visit):
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "I promise a refund."}]
    Path("chat.json").write_text(json.dumps({"id": "one", "messages": turns}))
    secondear.run("chat.json")
    server = serve()
    page = visit(f"{server.url}/judges/rules?token={server.token}")
    page.fill("#new [name='rule.name']", "no_promises")
    page.fill("#new [name='rule.must_never_say']", "promise")
    page.click("#new [data-preview]")
    page.get_by_text("broken in 1").wait_for()
    click_and_load(page, "text=Save the rule")
    page.get_by_text("Your rules").wait_for()
    page.goto(f"{server.url}/judges")
    question = {"rubric": "kind", "name": "kind", "question": "Kind?", "answers": "pass: Yes\nfail: No"}
    for name, value in question.items():
        page.fill(f"[name={name}]", value)
    click_and_load(page, "text=Save the question")
    page.fill("[name=models]", "openai-chat:gpt-4.1-mini")
    assert page.locator("[data-start]").is_hidden()
    page.click("text=Estimate the cost")
    page.get_by_text("1 request with text").wait_for()
    assert page.locator("[data-start]").is_visible()
    for path in ("/validation", "/estimate", "/sensitivity", "/audit", "/judges/answers?judge=x"):
        reply = server.admin.get(path)
        assert reply.status_code == 200
        assert not re.search(r"&#34;secondear | --[a-z]", reply.text.split("<body")[1].split("<script")[0])
    job = server.admin.post("/api/judges/jobs", json={"action": "rules"}).json()["go"]
    eventually(lambda: "applied to 1 conversation" in server.admin.get(job).text)

    provider.answer = lambda request: request.scores("fail", ())
    page.click("[data-start] button")
    page.wait_for_selector("text=1 new request")
    assert "Estimated cost" not in page.inner_text("main")
    click_and_load(page, "text=See the results")
    page.wait_for_selector("text=Kind: fail")
    click_and_load(page, "td a")
    page.wait_for_selector("[name='answers.kind']")  # the form to disagree is open


@pytest.mark.slow
def test_a_judge_is_estimated_and_then_tried_on_twenty_calls(provider):
    rated.write_rubric()
    provider.answer = rated.answering(rated.SCORES)
    model = "openai-chat:gpt-4.1-mini"
    secondear.run(write_chats(Path("chats.jsonl"), 30), workers=1)
    space = Workspace()
    (space.folder / "rubrics").mkdir(exist_ok=True)
    Path("ours.toml").rename(space.folder / "rubrics" / "ours.toml")
    trial = work.Work(action="try", rubric="ours", models=model, max_cost_usd=5)
    assert [plan.requests for plan in work.estimate(space, trial)] == [20]
    assert not standings.judge_rows(space, ["ours"])
    _, link = work.carry_out(space, trial, lambda _: None)
    assert link.endswith("%2Fours")
    assert len(standings.answers(space, f"{model}/ours", 0)) == 20
    assert {row.link for row in standings.judge_rows(space, ["ours"])} == {"/rounds"}

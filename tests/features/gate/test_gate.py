import json
import sqlite3
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import secondear
from benchmarks.gate import JUST_OVER_THE_MARGIN, WORLDS, shipped, suite
from secondear import InputError
from tests.calls import command, exchange, write
from tests.features.validation.test_verdicts import MODEL, SCORES, answering, write_ratings, write_rubric
from tests.provider import write_chats
from tests.ratings import random

ARMS = {"baseline": "old", "candidate": "new"}
FLAGS = ("--baseline", "old", "--candidate", "new")


def runs(tasks=400, loss=0.0, trials=4, **columns):
    suite("spread", tasks, trials, loss, random()).with_columns(**columns).write_csv("runs.csv")
    return "runs.csv"


def settings(text):
    Path("secondear.toml").write_text(text)


@pytest.mark.slow
def test_tau2_ships_holds_and_is_inconclusive(data):
    results = data / "tau2/results"
    secondear.import_data(results)
    forward = secondear.gate(baseline="base", candidate="tuned")
    assert (forward.decision, forward.rules[0].baseline, forward.rules[0].candidate) == ("ship", 0.62, 0.77)
    assert forward.rules[0].difference.n == 100  # task ids repeat across domains
    assert "Completion fell from 100% to 94%." in forward.warnings
    assert secondear.gate(baseline="tuned", candidate="base").decision == "hold"
    retail = secondear.gate(*results.glob("*retail*"), baseline="base", candidate="tuned")
    assert retail.decision == "inconclusive" and retail.rules[0].more_conversations > 100


@pytest.mark.parametrize("tasks", [10, 500])
@pytest.mark.parametrize("world", WORLDS)
def test_a_candidate_worse_than_the_margin_rarely_ships(world, tasks):
    assert shipped(world, tasks, 4, JUST_OVER_THE_MARGIN, suites=150) <= 0.05


def test_an_equal_candidate_ships_on_enough_tasks():
    assert shipped("spread", 500, 4, 0, suites=40) > 0.9


def test_copies_of_a_trial_add_no_certainty():
    once = secondear.gate(runs(30, trials=1), **ARMS).rules[0].difference
    pl.concat([pl.read_csv("runs.csv")] * 20).write_csv("runs.csv")
    assert secondear.gate("runs.csv", **ARMS).rules[0].difference == once


@pytest.mark.parametrize(("tasks", "loss", "code"), [(400, 0, 0), (400, 0.2, 1), (10, 0, 3)])
def test_every_output_gives_the_same_answer(tasks, loss, code, open_page):
    files = ("--junit", "g.xml", "--markdown", "g.md", "--out", "g.html")
    done = command("gate", runs(tasks, loss), *FLAGS, "--json", *files)
    decision = {0: "ship", 1: "hold", 3: "inconclusive"}[code]
    assert (done.returncode, json.loads(done.stdout)["decision"]) == (code, decision)
    assert bool(ElementTree.parse("g.xml").findall(".//failure")) == bool(code)
    assert Path("g.md").read_text().startswith(f"### {decision.title()}")
    assert open_page("g.html").locator("h1").inner_text().startswith(decision.title())


def test_rules_come_from_the_settings_and_an_advisory_one_decides_nothing():
    file = runs(latency_ms=pl.when(agent="new").then(900).otherwise(500) + pl.col("task").cast(int) % 50)
    rules = '[[gate.rules]]\nmetric = "reward"\n[[gate.rules]]\nmetric = "latency_ms"\nmargin = 100\n'
    settings(rules)
    held = secondear.gate(file, **ARMS)
    assert (held.decision, held.rules[1].difference.value) == ("hold", pytest.approx(-400))
    settings(rules + "advisory = true")
    advised = secondear.gate(file, **ARMS)
    assert (advised.decision, advised.rules[1].result) == ("ship", "fail")


def test_completion_trips_but_never_ships():
    broken = (pl.col("agent") == "new") & (pl.col("task").cast(int) % 4 == 0)
    assert secondear.gate(runs(completed=~broken), **ARMS).decision == "hold"
    pl.read_csv(runs(completed=True)).drop("reward").write_csv("runs.csv")
    assert secondear.gate("runs.csv", **ARMS).decision == "inconclusive"


def test_it_warns_when_callers_are_pleased_by_a_worse_agent():
    file = runs(loss=0.2, satisfaction=pl.when(agent="new").then(6).otherwise(5))
    assert any("rose while task success fell" in text for text in secondear.gate(file, **ARMS).warnings)


def test_missing_rewards_cannot_ship_a_candidate():
    lost = (pl.col("agent") == "new") & (pl.col("reward") == 0)
    result = secondear.gate(runs(loss=0.2, reward=pl.when(~lost).then("reward")), **ARMS)
    assert result.decision == "inconclusive" and "has a value" in result.rules[0].reason


def test_two_weeks_are_compared_on_the_same_mix_of_calls():
    draw, late = random().random((2, 8000)), np.arange(8000) >= 4000
    hard = draw[0] < np.where(late, 0.7, 0.3)
    columns = {
        "started_at": np.where(late, "2026-03-10T09:00:00Z", "2026-03-03T09:00:00Z"),
        "intent": np.where(hard, "dispute", "balance"),
        "resolved": draw[1] < np.where(hard, 0.5, 0.9),
    }
    pl.DataFrame(columns).write_csv("calls.csv")
    weeks = {"baseline": "2026-03-01..2026-03-07", "candidate": "2026-03-08..", "metric": "resolved"}
    assert secondear.gate("calls.csv", **weeks).decision == "ship"
    assert secondear.gate("calls.csv", **weeks, adjust_for="none").decision == "hold"


@pytest.mark.slow
def test_a_percentile_of_response_gaps_pools_the_calls(calls):
    for number in range(16):
        agent, gap_s = ("new", 2.5) if number % 2 else ("old", 0.8)
        path = write(calls / f"{number}.wav", exchange(gap_s + number / 100))
        path.with_suffix(".json").write_text(json.dumps({"agent": agent}))
    [rule] = secondear.gate(calls, **ARMS, metric="response_gap_p50_s", margin=0.2).rules
    assert (rule.result, rule.difference.value) == ("fail", pytest.approx(-1.7, abs=0.1))


@pytest.mark.slow
def test_a_change_of_judge_turns_its_rule_inconclusive(provider):
    write_chats(Path("chats.jsonl"), 90, lambda number: {"agent": "new" if number % 2 else "old"})
    write_rubric()
    write_ratings()
    provider.answer = answering(SCORES)
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    secondear.import_data("r.csv")

    def decided(metric="help"):
        result = secondear.gate(**ARMS, metric=metric, margin=1)
        return result.decision, result.rules[0].reason

    assert decided()[0] == "inconclusive" and "not validated" in decided()[1]
    secondear.validate()
    assert decided()[0] == "ship"
    secondear.run(judge="openai-chat:two", rubric="ours.toml")
    for metric in ("help", "openai-chat:two/ours.help"):
        assert decided(metric)[0] == "inconclusive" and "stale" in decided(metric)[1]


def test_an_approval_is_of_the_evidence_whatever_comes_later():
    first = secondear.gate(runs(), **ARMS)
    assert secondear.gate("runs.csv", **ARMS).id == first.id
    assert command("gate", "--require-approval", first.id).returncode == 1
    secondear.approve(first.id, by="lead")
    later = secondear.gate(runs(loss=0.2), **ARMS)
    assert command("gate", "--require-approval", first.id).returncode == 0
    assert command("gate", "--require-approval", later.id).returncode == 1
    with pytest.raises(InputError, match="--reason"):
        secondear.approve(later.id, by="lead", reason=" ")
    signed = secondear.approve(later.id, by="lead", reason="A known flaw in the suite")
    assert (signed.decision, signed.overridden, signed.passed) == ("hold", True, True)
    assert "Overridden by lead" in command("approvals").stdout
    assert command("gate", "--require-approval", "g0").returncode == 2


def test_an_altered_or_shortened_record_is_found_out():
    held = secondear.gate(runs(loss=0.2), **ARMS)
    secondear.approve(held.id, by="lead", reason="urgent")
    head = secondear.approvals().head
    db = sqlite3.connect(next(Path(".secondear").glob("*.db")), isolation_level=None)
    with pytest.raises(sqlite3.DatabaseError):
        db.execute("delete from ledger")
    for (name,) in db.execute(
        "select name from sqlite_master where type = 'trigger' and tbl_name = 'ledger'"
    ).fetchall():
        db.execute(f"drop trigger {name}")
    db.execute("delete from ledger where number = 2")
    with pytest.raises(InputError, match="cut short"):
        secondear.approvals(head=head)
    db.execute("update ledger set content = replace(content, 'hold', 'ship')")
    db.close()
    for check in (secondear.approvals, lambda: secondear.gate(require_approval=held.id)):
        with pytest.raises(InputError, match="altered"):
            check()


def test_a_gate_is_signed_in_the_web_app(serve):
    held, server = secondear.gate(runs(loss=0.2), **ARMS), serve()
    assert held.id in server.admin.get("/gates").text
    route = f"/api/gates/{held.id}/approvals"
    assert server.client().post(route, json={"by": "x", "reason": "y"}).status_code == 401
    assert server.admin.post(route, json={"by": "lead"}).is_client_error
    assert server.admin.post(route, json={"by": "lead", "reason": "<b>why</b>"}).is_success
    assert "&lt;b&gt;why" in server.admin.get(f"/gates/{held.id}").text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidate": "newer"}, r"matches nothing.*new, old"),
        ({"candidate": "old"}, "both"),
        ({"metric": "rewrad"}, 'nothing has "rewrad"'),
        ({"margin": -1}, "--margin"),
    ],
)
def test_bad_requests_say_what_to_change(options, message):
    with pytest.raises(InputError, match=message):
        secondear.gate(runs(10), **ARMS | options)


def test_more_unresolved_calls_hold_a_release():
    file = runs(loss=0.2, unresolved=1 - pl.col("reward"))
    agents = pl.read_csv(file).group_by("agent").mean().sort("unresolved")["agent"]
    result = secondear.gate(file, baseline=agents[0], candidate=agents[1], metric="unresolved")
    assert (result.decision, result.rules[0].better) == ("hold", "lower")

"""A run says "No faults" only of what it checked."""

import json
from pathlib import Path

import pytest

import secondear
from secondear.features.run.run import stored_results
from secondear.features.run.views.wording import headline
from secondear.records.incidents import find_incidents
from secondear.render import wording
from secondear.workspace import Workspace
from tests.calls import command, exchange, write
from tests.pipeline.test_checks import FRENCH, chat
from tests.pipeline.test_identities import log

FINE = chat("a", "Where is my order?", "It is on the way to you.")
JUDGE = {"judge": "openai-chat:one", "rubric": "perceived_error"}


def unchecked(result):
    assert "No faults" not in headline(result.summary)
    assert all(check.what in headline(result.summary) for check in result.summary.unchecked)
    return {check.what: check.conversations for check in result.summary.unchecked}


def test_a_clean_chat_has_no_faults():
    assert headline(secondear.run(log(FINE)).summary) == "No faults found in 1 conversation."


def test_a_rule_on_a_misspelt_metric_or_tool_is_mentioned():
    Path("rules.toml").write_text(
        '[[rules]]\nname = "brief"\nmetric = "turnz"\nat_most = 1\n'
        '[[rules]]\nname = "short"\nmetric = "turns"\nat_most = 9\n'
        '[[rules]]\nname = "verifies"\ntool = "verify"\nbefore = "refnud"'
    )
    result = secondear.run(log(FINE), rules="rules.toml")
    assert unchecked(result) == {'the rule "brief"': 1, 'the rule "verifies"': 1}
    [note] = result.notes
    assert note.endswith('has a value for "turnz". Did you mean "turns"?')
    assert secondear.import_data("chats.jsonl", rules="rules.toml").warnings == [note]
    done = command("run", "--rules", "rules.toml")
    assert "refnud was not called" in done.stdout and note in done.stderr
    assert "Did you mean" in Path(".secondear/report.html").read_text()


def test_a_long_gap_in_a_log_is_an_incident_at_its_turn():
    path = Path(__file__).parents[2] / "data/livekit-5s-gap.json"
    result = secondear.run(path)
    [incident] = find_incidents(result.conversations[0])
    assert headline(result.summary) == "1 of 1 conversation had a fault."
    assert wording.place(incident) == "turn 4"
    assert wording.describe(incident) == "By the log's times, the agent took 5.0 s to reply."
    assert "response_gap_p50_s" not in [figure.name for figure in result.summary.figures]
    Path("secondear.toml").write_text("[timing]\nslow_response_s = 6")
    assert not secondear.run(path).summary.with_faults


def test_a_stale_time_in_a_log_makes_no_slow_reply():
    result = secondear.run(Path(__file__).parents[2] / "data/stale-turn-time.json")
    assert not result.summary.faults
    assert result.conversations[0].warnings == ["Turn 4 repeats the times of turn 2; not timed."]


def test_the_recording_overrules_the_logs_gap(calls):
    turns = [{"role": "user", "text": "Hi", "start": 1, "end": 2}, {"role": "bot", "text": "Hi", "start": 8}]
    write(calls / "a.wav", exchange()).with_suffix(".json").write_text(
        json.dumps({"turns": turns, "agent_channel": "right"})
    )
    assert not secondear.run(calls, judge="none").summary.faults


def test_a_judges_failed_check_is_an_incident_at_its_turn(provider):
    provider.answer = lambda request: request.scores("fail" if "Zanzibar" in request.text else "pass")
    result = secondear.run(log(FINE, chat("b", "Where is my order?", "It is in Zanzibar.")), **JUDGE)
    assert (result.summary.with_faults, result.summary.faults) == (1, {"failed_check": 1})
    [incident] = find_incidents(next(result.worst()))
    assert wording.place(incident) == "turn 2"
    assert '"no_perceived_error"' in wording.describe(incident)


@pytest.mark.parametrize(
    ("answer", "what"),
    [
        ("maybe", "the judge openai-chat:one/perceived_error"),
        ("cannot_tell", 'the check "no_perceived_error"'),
    ],
)
def test_a_judge_that_gives_no_answer_clears_nothing(provider, answer, what):
    provider.answer = lambda request: request.scores(answer)
    assert unchecked(secondear.run(log(FINE), **JUDGE)) == {what: 1}


def test_an_unknown_language_is_not_checked():
    assert unchecked(secondear.run(log(FINE, chat("b", *FRENCH)))) == {"the words": 1}


def test_sound_that_was_not_heard_separated_or_screened_is_not_checked(calls):
    Path("secondear.toml").write_text('[screens]\noff = ["echo"]')
    secondear.import_data(write(calls / "mono.wav", exchange()[:, 1]))
    unheard = stored_results(Workspace(), {"where": ()}, ())
    assert unchecked(unheard) == {"the sound": 1}
    assert headline(unheard.summary).startswith("Nothing could be checked in 1 call.")
    assert unchecked(secondear.run(judge="none")) == {"turn-taking": 1, "the sound for echo": 1}


def test_a_task_with_no_expectations_has_no_reward():
    Path("tasks.toml").write_text('[[tasks]]\nid = "vague"\ngoal = "Cancel order 4102."')
    options = {"suite": "tasks.toml", "agent": lambda messages: "Sorry, goodbye."}
    result = secondear.simulate(**options)
    assert result.agents[0].reward.value is None
    assert result.conversations[0].conversation.outcome.reward is None
    assert "no expectations: vague" in result.warnings[0]
    assert "no expectations" in secondear.check_domain("retail", suite="tasks.toml").tasks[0].problems[0]
    assert secondear.simulate(**options, verify=lambda task: False).agents[0].reward.value == 0

"""Outcomes in later runs, gates and monitors' limits."""

import re
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor.analysis.readings import outcome_values, watched_values
from secondear.records.call_outcome import outcome_of
from secondear.records.errors import InputError
from secondear.records.settings import AlertLimit, Monitor
from tests.features.run.test_call_outcomes import JUDGE, reply
from tests.provider import write_chats


def gated(metric="outcome=failed"):
    return secondear.gate(baseline="side=0", candidate="side=1", metric=metric)


def test_a_later_run_shows_the_latest_stored_outcome_and_limits_keep_it_apart(provider):
    chats = write_chats(Path("chats.jsonl"), 1, lambda number: {"reward": 1})
    provider.answer = lambda request: reply("abandoned")
    secondear.run(chats, judge="openai-chat:older", rubric="outcome")
    provider.answer = lambda request: reply("failed")
    secondear.run(chats, **JUDGE)
    [scored] = secondear.run(chats).conversations
    assert outcome_of(scored).category == "failed"
    monitor = Monitor(limits=(AlertLimit(metric="outcome=failed", at_most=0.1),))
    assert watched_values(scored, monitor)["outcome=failed"][0] == 0
    judged = "openai-chat:one/outcome.outcome=failed"
    [judgement] = [a for a in scored.judgements if a.source.name == "openai-chat:one/outcome"]
    assert outcome_values(scored, [judged, "outcome=failed"], judgement) == {judged: (1, "none")}


def test_a_gate_holds_on_the_logs_failures():
    rows = write_chats(Path("chats.jsonl"), 40, lambda n: {"side": n % 2, "platform_success": n % 2 == 0})
    secondear.run(rows)
    assert gated().decision == "hold"
    with pytest.raises(InputError, match="--better"):
        gated("outcome=transferred")


def test_a_gate_does_not_ship_on_the_few_outcomes_that_are_known():
    def fields(n):
        return {"side": n % 2} | ({"platform_success": n % 2 == 1} if n < 30 else {})

    secondear.run(write_chats(Path("chats.jsonl"), 80, fields))
    assert gated().decision == "inconclusive"


@pytest.mark.slow
def test_a_gate_does_not_ship_on_an_unvalidated_judges_outcomes(provider):
    provider.answer = lambda r: reply("resolved" if re.search(r"order \d*[13579]\?", r.text) else "failed")
    secondear.run(write_chats(Path("chats.jsonl"), 20, lambda n: {"side": n % 2}), **JUDGE)
    result = gated()
    assert (result.decision, result.rules[0].candidate) == ("inconclusive", 0)
    assert result.rules[0].reason.startswith("The judge is")


def test_waiting_requests_are_not_taken_for_a_where_that_nothing_meets():
    Path("r.toml").write_text(
        'name = "r"\nsees = ["transcript"]\ninstructions = "Rate."\nwhere = ["side=1"]\n'
        '[[dimensions]]\nname = "ok"\nquestion = "Good?"\nanchors.pass = "Yes."\nanchors.fail = "No."\n'
    )
    chats = write_chats(Path("chats.jsonl"), 2, lambda n: {"side": n})
    result = secondear.run(chats, judge="openai:m", rubric="r.toml", requests="requests.jsonl")
    assert "No conversation meets" not in repr(result.summary)

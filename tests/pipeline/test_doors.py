"""A conversation has the same scores whichever way it came."""

import json
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor.intake import take_events
from secondear.pipeline.observations import observe
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.conversation import Conversation
from secondear.scorers import plugins
from secondear.workspace import Workspace
from tests.calls import exchange, stereo, write
from tests.features.monitor.test_monitor import send, work

RULES = """
[[rules]]
name = "no_refund"
metric = "had_refund"
at_most = 0

[[rules]]
name = "polite"
must_never_say = "idiot"
"""
EVENTS = [
    {"event": "refund", "conversation_id": f"c{n}", "at": "2026-01-01T00:00:00Z"} for n in range(20, 40)
]
CHATS = [
    {
        "id": f"c{n}",
        "messages": [
            {"role": "user", "content": f"Where is order {n}?"},
            {"role": "assistant", "content": "You idiot." if n == 3 else "On its way."},
        ],
        "metadata": {"agent": "old" if n < 20 else "new"},
    }
    for n in range(40)
]


@pytest.fixture
def files():
    Path("rules.toml").write_text(RULES)
    Path("secondear.toml").write_text('rules = "rules.toml"')
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, CHATS)))
    Path("events.json").write_text(json.dumps(EVENTS))
    return ["chats.jsonl", "events.json"]


def scores(workspace=None, sources=()):
    observations = observe(Workspace(workspace), sources, {})
    return (
        observations.frame.select("id", *sorted(set(observations.metrics) & set(observations.frame.columns)))
        .sort("id")
        .to_dicts()
    )


def test_files_imports_analyses_and_live_traffic_give_the_same_scores(files):
    secondear.run(*files, workspace="by-run")
    expected = scores("by-run")
    assert sum(row["rule_violations"] for row in expected) == 21

    secondear.import_data(*files, workspace="by-import")
    assert scores("by-import") == expected
    assert scores("unused", files) == expected

    send(CHATS)
    take_events(Workspace(), json.dumps(EVENTS).encode())
    work()
    assert scores() == expected


def test_a_simulated_conversation_is_scored_as_a_stored_one(files):
    result = secondear.simulate(domain="retail", agent="reference", tasks=2)
    Path("events.json").write_text(json.dumps([EVENTS[0] | {"conversation_id": result.conversations[0].id}]))
    secondear.import_data("events.json")
    after_import = scores()
    assert sorted(row["rule_violations"] for row in after_import) == [0, 1]
    assert secondear.run().reused == 2
    assert scores() == after_import


def test_a_gate_on_files_sees_the_rules_that_events_break(files):
    result = secondear.gate(
        *files, baseline="old", candidate="new", metric="rule_violations", better="lower", margin=0.1
    )
    assert result.decision == "hold"


def test_a_plug_in_can_score_audio(monkeypatch):
    class Length:
        version = "1"
        metrics = ("agent_samples",)
        needs_audio = True

        def score(self, chat_log, audio):
            return {"agent_samples": sum(len(window.lanes["agent"]) for window in audio)}

    monkeypatch.setattr(plugins, "_loaded", lambda: {"length": Length()})
    samples = exchange()
    conversation = Conversation(id="call", source="call.wav", tracks=stereo(write(Path("call.wav"), samples)))
    scored = Pipeline.of(Workspace(), ScoringOptions()).scoring.job(conversation, []).done().scored
    assert scored.scores["agent_samples"] == len(samples)

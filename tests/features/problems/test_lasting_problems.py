import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor.analysis.problem_signals import problem_signals
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.problem_watch import watch_problems
from secondear.records.monitoring import QueuedJob
from secondear.records.problem import Problem
from secondear.render.json_output import plain
from secondear.store import alerts
from secondear.store import problems as stored
from secondear.workspace import Workspace
from secondear.workspace.browse import browse

FAULTS = {
    "card": "Sorry, the payment gateway declined the card again.",
    "slot": "Unfortunately the Zanzibar calendar is locked, so nothing can be booked.",
}


def chats(name, card=24, slot=12, good=80):
    lines = []
    for kind, count in {"card": card, "slot": slot, "good": good}.items():
        for number in range(count):
            messages = [
                {"role": "user", "content": f"Hello, I need help with order {name}{kind[0]}{number}."},
                {"role": "assistant", "content": FAULTS.get(kind, "That is on its way to you.")},
            ]
            agent = "v2" if kind == "card" or number % 2 else "v1"
            chat = {"id": f"{name}-{kind}-{number}", "messages": messages, "agent": agent}
            lines.append(json.dumps(chat | {"reward": float(kind == "good")}))
    Path(f"{name}.jsonl").write_text("\n".join(lines))
    return f"{name}.jsonl"


def sizes(**options):
    return [(problem.id, problem.n) for problem in secondear.problems(**options).problems]


@pytest.fixture
def grouped():
    secondear.import_data(chats("a"))
    return secondear.problems()


def test_sources_are_grouped_and_leave_nothing_behind():
    result = secondear.problems(chats("a"))
    first, second = plain(result)["problems"]
    assert first["conversations"] == [f"a-card-{number}" for number in range(24)]
    assert first["share"]["low"] < first["share"]["value"] == 24 / 116 < first["share"]["high"]
    assert [(each["attribute"], each["value"]) for each in first["more_common_in"]] == [("agent", "v2")]
    assert (second["n"], second["more_common_in"], result.ungrouped) == (12, [], 0)
    assert "payment gateway" in secondear.write_report(result, "page.html").read_text()
    assert not Path(".secondear").exists()


def test_ids_last_and_select_everywhere(either_database, grouped):
    secondear.import_data(chats("b", card=1, slot=20, good=0))
    space = Workspace()
    assert browse(space, space.selection("problem=P2"), "", False, 0, 50).total == 32
    assert browse(space, space.selection("problem!=P2"), "", False, 0, 50).total == 105
    assert sizes() == [("P2", 32), ("P1", 25)]
    result = secondear.run(where="problem=P1")
    assert (len(result.conversations), [problem.id for problem in result.problems]) == (25, ["P1"])
    assert secondear.cohorts(where="problem!=P1").conversations == 112
    with pytest.raises(secondear.InputError, match='no problem "P9"'):
        secondear.problems(where="problem=P9")


def test_a_person_renames_merges_and_dismisses(grouped):
    secondear.rename_problem("P1", "Payments fail")
    secondear.merge_problems("P1", "P2")
    secondear.import_data(chats("b", card=0, slot=1, good=0))
    assert sizes(where="problem=P2") == [("P1", 37)]
    secondear.mark_problem("P1", "dismissed")
    result = secondear.problems()
    assert (result.problems, [each.name for each in result.dismissed]) == ([], ["Payments fail"])


def test_forgetting_removes_names_and_signatures(grouped):
    assert any(b"zanzibar" in file.read_bytes().lower() for file in Path(".secondear").glob("*.db*"))
    secondear.rename_problem("P1", "Cards, as in ac17")
    secondear.forget("a-card-17")
    secondear.forget(where="problem=P2")
    with Workspace().database.reading() as db:
        assert stored.by_id(db)["P1"].name == "Cards, as in \u2026"
    assert all(b"zanzib" not in file.read_bytes().lower() for file in Path(".secondear").glob("*.db*"))


def test_a_problem_becomes_a_rule_and_tasks(grouped):
    draft = secondear.draft_check("P1")
    assert (draft.on_members.value, draft.on_members.n, draft.on_rest.value) == (1, 8, 0)
    assert secondear.try_rules(rules=draft.file).rules[0].broken == 24
    assert len(secondear.draft_problem_tasks("P1", count=2)) == 2
    draft.file.write_text("# edited")
    with pytest.raises(secondear.InputError, match="there already"):
        secondear.draft_check("P1")


@pytest.mark.slow
def test_a_model_names_groups_and_a_bad_reply_loses_nothing(provider):
    naming = {"groups": [{"name": "Cards are declined", "items": [7]}]}

    def answer(request):
        if "known_names" in request.text:
            return json.dumps(naming)
        is_bad = "gateway" in request.text
        scores = {
            "summary": "answered",
            "intent": "billing",
            "outcome": "failed" if is_bad else "resolved",
            "what_went_wrong": "answered" if is_bad else "not_applicable",
        }
        entry = {"reason": "So.", "moments": [], "answer": "The card was declined."}
        return json.dumps({name: entry | {"score": score} for name, score in scores.items()})

    provider.answer = answer
    source = chats("a", card=3, slot=0, good=2)
    with pytest.raises(secondear.InputError, match="did not reply with named groups"):
        secondear.problems(source, judge="openai:gpt-4o")
    sent = len(provider.requests)
    naming["groups"][0]["items"] = [1]
    for _ in range(2):
        (problem,) = secondear.problems(source, judge="openai:gpt-4o").problems
        assert (problem.name, problem.n, len(provider.requests)) == ("Cards are declined", 3, sent + 1)


@pytest.mark.slow
def test_while_requests_wait_the_groups_are_by_words_and_are_not_stored():
    secondear.import_data(chats("a"))
    result = secondear.problems(judge="openai:gpt-4o", requests="requests.jsonl")
    assert ([problem.n for problem in result.problems], result.stored) == ([24, 12], False)
    assert len(Path("requests.jsonl").read_text().splitlines()) == 116
    with Workspace().database.reading() as db:
        assert not stored.by_id(db)


def signals(problem, earlier_share, today_share, seed=0):
    now = datetime.now(UTC)
    draw = random.Random(seed)
    times = [now - timedelta(days=number / 200) for number in range(1600)]
    shares = [today_share] * 200 + [earlier_share] * 1400
    timeline = [
        ("key", at, "P1" if draw.random() < share else None) for at, share in zip(times, shares, strict=True)
    ]
    return [signal.sentence for signal in problem_signals([problem], timeline, now, 1)]


def test_alerts_are_for_new_growing_and_returning_problems_only():
    now = datetime.now(UTC)
    known = {"id": "P1", "name": "Cards", "found_at": now}
    assert not any(signals(Problem(**known), 0.05, 0.05, seed) for seed in range(100))
    assert "is growing" in signals(Problem(**known), 0.05, 0.2)[0]
    assert "is new" in signals(Problem(**known, found_live=True), 0, 0.05)[0]
    fixed = Problem(**known, status="fixed", fixed_at=now - timedelta(hours=23))
    assert "is back" in signals(fixed, 0.05, 0.05)[0]
    assert not signals(fixed, 0.05, 0)
    assert not signals(Problem(**known, status="dismissed"), 0.05, 0.2)


def test_the_monitor_finds_a_problem_and_alerts_once(monkeypatch):
    secondear.import_data(chats("a", slot=0))
    space = Workspace()
    keys = [scored.conversation.key for scored in space.all_scored()]
    monkeypatch.setattr("secondear.store.traffic.newest", lambda *_: keys)  # as if they had come in live
    secondear.worker(until_idle=True)
    with space.database.reading() as db:
        assert len(alerts.newest_first(db)) == 1
    watch_problems(Lease(space, "test", [QueuedJob(kind="duty", subject="problems")]))
    secondear.forget(where="problem=P1")
    with space.database.reading() as db:
        (alert,) = alerts.newest_first(db)
    assert "is new: 24 of the last day's 104" in alert.title
    assert "gateway" not in str(alert)

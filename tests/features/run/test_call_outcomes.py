"""Outcomes from a judge or a log, and answers that are a category or a text."""

import csv
import json
from itertools import product
from pathlib import Path

import pytest
from pydantic import ValidationError

import secondear
from secondear.features.run.views.wording import headline
from secondear.records.call_outcome import CATEGORIES, outcome_of
from secondear.records.conversation import Turn
from secondear.records.errors import InputError
from secondear.records.rubric import Dimension
from secondear.records.score import Moment, Score
from secondear.scorers.model_judge.answers import with_true_quotes
from secondear.scorers.model_judge.joining import joined_score
from secondear.store import listings
from secondear.workspace import Workspace
from tests.calls import command
from tests.provider import write_chats

JUDGE = {"judge": "openai-chat:one", "rubric": "outcome"}
FAULT = "The agent said that the order was sent without looking it up."


def reply(outcome, quote="sent"):
    def entry(score, answer="", moments=()):
        return {"reason": "Because.", "moments": moments, "score": score, "answer": answer}

    fault = entry("answered", FAULT, [{"turn": 1, "quote": quote}])
    return json.dumps(
        {
            "summary": entry("answered", "The caller asked after <b>an order</b>."),
            "intent": entry("check_status"),
            "outcome": entry(outcome),
            "what_went_wrong": fault if outcome == "failed" else entry("not_applicable"),
        }
    )


def listed(where):
    space = Workspace(None)
    with space.database.reading() as db:
        return set(listings.find(db, space.selection(where), "", True, 0, 500)[1])


@pytest.mark.slow
def test_a_judges_outcome_is_shown_selected_and_exported(provider):
    provider.answer = lambda request: reply("failed" if "order 1?" in request.text else "resolved")
    chats = write_chats(Path("chats.jsonl"), 4, lambda number: {"reward": 1})
    result = secondear.run(chats, by="outcome", **JUDGE)
    [failed] = secondear.run(where="outcome=failed").conversations
    outcome = outcome_of(failed)
    assert (failed.id, outcome.basis, outcome.sentence, outcome.turn) == ("chat-1", "judge", FAULT, 1)
    assert "summary" not in failed.fields()
    assert listed("outcome=failed") == {failed.conversation.key} == {result.summary.worst_keys[0]}
    assert len(listed("intent=check_status")) == 4
    assert headline(result.summary).startswith("1 of 4 conversations failed, going by the judge.")
    groups = result.summary.splits["outcome"]
    assert {group.value: group.conversations for group in groups} == {"failed": 1, "resolved": 3}
    printed = " ".join(command("run", "--by", "outcome").stdout.split())
    assert printed.index("Resolved") < printed.index(FAULT) < printed.index("Turns")
    page = Path(".secondear/report.html").read_text()
    assert page.index('id="outcomes"') < page.index('id="calls"') < page.index("<h2>Measured")
    assert "<b>an order" not in page
    document = json.loads(command("run", "--json", "--where", "outcome=failed").stdout)
    assert document["conversations"][0]["call_outcome"]["quote"] == "sent"
    secondear.export("out.csv")
    rows = {row["id"]: row for row in csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())}
    assert rows["chat-1"]["openai-chat:one/outcome.what_went_wrong"] == FAULT


def test_repeats_give_the_commonest_category_with_a_text_that_fits(provider):
    provider.answer = lambda request: reply("resolved" if request.number else "failed")
    result = secondear.run(write_chats(Path("chats.jsonl"), 1), repeats=3, **JUDGE)
    outcome = outcome_of(result.conversations[0])
    assert (outcome.category, outcome.sentence, outcome.went_wrong) == ("resolved", None, False)
    [health] = result.summary.judge_health.values()
    assert {name: round(e.value, 2) for name, e in health.self_agreement.items()} == {
        "intent": 1,
        "outcome": 0.33,
    }


def test_an_unknown_category_fails_and_an_invented_quote_is_dropped(provider):
    provider.answer = lambda request: reply("fine" if "order 0?" in request.text else "failed", "no idea")
    result = secondear.run(write_chats(Path("chats.jsonl"), 2), **JUDGE)
    outcomes = {scored.id: outcome_of(scored) for scored in result.conversations}
    assert outcomes["chat-0"] is None and "not a category" in result.failed[0].error
    assert (outcomes["chat-1"].sentence, outcomes["chat-1"].turn) == (FAULT, None)


@pytest.mark.parametrize(
    ("quote", "is_kept"),
    [("i can't  book", True), ("I can book", False), ("an't book", False), ("…", False), ("予約", True)],
)
def test_a_quote_must_occur_in_its_turn(quote, is_kept):
    turns = [
        Turn.plain("caller", "I can book"),
        Turn.plain("agent", "Sorry, I can\u2019t book it. 予約できません"),
    ]
    score = Score(metric="m", answer="a", moments=(Moment(kind="m", turn=1, quotes={"quote": quote}),))
    assert bool(with_true_quotes(score, turns).moments) == is_kept


def test_parts_of_a_long_call():
    def joined(name, kind, *answers):
        anchors = {"a": "A", "b": "B"} if kind == "category" else {}
        dimension = Dimension(name=name, question="Which?", answer=kind, anchors=anchors)
        scores = [Score(metric=name, answer=answer) for answer in answers]
        return joined_score(dimension, [*scores, Score(metric=name, status="cannot_tell")])

    assert joined("intent", "category", "a", "b").answer == "a"
    assert joined("outcome", "category", "a", "b").answer == "b"
    assert joined("outcome", "category", "b", "b").reason.startswith("Part 2 of 3")
    assert joined("summary", "text", "a", "b").answer == "a b"


@pytest.mark.parametrize(
    ("answer", "anchors"),
    [("text", {"a": "A"}), ("category", {"a": "A"}), ("category", {"a": "A", "B c": "B"}), ("scale", {})],
)
def test_anchors_must_suit_the_answer(answer, anchors):
    with pytest.raises(ValidationError, match="topic"):
        Dimension(name="topic", question="Which?", answer=answer, anchors=anchors)


def test_the_list_and_the_selection_agree_on_what_a_log_shows():
    endings = (None, "voicemail", "assistant-forwarded-call", "silence-timed-out", "max_steps", "user_stop")
    kinds = list(product((None, 0, 1), (None, True, False, "false", "Pass", 7), endings))

    def metadata(number):
        stated = zip(("reward", "platform_success", "end_reason"), kinds[number], strict=True)
        return {name: value for name, value in stated if value is not None}

    result = secondear.run(write_chats(Path("chats.jsonl"), len(kinds), metadata))
    ours = {scored.conversation.key: scored.fields().get("outcome") for scored in result.conversations}
    assert set(ours.values()) == {None, *CATEGORIES} - {"rightly_refused"}
    for category in CATEGORIES:
        assert listed(f"outcome={category}") == {key for key in ours if ours[key] == category}
    assert listed("outcome!=failed") == {key for key in ours if ours[key] not in (None, "failed")}


def test_a_platforms_evaluation_is_the_headline_and_a_metric_for_cohorts():
    def metadata(number):
        evaluation = {"platform_success": "false" if number % 2 else "true"} if number < 90 else {}
        return {"line": "north" if number % 2 else "south", **evaluation}

    summary = secondear.run(write_chats(Path("chats.jsonl"), 100, metadata)).summary
    assert headline(summary).startswith("The platform's own evaluation failed 45 of the 90 that it judged.")
    assert summary.outcomes.unknown == 10
    result = secondear.cohorts(metric="outcome=failed", by="line")
    assert result.rows.used == 90 and result.findings[0].selection.where == ("line=north",)
    with pytest.raises(InputError, match="use one of resolved"):
        secondear.cohorts(metric="outcome=faild", by="line")


def test_a_users_own_outcome_keeps_its_name():
    secondear.run(write_chats(Path("chats.jsonl"), 2, lambda number: {"outcome": "sale", "reward": 0}))
    assert len(secondear.run(where="outcome=sale").conversations) == len(listed("outcome=sale")) == 2
    assert not listed("outcome=failed")

"""A judge's difference, corrected by people's ratings. All the data is synthetic."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import secondear
from secondear import InputError
from secondear.features.gate import views
from secondear.features.rounds.rater_tasks import respond, task_for, worklist
from secondear.store import ledger
from secondear.workspace import Workspace
from tests.calls import command
from tests.features.gate.test_rows import ARMS, IS_NEW, blank, gated, sheet
from tests.provider import write_chats

CORRECTED = {"metric": "judge", "corrected_by": "human"}


def rated(old=0.7, new=0.7, share=0.2, flattery=0.0):
    frame = sheet(old, new, size=1500).rename({"reward": "truth"})
    luck, draw = (pl.Series(row) for row in np.random.default_rng(1).random((2, frame.height)))
    return frame.with_columns(
        judge=pl.when(IS_NEW & (luck < flattery)).then(1).otherwise("truth"),
        human=pl.when(draw < share).then("truth"),
    )


def test_a_flattered_candidate_is_held_and_a_better_one_ships():
    rule = gated(rated(new=0.55, flattery=0.6), **CORRECTED).rules[0]
    assert rule.result == "fail" and rule.difference.low < -0.15 < rule.difference.high
    assert rule.correction.judge_only.low > 0
    assert gated(rated(new=0.75), **CORRECTED).decision == "ship"


def test_scales_words_and_categories():
    frame = rated(new=0.55, flattery=0.6)
    gain = gated(frame, **CORRECTED).rules[0].difference.value
    scaled = gated(frame.with_columns(pl.col("judge", "human") * 4 + 1), **CORRECTED, margin=0.2)
    assert scaled.rules[0].difference.value == pytest.approx(4 * gain)
    words = frame.with_columns(pl.col("human").replace_strict({1: "pass", 0: "fail"}))
    assert gated(words, **CORRECTED).rules[0].difference.value == pytest.approx(gain)
    named = frame.with_columns(pl.col("judge", "human").replace_strict({1: "resolved", 0: "failed"}))
    result = gated(
        named.rename({"judge": "outcome"}), metric="outcome=failed", corrected_by="human", better="lower"
    )
    assert result.rules[0].difference.value == pytest.approx(gain)


def test_picked_missing_and_unscored_rows_never_ship():
    frame = rated(new=0.9)
    with pytest.raises(InputError, match="not a random sample"):
        gated(frame.with_columns(blank("human", pl.col("judge") == 0)), **CORRECTED)
    rule = gated(frame.with_columns(blank("human", IS_NEW)), **CORRECTED).rules[0]
    assert (rule.result, rule.correction.more_ratings) == ("inconclusive", (0, 50))
    unscored = frame.with_columns(blank("judge", IS_NEW & (pl.int_range(pl.len()) % 4 == 0)))
    rule = gated(unscored, **CORRECTED).rules[0]
    assert (rule.result, rule.correction.unscored) == ("inconclusive", 375)


def test_more_ratings_are_another_look():
    first = gated(rated(share=0.02), **CORRECTED).rules[0]
    assert first.result == "inconclusive" and min(first.correction.more_ratings) > 0
    assert gated(rated(share=0.2), **CORRECTED).look == 2


def test_uncorrected_evidence_is_stored_without_the_field():
    gated(sheet())
    with Workspace(None).database.reading() as db:
        assert "correction" not in ledger.verified(db)[0].content


def answer_all():
    space = Workspace(None)
    for task in worklist(space, "NAME"):
        is_new = task_for(space, "NAME", task["id"]).conversation.fields()["agent"] == "v2"
        respond(space, "NAME", task["id"], answers={"outcome": "failed" if is_new else "resolved"})


@pytest.mark.slow
def test_the_printed_rounds_settle_it_and_picked_ratings_do_not():
    chats = write_chats(Path("chats.jsonl"), 130, lambda n: {"agent": f"v{n % 2 + 1}", "reward": 1})
    secondear.import_data(chats)
    options = {"metric": "outcome=failed", "corrected_by": "people", **ARMS}
    picked = [f"chat-{n}" for n in range(24)]
    secondear.create_round(rubric="outcome", dimension="outcome", rater="NAME", conversation=picked)
    answer_all()
    before = secondear.gate(**options)
    assert before.decision == "inconclusive"
    assert sum(before.rules[0].correction.ratings_left_out.values()) == 24
    for line in views.round_commands(before):
        assert command(*shlex.split(line)[1:]).returncode == 0
    answer_all()
    after = secondear.gate(**options)
    assert (after.decision, after.look, after.rules[0].candidate) == ("hold", 1, pytest.approx(1))

"""Every row is used or counted, and a gate never ships on rows that hide a loss."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import secondear
from secondear.features.gate import views
from secondear.pipeline.observation_table import of_conversations
from secondear.records.conversation import Conversation, Turn
from secondear.records.scored import ScoredConversation
from tests.calls import command
from tests.provider import write_chats

CASES = Path(__file__).parents[2] / "data" / "gate"
ARMS = {"baseline": "v1", "candidate": "v2"}
IS_NEW = pl.col("agent") == "v2"
FAILED = pl.col("reward") == 0
NUMBER = pl.col("task").str.slice(1).cast(int)


def sheet(old=0.8, new=0.4, size=300, seed=0):
    chances = np.repeat([old, new], size)
    return pl.DataFrame(
        {
            "id": [f"c{n}" for n in range(2 * size)],
            "agent": np.repeat(["v1", "v2"], size),
            "task": [f"t{n % size}" for n in range(2 * size)],
            "reward": (np.random.default_rng(seed).random(2 * size) < chances).astype(int),
        }
    )


def blank(name, where):
    return pl.when(~where).then(name).alias(name)


def gated(frame, **options):
    frame.write_csv("runs.csv")
    return secondear.gate("runs.csv", **ARMS | options)


@pytest.mark.parametrize(
    ("name", "old", "new", "note"),
    [
        ("blank-task", 0.7, 0.18, "800 conversations have no task"),
        ("anonymous-user", 0.8, 0.34, '"anonymous"'),
        ("letter-case", 0.7, 0.45, "Letter case"),
        ("merged-cells", 0.7, 0.3, "merged cells"),
    ],
)
def test_untidy_rows_are_used(name, old, new, note):
    result = secondear.gate(CASES / f"{name}.csv", **ARMS)
    assert result.decision == "hold" and result.rows.used == result.rows.read
    assert (result.rules[0].baseline, result.rules[0].candidate) == pytest.approx((old, new), abs=0.005)
    assert note in " ".join(result.warnings)


@pytest.mark.slow
def test_the_counts_are_in_the_terminal_on_the_page_and_in_json():
    sides = ("--baseline", "v1", "--candidate", "v2")
    counts = {"read": 180, "used": 60, "left_out": {"a copy of another row with the same id": 120}}
    for words in (["gate", *sides], ["audit"], ["cohorts"]):
        file = CASES / "repeated-ids.csv"
        assert json.loads(command(*words, file, "--json", "--out", "a.html").stdout)["rows"] == counts
        for shown in (command(*words, file).stdout, Path("a.html").read_text()):
            assert "Rows: 180 read, 60 used, 120 left out" in shown


def test_three_exports_of_the_same_ids_count_once():
    file = CASES / "repeated-ids.csv"
    result = secondear.gate(file, **ARMS)
    assert (result.decision, result.conversations) == ("inconclusive", (30, 30))
    assert [agent.reward.n for agent in secondear.audit(file).agents] == [30, 30]
    assert secondear.cohorts(file).conversations == 60


@pytest.mark.parametrize("columns", [("id", "agent", "reward"), ("agent", "reward")])
def test_copies_in_several_files_count_once(columns):
    for name in "abc":
        sheet(size=30).select(columns).write_csv(f"{name}.csv")
    assert secondear.gate("a.csv", "b.csv", "c.csv", **ARMS).conversations == (30, 30)


def test_a_later_export_may_correct_or_complete_an_earlier_one():
    last = sheet(size=30).drop("task").with_columns(exported_on=pl.lit("Tuesday"))
    first = last.with_columns(
        exported_on=pl.lit("Monday"), reward=pl.when(id="c0").then(1 - pl.col("reward")).otherwise("reward")
    )
    result = gated(pl.concat([first, last.with_columns(blank("reward", pl.col("id") == "c1"))]))
    assert result.rules[0].difference == gated(last).rules[0].difference


def test_one_id_on_both_sides_is_two_conversations():
    for name in ("before", "after"):
        sheet().filter(agent="v1").drop("agent", "task").write_csv(f"{name}.csv")
    result = secondear.gate("before.csv", "after.csv", baseline="before", candidate="after")
    assert result.conversations == (300, 300)


def test_rows_with_one_id_and_different_results_are_trials():
    result = gated(pl.concat(sheet(size=30, seed=seed) for seed in range(4)).drop("task"))
    assert (result.rows.used, result.rules[0].difference.n) == (240, 60)


def test_chats_that_come_twice_are_counted():
    write_chats(Path("a.jsonl"), 20, lambda n: {"agent": f"v{1 + n % 2}", "reward": 1})
    write_chats(Path("b.jsonl"), 20, lambda n: {"agent": f"v{1 + n % 2}", "reward": 1, "export": "b"})
    Path("c.jsonl").write_text(Path("a.jsonl").read_text())
    rows = secondear.gate("a.jsonl", "b.jsonl", "c.jsonl", **ARMS).rows
    assert (rows.read, rows.used) == (60, 20)


HIDDEN = IS_NEW & FAILED
HIDING = {
    "no clear agent": sheet().with_columns(blank("agent", HIDDEN)).drop("task"),
    "to tell its side": sheet()
    .with_columns(agent=pl.when(HIDDEN).then(pl.lit("v 2")).otherwise("agent"))
    .drop("task"),
    "The candidate lacks": sheet().filter(~HIDDEN),
    "of the baseline's 300 tasks": sheet(0.5, 1).filter(~IS_NEW | (NUMBER < 265)),
    "no task": sheet(0.5, 1).with_columns(blank("task", NUMBER < 40)),
    "the other side lacks": sheet()
    .drop("task")
    .with_columns(intent=pl.when(HIDDEN).then(pl.lit("error")).otherwise(pl.lit("billing"))),
    "no intent": sheet().drop("task").with_columns(intent=pl.when(~FAILED).then(pl.lit("billing"))),
    '"kiosk" has': sheet()
    .drop("task")
    .with_columns(user=pl.when(FAILED).then(pl.lit("kiosk")).otherwise("id")),
    "merged cells": sheet(0.5, 1).with_columns(blank("agent", NUMBER > 0)),
}


@pytest.mark.parametrize("cause", HIDING)
def test_what_could_hide_a_loss_is_named_and_does_not_ship(cause):
    result = gated(HIDING[cause])
    assert result.decision == "inconclusive" and cause in result.rules[0].reason


def test_rows_with_no_date_or_that_cannot_be_read_do_not_ship():
    day = pl.when(IS_NEW).then(pl.lit("2026-03-10")).otherwise(pl.lit("2026-03-03"))
    dated = sheet().drop("task").with_columns(started_at=pl.when(~HIDDEN).then(day))
    assert gated(dated, baseline="..2026-03-07", candidate="2026-03-08..").decision == "inconclusive"
    write_chats(Path("a.jsonl"), 400, lambda n: {"agent": f"v{1 + n % 2}", "reward": 1 if n < 300 else "?"})
    assert "could not be read: 100" in secondear.gate("a.jsonl", **ARMS).rules[0].reason


def test_what_is_explained_still_ships():
    better = sheet(0.5, 0.9)
    assert gated(better.filter(~IS_NEW | (NUMBER < 270))).decision == "ship"
    assert gated(better.filter(IS_NEW | (NUMBER < 200))).decision == "ship"
    assert gated(better.with_columns(task="id")).decision == "ship"
    assert gated(better.with_columns(pl.col("agent").replace("v2", "V1")), candidate="V1").decision == "ship"
    nameless = better.with_columns(id="x" + pl.col("id"), agent=pl.lit(None, pl.String))
    mixed = pl.concat([better, nameless, better.filter(IS_NEW).with_columns(agent=pl.lit("v3"))])
    result = gated(mixed, where="agent!=")
    assert result.decision == "ship" and asdict(result.rows) == {
        "read": 1500,
        "used": 600,
        "left_out": {"no value for what the selection tests": 600, "on neither side": 300},
    }


def test_another_import_in_the_workspace_does_not_stop_a_ship():
    write_chats(Path("a.jsonl"), 60, lambda n: {"agent": f"v{1 + n % 2}", "reward": n % 2})
    chats = [{"id": f"x{n}", "messages": [{"role": "user", "content": "Hi"}]} for n in range(30)]
    Path("b.jsonl").write_text("\n".join(map(json.dumps, chats)))
    secondear.import_data("a.jsonl", "b.jsonl")
    result = secondear.gate(**ARMS)
    assert (result.decision, result.rows.left_out) == ("ship", {"on neither side": 30})


def damaged(frame, random):
    """Blanks, repeats, respells and shuffles rows, often just the failures or just the candidate's."""

    def some():
        among = [pl.lit(True), FAILED, IS_NEW, HIDDEN, ~IS_NEW & ~FAILED][random.integers(5)]
        chosen = pl.Series(random.random(frame.height) < random.choice([0.05, 0.3, 0.8, 1]))
        return frame.select((among & chosen).fill_null(False)).to_series()

    frame = frame.with_columns(user="u" + pl.col("id"), intent=pl.format("kind{}", NUMBER % 3))
    frame = frame.drop(name for name in ("id", "task", "user", "intent") if random.random() < 0.4)
    for _ in range(random.integers(1, 4)):
        name = str(random.choice(frame.columns))
        kind = random.integers(4)
        if kind == 0:
            frame = frame.with_columns(blank(name, some()))
        elif kind == 1 and "id" in frame:
            frame = pl.concat([frame, *[frame.filter(some())] * 2])
        elif name != "reward":
            is_lumped = kind == 2 and name in ("id", "user")
            changed = pl.lit("same") if is_lumped else pl.col(name).str.to_uppercase()
            frame = frame.with_columns(pl.when(some()).then(changed).otherwise(name).alias(name))
    return frame.sample(fraction=1, shuffle=True, seed=int(random.integers(1000)))


@pytest.mark.parametrize("batch", range(4))
def test_a_clearly_worse_candidate_never_ships_however_untidy_the_sheet(batch):
    decisions = []
    for seed in range(25 * batch, 25 * batch + 25):
        frame = damaged(sheet(0.8, 0.45, seed=seed), np.random.default_rng(seed))
        try:
            result = gated(frame, workspace=f"workspace-{batch}")
        except secondear.InputError:
            continue
        assert result.decision != "ship", (seed, views.markdown(result))
        assert result.rows.read == frame.filter(~pl.all_horizontal(pl.all().is_null())).height
        decisions.append(result.decision)
    assert decisions.count("hold") > 12


def test_attributes_that_are_named_after_ids_do_not_become_columns():
    def chat(n):
        attributes = {f"orders_a{n}": 1, **({"release": "canary"} if n > 990 else {})}
        turns = (Turn(role="caller", text="Hi"),)
        return Conversation(key=str(n), id=str(n), source="a.jsonl", turns=turns, attributes=attributes)

    data = of_conversations(ScoredConversation(conversation=chat(n)) for n in range(1000))
    assert data.frame.width < 10 and data.frame["release"].is_not_null().arg_true()[0] == 991
    assert "1,000 rare attributes" in data.notes[0]


def test_a_candidate_that_swapped_many_tasks_for_others_does_not_ship():
    rows = [("v1", task, int(task < 300)) for task in range(400)]
    rows += [("v2", task, 1) for task in (*range(240), *range(400, 560))]
    pl.DataFrame(rows, ["agent", "task", "reward"], orient="row").write_csv("runs.csv")
    result = secondear.gate("runs.csv", **ARMS)
    assert result.decision == "inconclusive" and "lacks 160 of the baseline's 400" in result.rules[0].reason


def test_a_code_for_a_missing_reward_is_no_success():
    rows = [
        (agent, task, 999 if agent == "v2" and task < 120 else 1)
        for agent in ("v1", "v2")
        for task in range(400)
    ]
    pl.DataFrame(rows, ["agent", "task", "reward"], orient="row").write_csv("runs.csv")
    result = secondear.gate("runs.csv", **ARMS)
    assert result.decision == "inconclusive" and "such as 999" in result.rules[0].reason

"""What a gate may rest on, and what its evidence says of itself."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import secondear
from benchmarks.gate import WORLDS, shipped_in_ten_looks
from secondear import InputError
from secondear.features.gate import views
from secondear.stats.comparing import paired_difference
from secondear.store import ledger
from secondear.workspace import Workspace
from tests.features.gate.test_rows import ARMS, CASES, IS_NEW, NUMBER, gated, sheet
from tests.provider import write_chats
from tests.server import PAGES


def import_pleased():
    secondear.import_data(*sorted((CASES / "pleased-but-failed").iterdir()), rubric="satisfaction")


def dump():
    with closing(sqlite3.connect(".secondear/secondear.db")) as db:
        return list(db.iterdump())


def test_a_judge_that_fails_the_audit_decides_nothing():
    import_pleased()
    secondear.validate(resamples=200)
    before = secondear.gate(**ARMS, metric="satisfaction")
    assert (before.decision, before.rules[0].result, before.rules[-1].result) == ("hold", "pass", "fail")
    secondear.audit()
    secondear.audit(where="reward=1")  # nothing that it liked failed, among these
    Path("secondear.toml").write_text('[[gate.rules]]\nmetric = "reward"\nadvisory = true')
    after = secondear.gate(**ARMS, metric="satisfaction")
    assert after.decision == "inconclusive" and "failed its audit" in after.rules[0].reason
    assert any("failed its audit" in note for note in secondear.cohorts(by="agent").warnings)


def test_an_audit_of_a_selection_covers_only_that_selection():
    write_chats(
        Path("chats.jsonl"),
        160,
        lambda n: {"agent": f"a{n // 20}", "reward": int(n % 20 < 2 + n // 20 * 2), "region": "north"},
    )
    ids = [json.loads(line)["id"] for line in Path("chats.jsonl").read_text().splitlines()]
    scores = [5 if n % 20 < 2 + n // 20 * 2 else 1 for n in range(160)]
    ratings = {"item": ids, "rater": "j", "kind": "judge", "dimension": "help", "score": scores}
    pl.DataFrame(ratings).write_csv("r.csv")
    secondear.import_data("chats.jsonl", "r.csv")

    def decision(**options):
        return secondear.gate(baseline="a0", candidate="a7", metric="help", **options).decision

    assert not secondear.audit(store=False).stored and decision() == "inconclusive"
    secondear.audit(where="region=north")
    assert (decision(), decision(where="Region=north")) == ("inconclusive", "ship")


@pytest.mark.slow
def test_looking_at_a_page_writes_nothing(serve):
    import_pleased()
    admin = serve("--workers", 0).admin
    before = dump()
    for path in (*PAGES, "/audit?where=agent!=v2", "/validation?where=agent=v1", "/cohorts?by=agent"):
        assert admin.get(path).status_code == 200
    assert dump() == before


def test_a_fall_in_reward_holds_unless_the_rules_set_it_aside():
    frame = sheet().with_columns(latency_ms=pl.when(IS_NEW).then(500).otherwise(900) + NUMBER)
    assert gated(frame, metric="latency_ms", margin=100).decision == "hold"
    assert gated(frame, metric=["latency_ms", "reward"], better="lower").decision == "hold"
    with pytest.raises(InputError, match="would pass any loss"):
        gated(frame, metric=["latency_ms", "reward"], margin=100)
    assert gated(frame.with_columns(reward=1), metric="latency_ms").decision == "ship"
    rules = '[[gate.rules]]\nmetric = "latency_ms"\n'
    Path("secondear.toml").write_text(rules)
    assert gated(frame).decision == "hold"
    Path("secondear.toml").write_text(f'{rules}[[gate.rules]]\nmetric = "reward"\nadvisory = true')
    result = gated(frame)
    assert result.decision == "ship" and "but reward fell from" in views.headline(result)


def test_a_signature_holds_only_for_its_scope():
    frame = sheet(0.5, 0.9).with_columns(domain=pl.lit("retail"), started_at=pl.lit("2026-03-03T12:00:00Z"))
    retail = gated(frame, where="domain=retail")
    whole = gated(frame)
    assert retail.id != whole.id and gated(frame).made_at == whole.made_at
    for words in ("only --where domain=retail", "from 2026-03-03", f"Frozen on {retail.made_at:%Y-%m-%d}"):
        assert words in views.markdown(retail)
    assert "The conversations are from 2026-03-03. " in views.scope_and_date(retail)
    for evidence in (retail, whole):
        secondear.approve(evidence.id, by="lead")
    assert secondear.gate(require_approval=retail.id, where="Domain = retail", **ARMS).passed
    for evidence, options in (
        (retail, {}),
        (retail, {"where": "domain=airline"}),
        (retail, {"where": "domain=retail", "since": "7d"}),
        (whole, {"where": "domain=retail"}),
        (whole, {"candidate": "v3"}),
    ):
        with pytest.raises(InputError, match=evidence.id):
            secondear.gate(require_approval=evidence.id, **options)


def test_evidence_with_no_recorded_scope_stays_valid_and_says_so():
    old = {"decision": "ship", "reason": "", **ARMS, "conversations": [1, 1], "rules": [], "data_hash": ""}
    with Workspace().database.writing() as db:
        ledger.append(db, "gate", json.dumps(old))
    id = secondear.approve(secondear.approvals().gates[0].id, by="lead").id
    result = secondear.gate(require_approval=id, where="domain=retail")
    assert result.passed and "no recorded scope" in views.markdown(result)


def test_a_ship_names_a_fall_in_completion():
    result = gated(sheet(0.1, 1, size=40).with_columns(completed=~IS_NEW | (NUMBER >= 6)))
    assert result.decision == "ship" and "no worse" not in result.reason
    for words in (result.reason, views.headline(result)):
        assert "completion fell from 100.0% to 85.0%" in words


@pytest.mark.parametrize("size", [1, 3, 30])
def test_a_rate_changes_in_points_and_by_a_hundred_at_most(size):
    [rule] = gated(sheet(1, 0, size=size)).rules
    assert rule.difference.low == -1 and (rule.smallest_regression or 0) <= 1
    assert views.cells(rule).gain.startswith("-100.0 points (-100.0 to ") and "points" in rule.reason


def test_markdown_passes_on_no_escape_codes():
    name = "v2\x1b[31m\x07\x9b"
    result = gated(sheet().with_columns(pl.col("agent").replace("v2", name)), candidate=name)
    assert views.markdown(result).replace("\n", "").isprintable()


@pytest.mark.parametrize("columns", [("id", "agent", "task", "reward"), ("agent", "task", "reward")])
def test_each_look_at_grown_data_is_counted(columns):
    def look(tasks, seed=0):
        return gated(sheet(0.7, 0.7, seed=seed).filter(NUMBER.lt(tasks)).select(columns))

    assert [look(tasks).look for tasks in (50, 100, 100, 300, 50)] == [1, 2, 2, 3, 1]
    assert look(300, seed=1).look == 1
    old, new = sheet(0.7, 0.7)["reward"].to_numpy().reshape(2, -1)
    expected = paired_difference(np.subtract(new, old, dtype=float), True, 1, alpha=0.05 / 6)
    [rule] = look(300).rules
    assert rule.difference.low == pytest.approx(expected.low) and "look 3" in rule.reason


@pytest.mark.parametrize("world", WORLDS)
def test_ten_looks_rarely_ship_a_worse_candidate(world):
    assert shipped_in_ten_looks(world, 30, suites=400) <= 0.05

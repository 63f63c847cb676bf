import csv
import json
from itertools import product
from pathlib import Path

import polars as pl
import pytest

import secondear
from secondear.pipeline.observations import observe
from secondear.workspace import Workspace
from tests.calls import exchange, write
from tests.pipeline.test_checks import chat
from tests.pipeline.test_identities import log

FORMULAS = {"a": "=1+1", "b": "+34 600", "c": "-x", "d": "@SUM(A1)"}


@pytest.fixture
def filled(calls):
    write(calls / "=cmd.wav", exchange(0.8)).with_suffix(".json").write_text(
        json.dumps(FORMULAS | {"tier": 1})
    )
    write(calls / "mono.wav", exchange()[:, 1]).with_suffix(".json").write_text('{"tier": "gold"}')
    secondear.run(calls)


def test_every_format_holds_the_same_rows_and_missing_stays_missing(filled):
    for name in ("x.csv", "x.jsonl", "x.parquet"):
        assert secondear.export(name).rows == 2
    lines = [json.loads(line) for line in Path("x.jsonl").read_text().splitlines()]
    frame = pl.read_parquet("x.parquet")
    with Path("x.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert frame["response_gap_p50_s"].to_list() == [line["response_gap_p50_s"] for line in lines]
    assert frame["response_gap_p50_s"].to_list() == [pytest.approx(0.8, abs=0.05), None]
    assert frame["tier"].to_list() == ["1", "gold"]
    assert rows[1]["response_gap_p50_s"] == ""
    assert {name: rows[0][name] for name in FORMULAS} == {name: f"'{text}" for name, text in FORMULAS.items()}
    assert (rows[0]["id"], lines[0]["id"], frame["id"][0]) == ("'=cmd", "=cmd", "=cmd")
    assert float(rows[0]["agent_loudness_lufs"]) < 0  # a negative number stays a number

    secondear.export("scores.parquet", table="scores", where="layout=mixed")
    judged = pl.read_parquet("scores.parquet").filter(source="builtin")
    assert judged["status"].to_list() == ["scored", "cannot_tell", "cannot_tell"]


def test_an_empty_workspace_says_what_to_do_and_is_not_created():
    with pytest.raises(secondear.InputError, match="secondear run"):
        secondear.export("x.csv")
    assert not Path(".secondear").exists()


def test_a_long_integer_keeps_its_digits_in_parquet():
    values = [12345678901234567890, 7, -(10**400)]
    secondear.import_data(log(*(chat(f"c{n}", "Hi", card=value, n=n) for n, value in enumerate(values))))
    secondear.export("x.parquet")
    frame = pl.read_parquet("x.parquet")
    assert (frame["card"].to_list(), frame["n"].to_list()) == (list(map(str, values)), [0, 1, 2])


def test_metadata_keyed_by_an_id_is_kept_but_gives_no_columns():
    order = {"email": "ann@example.com", "api_key": "hunter2", "items": [1, 2]}
    usual = {"latency": {"p50": 1, "p95": 2}, "sha256": "x"}
    chats = [chat(f"c{n}", "Hi", orders={f"A{n}": order}, **{f"{n}": "seen"}, **usual) for n in range(120)]
    conversation = secondear.run(log(*chats), mask="email").conversations[7].conversation
    assert conversation.attributes == {"latency_p50": 1, "latency_p95": 2, "sha256": "x"}
    secondear.export("x.parquet")
    frame = pl.read_parquet("x.parquet")
    assert frame.width < 35
    assert json.loads(frame.filter(id="c7")["keyed_metadata"].item()) == {
        "metadata": {"7": "seen"},
        "orders": {"A7": {"email": "[email]", "items": [1, 2]}},
    }


def test_ids_that_look_like_names_share_one_column():
    names = ["".join(letters) for letters in product("abcdefgh", repeat=3)]
    result = secondear.run(log(*(chat(name, "Hi", tier=name[0], seats={name: 1}) for name in names)))
    assert list(result.summary.splits) == ["tier"]
    assert observe(Workspace(), (), {}).frame.width < 35
    secondear.export("x.csv")
    frame = pl.read_csv("x.csv")
    assert frame.width < 35
    assert (frame["tier"][0], frame["other_attributes"][0]) == ("a", '{"seats_aaa": 1}')

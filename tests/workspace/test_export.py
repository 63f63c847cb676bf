import csv
import json
from pathlib import Path

import polars as pl
import pytest

import secondear
from tests.calls import exchange, write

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

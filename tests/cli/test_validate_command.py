import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.panels import World, sheet
from tests.calls import command
from tests.ratings import random, written

PEOPLE, JUDGE = World(judge_noise=0.3).draw(100, random())


@pytest.mark.slow
def test_validate_prints_the_promised_keys_and_leaves_no_workspace():
    done = command("validate", written(PEOPLE, JUDGE), "--json", "--scale", "1-5", "--alt-epsilon", "0.2")
    [result] = json.loads(done.stdout)["results"]
    assert (result["judge"], result["dimension"], result["n_items"]) == ("judge", "quality", 100)
    assert result["verdict"] == "trusted" and result["alt_test"]["winning_rate"] == 1
    spearmans = ("spearman_judge_mean", "spearman_human_pairwise", "spearman_gap")
    for key in (*spearmans, "within_one", "bias", "alpha_humans", "alpha_judge", "kappa"):
        assert set(result[key]) == {"value", "low", "high", "n", "method"}
    assert not Path(".secondear").exists()


@pytest.mark.slow
def test_each_command_speaks_plainly():
    path = written(np.where(np.arange(100) < 60, PEOPLE, np.nan), (JUDGE - 1).clip(1), line=["a", "b"] * 50)
    assert "Imported 180 ratings by people and 100 scores by judges" in command("import", path).stdout
    text = command("validate", "--by", "line", "--details").stdout
    assert (
        "judge is not cleared to stand in for people on quality" in text
        and "line b" in text
        and "rater2" in text
    )
    assert "Made judge+calibrated" in command("calibrate").stdout
    assert "The judge was worth" in command("estimate", "--out", "e.html").stdout
    assert "Corrected" in Path("e.html").read_text()
    refused = command("recheck")
    assert refused.returncode == 2 and "Traceback" not in refused.stderr


def test_the_page_puts_verdicts_first_and_keeps_text_as_text(open_page):
    markup = "<img src=x onerror=alert(1)>"
    sheet(PEOPLE, JUDGE, markup).with_columns(reason=pl.lit(markup), line=pl.col("item") % 2).write_csv(
        "r.csv"
    )
    assert command("validate", "r.csv", "--calibrate", "--out", "page.html").returncode == 0
    page = open_page("page.html")
    assert page.locator("h2").first.inner_text() == "Verdicts"
    assert page.locator(".verdicts .badge").all_inner_texts() == ["trusted", "trusted"]
    assert sum(map(int, filter(None, page.locator("#result-1 .grid td").all_inner_texts()))) == 100
    assert not page.locator("img").count() and markup in page.locator("#result-1").text_content()

from datetime import UTC
from pathlib import Path

import polars as pl
import pytest

import secondear
from benchmarks.panels import World, sheet
from secondear import InputError
from secondear.formats.ratings import SheetHints, read_ratings
from secondear.formats.tables import TableOptions
from secondear.records.ratings import NO_SCORE
from secondear.records.selection import Selection
from secondear.render.json_output import plain
from tests.ratings import random

LONG = pl.concat(
    sheet(*World().draw(12, random(n)), name) for n, name in enumerate(["clarity", "pace"])
).with_columns(pl.col("item").cast(pl.String).str.zfill(3), pl.col("score").cast(pl.Int64))
BY_RATER = LONG.pivot("rater", index=["item", "dimension"], values="score")
BY_DIMENSION = LONG.pivot("dimension", index=["item", "rater"], values="score")


def results(*tables, **options):
    """Tables are frames, texts, or (name, frame)."""
    paths = []
    for number, table in enumerate(tables):
        name, table = table if isinstance(table, tuple) else (f"sheet{number}", table)
        paths.append(Path(f"{name}.csv"))
        paths[-1].write_text(table if isinstance(table, str) else table.write_csv())
    return secondear.validate(paths, resamples=200, **options)


def one_file_each(rater):
    return rater, BY_DIMENSION.filter(rater=rater).drop("rater")


FORMS = {
    "shuffled": [LONG.sample(fraction=1, shuffle=True, seed=0)],
    "synonyms": [
        LONG.rename({"item": "Call ID", "rater": "ANNOTATOR", "score": "Rating", "dimension": "criterion"})
    ],
    "row ids": [LONG.with_row_index("id")],
    "no kind": [LONG.drop("kind")],
    "mixed case": [
        LONG.with_columns(
            rater=pl.when(item="003").then(pl.col("rater").str.to_uppercase()).otherwise("rater")
        )
    ],
    "a column per rater": [BY_RATER],
    "and attributes": [BY_RATER.with_columns(duration_s=3, words=pl.lit(250), escalated=pl.lit("yes"))],
    "a column per dimension": [BY_DIMENSION.rename({"clarity": "CLARITY"})],
    "a file per rater": list(map(one_file_each, ["rater0", "rater1", "rater2", "judge"])),
    "the judge beside each row": [
        LONG.filter(kind="human").join(BY_RATER["item", "dimension", "judge"], ["item", "dimension"])
    ],
    "duplicates": [pl.concat([LONG, LONG[:5]])],
    "blanks": [LONG.write_csv() + "000,rater9,pace,N/A,human\n001,rater9,pace,cannot tell,human\n,,,,\n"],
    "semicolons": [
        "Ratings, March\n\n" + LONG.cast({"score": pl.Float64}).write_csv(separator=";", decimal_comma=True)
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_clean_files_result(form):
    assert plain(results(*FORMS[form]).results) == plain(results(LONG).results)


@pytest.mark.parametrize("writer", ["write_excel", "write_parquet", "write_ndjson"])
def test_any_format_gives_the_clean_files_result(writer):
    getattr(BY_RATER, writer)("wide.data")
    assert secondear.validate("wide.data", resamples=200).results == results(LONG).results


def test_options_settle_what_the_names_do_not():
    odd = BY_RATER.rename({"item": "ref", "judge": "m1"}).with_columns(floor=3)
    columns = ["item=ref", *(f"score={name}" for name in ("rater0", "rater1", "rater2", "m1"))]
    settled = results(odd, judge="m1", column=columns).results
    assert [result.spearman_gap for result in settled] == [
        result.spearman_gap for result in results(LONG).results
    ]


def test_duplicates_and_conflicts_are_reported_with_their_lines():
    validation = results("item,rater,score\na,ann,4\na,ann,4\nb,ann,1\nb,ann,5\nb,judge,5\n")
    assert validation.results[0].bias.value == 2
    assert any("1 duplicated" in note and "line 2 and line 3" in note for note in validation.warnings)
    assert any("1 conflicting" in note and "line 4 and line 5" in note for note in validation.warnings)


def test_a_file_with_no_judge_gives_the_peoples_figures_and_names_the_option():
    result = results(LONG.filter(kind="human")).results[0]
    assert result.alpha_humans == results(LONG).results[0].alpha_humans
    assert (result.judge, result.verdict) == (None, "insufficient") and "--judge" in result.next_step


def test_ids_that_lost_their_zeros_are_pointed_out():
    judge = LONG.filter(kind="judge").cast({"item": pl.Int64})
    assert '"0", and people "000"' in results(LONG.filter(kind="human"), judge).results[0].reason


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("x,rater,score\na,ann,4\n", {}, "--column item=NAME"),
        ("item,rater,remark\na,ann,good\n", {}, "--column score=NAME"),
        ("item,rater,score\n", {}, "no row holds a score"),
        ("item,rater,score\na,ann,4\n,bob,3\n", {}, 'line 3, column "item".*merged cell'),
        ("item,rater,score\na,ann,4\nb,ann,good\n", {}, 'line 3, column "score"'),
        ("item,ann,bob\na,1,4\nb,2,3\nc,3,4x\n", {}, 'line 4, column "bob"'),
        ("item,rater,score,kind\na,ann,4,robot\n", {}, '"human" or "judge"'),
        ("item,rater,score,kind\na,x,4,human\nb,x,4,judge\n", {}, "a judge here and a person elsewhere"),
        (LONG.drop("kind").rename({"rater": "who"}), {}, "--column rater=NAME"),
        (LONG.filter(kind="judge"), {}, "No rating is by a person"),
        (LONG, {"judge": "gpt"}, "use one of judge, rater0"),
        (LONG, {"scale": "5-1"}, "not a scale"),
        (LONG, {"match": "clarity=tone"}, "use one of clarity, pace"),
        (LONG, {"where": "accent=x"}, 'no conversation has "accent"'),
        (LONG.with_columns(dimension=pl.col("dimension") + pl.col("kind")), {}, "--match JUDGE_DIMENSION"),
    ],
)
def test_a_message_names_the_cause_and_the_fix(table, options, message):
    with pytest.raises(InputError, match=message):
        results(table, **options)


@pytest.mark.parametrize("written", ["Cannot tell", "Can't tell", "not applicable"])
def test_no_answer_is_not_read_as_a_category(written):
    Path("sheet.csv").write_text(
        f"item,rater,outcome\na,ann,resolved\nb,ann,failed\nc,ann,{written}\n", encoding="utf-8"
    )
    ratings = read_ratings(["sheet.csv"], SheetHints(), TableOptions(), Selection(), UTC)
    assert ratings.rows["category"].to_list() == ["resolved", "failed"]
    assert ratings.left_out[NO_SCORE] == 1

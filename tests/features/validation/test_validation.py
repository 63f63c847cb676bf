import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich.console import Console

import secondear
from benchmarks.panels import World, as_ratings, sheet, tuned
from benchmarks.verdicts import verdicts
from secondear import InputError
from secondear.features.validation.analysis.questions import Pairing, Questions
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import rule
from secondear.features.validation.views.terminal import validation_text
from secondear.records.settings import Validation
from secondear.render.json_output import plain
from tests.ratings import random, validated, written

GOOD = World(judge_noise=0.3)


@pytest.mark.parametrize(
    ("verdict", "world", "items"),
    [
        ("insufficient", GOOD, 29),
        ("insufficient", World(raters=1), 200),
        ("insufficient", World(pass_fail=True, centre=5), 200),
        ("ceiling", World(centre=6.2), 200),
        ("rubric_unclear", World(noise=3), 300),
        ("not_trusted", World(judge_noise=2), 200),
        ("not_trusted", World(judge_noise=1.2, severity=2.5), 400),
        ("inconclusive", World(judge_noise=0.6), 50),
        ("recalibrate", World(judge_noise=0.2, judge_offset=-1), 200),
        ("trusted", GOOD, 200),
        ("trusted", World(pass_fail=True, judge_noise=0.2), 300),
    ],
)
def test_each_verdict(verdict, world, items):
    result = validated(*world.draw(items, random(1)))
    assert result.verdict == verdict
    assert result.reason and result.next_step


def test_rating_as_many_more_as_it_says_tends_to_settle_it():
    people, judge = World().draw(40, random(3))
    unsure = validated(people, judge)
    times = int(np.ceil(1 + unsure.more_items / 40)) + 1
    assert unsure.verdict == "inconclusive"
    assert validated(np.tile(people, times), np.tile(judge, times)).verdict == "trusted"


@pytest.mark.parametrize(
    ("people", "judge"),
    [
        (np.full((3, 50), 5), np.full(50, 5)),
        (np.r_[4, np.full(149, 5)].reshape(3, 50), np.full(50, 5)),
        ([[1, 2, 3, 4, 5] * 10], [1, 2, 3, 4, 5] * 10),
        ([[3], [4]], [4]),
        ([[3, np.nan], [4, np.nan]], [np.nan, 4]),
    ],
)
def test_no_variation_or_no_panel_gives_no_nan_and_no_trust(people, judge):
    result = validated(people, judge)
    document = json.loads(json.dumps(plain(result), allow_nan=False))
    assert result.verdict in ("ceiling", "insufficient")
    assert (result.alpha_humans.value or 0) < 0.5
    for figure in (value for value in document.values() if isinstance(value, dict) and "value" in value):
        assert figure.get("reason") or figure["low"] < figure["high"]
    assert "nan" not in result.reason


def test_a_judge_with_one_answer_is_not_trusted():
    people, _ = GOOD.draw(100, random())
    result = validated(people, np.full(100, 3))
    assert (result.verdict, result.spearman_judge_mean.value) == ("not_trusted", None)
    assert result.within_one.value <= result.within_one_constant.value


def test_a_sparse_crowd_gets_a_verdict_and_intervals_around_its_figures():
    rng = random()
    people, judge = World(raters=40, severity=1, judge_noise=0.3).draw(600, rng)
    people[rng.random(people.shape).argsort(axis=0) >= 3] = np.nan
    result = validated(people, judge)
    assert result.verdict == "trusted"
    for figure in (result.spearman_human_pairwise, result.spearman_gap, result.alpha_humans):
        assert figure.low < figure.value < figure.high


def test_on_a_hundred_points_within_one_is_a_quarter_of_the_range():
    people = np.tile(np.linspace(0, 60, 40).round(), (2, 1))
    result = validated(people, people[0] + np.repeat([25, 26], 20))
    assert (result.within_one.value, result.bias.value) == (0.5, 25.5)


def test_another_scale_gives_ranks_only_until_it_is_calibrated():
    people, judge = GOOD.draw(200, random())
    raw, calibrated = secondear.validate(written(20 * people, judge), calibrate=True, resamples=1000).results
    assert (raw.verdict, raw.bias.value, raw.kappa.value, raw.alt_test) == ("recalibrate", None, None, None)
    assert (calibrated.judge, calibrated.verdict) == ("judge+calibrated", "trusted")
    assert calibrated.spearman_judge_mean == raw.spearman_judge_mean


def test_a_chance_of_passing_is_thresholded():
    people, judge = World(pass_fail=True).draw(200, random())
    chances = 0.2 + 0.6 * judge + random().uniform(-0.15, 0.15, 200)
    assert validated(people, chances).kappa == validated(people, judge).kappa
    assert validated(people, chances, threshold=0.99).sensitivity.value == 0


@pytest.mark.parametrize("options", [{}, {"scale": "1-5"}])
def test_scores_off_the_scale_are_left_out_and_counted(options):
    people, judge = GOOD.draw(100, random())
    people[0, 0], judge[1:3] = 44, (7, -1)
    found = secondear.validate(written(people, judge), resamples=1000, **options)
    people[0, 0], judge[1:3] = np.nan, np.nan
    assert found.results == [validated(people, judge)]
    assert "Left out 1 of 300" in found.warnings[0] and "Left out 2 of 100" in found.warnings[1]


def test_a_trusted_judge_that_fails_in_one_language_draws_a_warning_unasked():
    people, judge = World(judge_noise=0.15).draw(500, random())
    judge[:40] = random().permutation(judge[:40])
    language = ["es"] * 40 + ["de"] * 3 + ["en-GB", "en-US"] * 228 + ["en"]
    [result] = secondear.validate(written(people, judge, language=language), resamples=1000).results
    assert (result.verdict, result.languages) == ("trusted", ("en",))
    assert len(result.warnings) == 1 and "language is es" in result.warnings[0]


def test_strata_are_the_figures_of_those_items():
    people, judge = GOOD.draw(80, random())
    path = written(people, judge, accent=["a", "b"] * 40)
    [result] = secondear.validate(path, by="Accent", resamples=1000).results
    [alone] = secondear.validate(path, where="accent=b", resamples=1000).results
    assert [stratum.value for stratum in result.strata] == ["a", "b"]
    assert (result.strata[1].spearman_gap, result.strata[1].bias) == (alone.spearman_gap, alone.bias)
    with pytest.raises(InputError, match="use one of accent"):
        secondear.validate(path, by="line")


def test_clusters_widen_the_intervals():
    people, judge = World().draw(20, random())
    path = written(people.repeat(10, axis=1), judge.repeat(10), user=np.arange(20).repeat(10))
    by_item, by_user = (secondear.validate(path, cluster=name).results[0].bias for name in (None, "user"))
    assert by_user.high - by_user.low > 2.5 * (by_item.high - by_item.low)


def test_harsh_and_careless_raters_stand_out_and_can_be_left_out():
    people, judge = World(raters=4).draw(150, random())
    people[0], people[1] = (people[0] - 1).clip(1), random().permutation(people[1])
    path = written(people, judge)
    harsh, careless, *_ = secondear.validate(path, resamples=1000).raters
    assert harsh.severity.high < -0.7 and careless.agreement.high < 0.3 < harsh.agreement.low
    assert len(secondear.validate(path, without_rater="rater1", resamples=1000).raters) == 3


def test_the_largest_disagreement_comes_first_with_the_judges_reason():
    people, judge = GOOD.draw(40, random())
    people[:, 7], judge[7] = 1, 5
    sheet(people, judge).with_columns(reason=pl.format("{} on {}", "rater", "item")).write_csv("r.csv")
    first = secondear.validate("r.csv").results[0].disagreements[0]
    assert (first.id, first.judge_score, first.human_mean, first.judge_reason) == ("7", 5, 1, "judge on 7")


def test_judges_are_compared_in_pairs_on_the_items_that_both_scored():
    people, judge = GOOD.draw(200, random())
    worse = (judge + random().integers(-1, 2, 200)).clip(1, 5)
    worse[150:] = np.nan
    other = sheet(people[:0], worse).with_columns(rater=pl.lit("other"))
    pl.concat([sheet(people, judge), other]).write_csv("r.csv")
    [found] = secondear.validate("r.csv", resamples=1000).comparisons
    ranks = [validated(people[:, :150], scores[:150]).spearman_judge_mean.value for scores in (judge, worse)]
    assert (found.judges, found.n_items, found.better) == (("judge", "other"), 150, "judge")
    assert found.spearman_judge_mean.value == pytest.approx(ranks[0] - ranks[1])


def test_calibration_gains_are_out_of_sample():
    people, judge = World(judge_offset=-1).draw(200, random())
    [low] = secondear.calibrate(written(people, judge)).results
    assert (
        low.bias.before.high < -0.7
        and abs(low.bias.after.value) < 0.05
        and low.mean_absolute_error.change.high < 0
    )
    # A map fitted to noise does better than the mean on its own items, and only there.
    people = people[:, :30]
    [useless] = secondear.calibrate(written(people, random(5).uniform(1, 5, 30))).results
    means = people.mean(axis=0)
    assert useless.mean_absolute_error.after.value > np.abs(means - means.mean()).mean()
    with pytest.raises(InputError, match="needs 30 rated items"):
        secondear.calibrate(written(people[:, :29], judge[:29]))


@pytest.mark.slow
def test_a_worse_judge_is_seldom_trusted_and_an_equal_one_usually():
    assert verdicts(tuned(World(), 0.72, -0.12), 60, trials=40)["trusted"] <= 2
    assert verdicts(tuned(World(), 0.72, 0), 209, trials=30)["trusted"] >= 21


HANNA = {
    "coherence": (0.4540, -0.0532, 0.5350, -1.0840, -0.0539),
    "complexity": (0.4963, 0.2656, 0.8333, -0.0234, 0.2658),
    "empathy": (0.4391, 0.1170, 0.8381, -0.0215, 0.1171),
    "engagement": (0.4441, 0.1667, 0.7841, -0.3924, 0.1666),
    "relevance": (0.3834, 0.1656, 0.7311, -0.3681, 0.1651),
    "surprise": (0.3003, 0.0141, 0.8002, 0.0631, 0.0149),
}


def test_hanna(data):
    results = secondear.validate(data / "hanna/ratings.csv", judge="Beluga-13B", resamples=200).results
    assert [result.dimension for result in results] == list(HANNA)
    for r in results:
        figures = (r.spearman_judge_mean, r.spearman_human_pairwise, r.within_one, r.bias, r.alpha_humans)
        assert [figure.value for figure in figures] == pytest.approx(HANNA[r.dimension], abs=5e-5)
        assert (r.verdict == "rubric_unclear") == (r.dimension != "complexity")


def test_llm_rubric(data):
    [result] = secondear.validate(data / "llm-rubric", dimension="Q0").results
    assert (result.n_items, result.verdict) == (223, "insufficient")
    assert result.spearman_judge_mean.value == pytest.approx(0.086675, abs=1e-6)


def test_vcc2020(data):
    japanese = pl.read_csv(data / "vcc2020/japanese.csv").with_columns(rater=pl.lit("japanese"))
    japanese.write_csv("japanese.csv")
    sources = data / "vcc2020/english.csv", "japanese.csv"
    [result] = secondear.validate(sources, judge="japanese", where="rater_state=Valid", resamples=200).results
    assert result.alpha_humans.value == pytest.approx(0.6135, abs=5e-5)
    assert result.spearman_judge_mean.value == pytest.approx(0.814, abs=5e-4)
    # With a person's second rating of a clip counted as another person's, rather than averaged:
    english = pl.read_csv(sources[0])
    english.with_columns(pl.format("{}-{}", "rater", pl.int_range(pl.len()).over("item", "rater"))).write_csv(
        "e.csv"
    )
    [apart] = secondear.validate("e.csv", where="rater_state=Valid", resamples=200).results
    assert apart.alpha_humans.value == pytest.approx(0.615, abs=5e-4)


def test_a_judge_that_abstains_is_not_cleared_and_every_view_says_why():
    validation = secondear.validate(Path(__file__).parents[2] / "data/judge-abstains.csv", resamples=1000)
    [result] = validation.results
    assert (result.verdict, result.coverage.value, result.coverage.n) == ("inconclusive", 0.3, 200)
    assert plain(validation)["rows"] == {
        "read": 600,
        "used": 180,
        "left_out": {"no score was given": 140, "the judge has no score for the item": 280},
    }
    console = Console(record=True, width=300)
    console.print(*validation_text(validation, details=False, by_asked=False))
    for shown in (console.export_text(), secondear.write_report(validation, "page.html").read_text()):
        assert "no score for 140 of 200 rated items" in shown and "600 read, 180 used" in shown


@pytest.mark.parametrize(("missing", "verdict"), [(20, "trusted"), (21, "inconclusive")])
@pytest.mark.parametrize("no_score", [np.nan, -1])
def test_a_judge_may_miss_a_tenth_of_the_rated_items(missing, verdict, no_score):
    people, judge = GOOD.draw(200, random(1))
    judge[:missing] = no_score
    assert validated(people, judge, judge_scale="1-5").verdict == verdict


def test_a_trusted_judge_that_abstains_on_one_group_draws_a_warning():
    people, judge = GOOD.draw(300, random(1))
    judge[:20] = np.nan
    path = written(people, judge, accent=["scots"] * 20 + ["other"] * 280)
    [result] = secondear.validate(path, resamples=1000).results
    assert result.verdict == "trusted" and "no score for 20 of 20" in result.warnings[0]


@pytest.mark.parametrize("analysis", [secondear.validate, secondear.calibrate, secondear.estimate])
def test_every_row_of_a_sheet_is_used_or_left_out_with_its_reason(analysis):
    people, judge = GOOD.draw(60, random())
    people[:, 50:55] = np.nan
    people[0, 0] = 44
    judge[1] = np.nan
    rows = sheet(people, judge)
    other = sheet(people[:1, :4], np.full(4, np.nan), "tone")
    blank = rows.head(2).with_columns(score=None, rater=pl.lit("idle"))
    rows = pl.concat([rows, rows.filter(item=2), other, blank], how="vertical_relaxed")
    rows.with_columns(line=pl.col("item") // 59).write_csv("r.csv")
    counts = analysis("r.csv", where="line=0", without_rater="rater2").rows
    assert counts.read == rows.height
    assert counts.left_out == {
        "no score was given": 2,
        "outside the selection": 4,
        "named by --without-rater": 55,
        "a repeated answer": 3,
        "the judge has no score for the item": 2,
        "off the scale": 1,
        "its judge or dimension is not compared": 4,
    } | ({} if analysis is secondear.estimate else {"no person rated the item": 5})


def test_a_later_look_needs_stronger_evidence():
    resampling = Resampling(resamples=1000, seed=0, cluster=None)
    trusted = {None: 0, 1: 0, 10: 0}
    for seed in range(8):
        [question] = Questions(as_ratings(sheet(*World().draw(120, random(seed)))), Pairing()).all
        evidence = resampling.evidence(question, question.judges[0])
        for look in trusted:
            trusted[look] += rule(evidence, Validation(), look).verdict == "trusted"
    assert trusted[None] == trusted[1] > trusted[10]

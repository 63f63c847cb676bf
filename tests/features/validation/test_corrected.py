import numpy as np
import pytest

import secondear
from benchmarks.panels import World
from benchmarks.verdicts import coverage
from tests.ratings import random, written

GENEROUS = World(raters=1, noise=0.3, judge_noise=0.3, judge_offset=0.8, centre=3)


def estimated(people, judge, rated, options=None, **attributes):
    return secondear.estimate(
        written(np.where(rated, people, np.nan), judge, **attributes), **options or {}
    ).results


def test_it_removes_the_bias_and_beats_people_alone():
    people, judge = GENEROUS.draw(3000, random())
    [found] = estimated(people, judge, np.arange(3000) < 100)
    assert found.corrected.low < people.mean() < found.corrected.high < found.judge_only.low
    assert found.humans_only.value == pytest.approx(people[0, :100].mean())
    assert found.worth_ratings > 100 and (found.n_rated, found.n_judged) == (100, 3000)


def test_the_advised_ratings_give_the_wanted_precision():
    people, judge = GENEROUS.draw(5000, random())
    [plan] = estimated(people, judge, np.arange(5000) < 100, {"precision": 0.06})
    [found] = estimated(people, judge, np.arange(5000) < 100 + plan.more_ratings)
    assert (found.corrected.high - found.corrected.low) / 2 == pytest.approx(0.06, rel=0.15)
    assert estimated(people, judge, np.arange(5000) < 100, {"precision": 0.001})[0].more_ratings is None


@pytest.mark.parametrize("told_by", ["flagged", "inclusion_probability"])
def test_items_rated_because_they_were_flagged_are_weighted(told_by):
    people, judge = World(raters=1, judge_noise=2).draw(3000, random())
    flagged = people[0] < 2
    rated = flagged | (random(1).random(3000) < 0.05)
    [found] = estimated(
        people, judge, rated, **{told_by: flagged if told_by == "flagged" else np.where(flagged, 1, 0.05)}
    )
    [naive] = estimated(people, judge, rated)
    assert naive.corrected.high < found.corrected.low < people.mean() < found.corrected.high
    assert "do not look like a random sample" in naive.warnings[0]


def test_only_flagged_ratings_give_no_corrected_figure():
    people, judge = GENEROUS.draw(500, random())
    [found] = estimated(people, judge, judge < 3, flagged=judge < 3)
    assert found.corrected.value is None and found.judge_only.n == 500
    assert "Only flagged items" in found.warnings[0]


def test_by_group_and_as_a_rate():
    people, judge = World(raters=1, pass_fail=True, judge_offset=0.5).draw(2000, random())
    whole, first, _ = estimated(
        people, judge, np.arange(2000) < 200, {"by": "agent"}, version=["a", "b"] * 1000
    )
    assert (whole.group, first.group, first.n_judged) == ({}, {"agent": "a"}, 1000)
    assert first.corrected.low < people[0, ::2].mean() < first.corrected.high


def test_a_few_skewed_ratings_cover_the_truth():
    assert coverage(World(raters=1, centre=5.5, judge_offset=0.4), 30, trials=150, judged=400)[0] >= 0.93

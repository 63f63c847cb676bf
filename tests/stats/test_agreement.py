"""Each statistic against an independent library, on complete and sparse panels."""

from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import cohen_kappa_score, recall_score
from statsmodels.stats.multitest import multipletests

from benchmarks.panels import World
from secondear.stats.alt_test import alt_test, benjamini_yekutieli
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.kappa import Kappas
from secondear.stats.monotone import rising_curve
from secondear.stats.panel import LikeForLike, Pairwise, RatingPanel
from secondear.stats.ppi import RatedSample
from secondear.stats.ranks import OrdinalAlpha, Spearman
from tests.ratings import random, validated

pytestmark = pytest.mark.filterwarnings("ignore::scipy.stats.ConstantInputWarning")
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 10**6)


@st.composite
def panels(draw, least_items=8):
    """People by items with gaps, a judge's scores, and how often each item is drawn."""
    rng, items = random(draw(seeds)), draw(st.integers(least_items, least_items + 60))
    world = World(
        raters=draw(st.integers(2, 6)), noise=draw(st.floats(0.2, 1.5)), severity=draw(st.floats(0, 2))
    )
    people, judge = world.draw(items, rng)
    if draw(st.booleans()):
        people, judge = ((values + rng.normal(size=values.shape)).round(1) for values in (people, judge))
    people[1:][rng.random(people[1:].shape) < draw(st.sampled_from([0, 0.3, 0.6]))] = np.nan
    return people, judge, rng.poisson(1.2, items)


def panel_of(people):
    item, person = np.nonzero(~np.isnan(people.T))
    return RatingPanel(item=item, person=person, value=people[person, item], people=len(people))


def weighted(statistic, counts):
    return statistic(counts[:, None].astype(float))[:, 0]


def rho(x, y):
    both = ~np.isnan(x + y)
    return stats.spearmanr(x[both].round(9), y[both].round(9)).statistic if both.sum() > 1 else np.nan


def others_of(people, person):
    rest = np.delete(people, person, axis=0)
    return np.ma.masked_invalid(rest).mean(axis=0).filled(np.nan)


@quick
@given(panels())
def test_weights_give_the_spearman_of_the_repeated_items(case):
    people, judge, counts = case
    ours = weighted(Spearman(np.arange(len(judge)), judge, people[0], len(judge)), counts)[0]
    assert ours == pytest.approx(rho(judge.repeat(counts), people[0].repeat(counts)), nan_ok=True)


@quick
@given(panels())
def test_alpha_is_krippendorffs(case):
    people, _, counts = case
    panel, repeated = panel_of(people), people.repeat(counts, axis=1)
    ours = weighted(OrdinalAlpha(panel.item, panel.value, panel.items), counts)[0]
    assume(not np.isnan(ours))
    assert ours == pytest.approx(krippendorff.alpha(repeated, level_of_measurement="ordinal"))


def test_alpha_on_krippendorffs_own_example():
    rows = ["123321412   ", "1233224125 3", " 3332342251 ", "12332441251 "]
    people = np.array([[float(cell) if cell != " " else np.nan for cell in row] for row in rows])
    panel = panel_of(people)
    assert weighted(OrdinalAlpha(panel.item, panel.value, 12), np.ones(12))[0] == pytest.approx(
        0.815, abs=5e-4
    )


@quick
@given(panels())
def test_pairwise_is_the_mean_over_pairs_that_share_three_items(case):
    people = case[0]
    pairs = [rho(a, b) for a, b in combinations(people, 2) if (~np.isnan(a + b)).sum() >= 3]
    assume(not np.isnan(pairs).all())
    assert weighted(Pairwise(panel_of(people), 0), np.ones(people.shape[1]))[0] == pytest.approx(
        np.nanmean(pairs)
    )


@quick
@given(panels(least_items=25))
def test_the_gap_holds_each_person_out_in_turn(case):
    people, judge, _ = case
    gaps, sizes = [], []
    for person, own in enumerate(people):
        others = np.where(np.isnan(own), np.nan, others_of(people, person))
        if (size := (~np.isnan(others)).sum()) >= 3 and not np.isnan(rho(own, others)):
            gaps.append(np.nan_to_num(rho(judge, others)) - rho(own, others))
            sizes.append(size)
    ours, theirs = weighted(LikeForLike(panel_of(people), judge), np.ones(len(judge)))
    assert ours - theirs == pytest.approx(np.average(gaps, weights=sizes))


@quick
@given(seeds)
def test_kappas_are_scikit_learns(seed):
    people, judge = World(raters=1).draw(40, random(seed))
    first, second = judge.astype(int) - 1, people[0].astype(int) - 1
    plain, quadratic, _ = weighted(Kappas(np.arange(40), first, second, 40, 5), np.ones(40))
    assert plain == pytest.approx(cohen_kappa_score(first, second))
    assert quadratic == pytest.approx(cohen_kappa_score(first, second, labels=range(5), weights="quadratic"))


def test_ac2_is_irrcacs():
    # irrCAC 0.4.4, which needs an older numpy, gives this value with quadratic weights on points 1 to 5.
    first, second = (
        np.array([0, 1, 2, 3, 4, 4, 4, 3, 2, 4, 4, 3]),
        np.array([1, 1, 2, 4, 4, 4, 3, 3, 0, 4, 4, 4]),
    )
    assert weighted(Kappas(np.arange(12), first, second, 12, 5), np.ones(12))[2] == pytest.approx(
        0.87597, abs=1e-5
    )


@quick
@given(st.lists(st.floats(0, 0.1), min_size=1, max_size=12))
def test_benjamini_yekutieli_is_statsmodels(p):
    assert benjamini_yekutieli(np.array(p), 0.05).tolist() == multipletests(p, 0.05, "fdr_by")[0].tolist()


@quick
@given(panels(least_items=90))
def test_the_alt_test_follows_its_paper(case):
    people, judge, _ = case
    p, advantages = [], []
    for person, own in enumerate(people):
        rest = np.ma.masked_invalid(np.delete(people, person, axis=0))
        items = ~np.isnan(own) & (rest.count(axis=0) > 0)
        if items.sum() >= 30:
            own_error, judge_error = (
                np.sqrt(((rest - x) ** 2).mean(axis=0)).data[items].round(8) for x in (own, judge)
            )
            difference = (own_error <= judge_error).astype(int) - (judge_error <= own_error)
            p.append(stats.ttest_1samp(difference, 0.15, alternative="less").pvalue)
            advantages.append((judge_error <= own_error).mean())
    assume(p)
    ours = alt_test(panel_of(people), judge, 0.15)
    assert ours.winning_rate == multipletests(p, 0.05, "fdr_by")[0].mean()
    assert ours.advantage_probability == pytest.approx(np.mean(advantages))


def test_sensitivity_and_specificity_are_recalls_against_the_majority():
    people, judge = World(pass_fail=True).draw(150, random())
    result, majority = validated(people, judge), people.mean(axis=0) > 0.5
    assert result.sensitivity.value == pytest.approx(recall_score(majority, judge))
    assert result.specificity.value == pytest.approx(recall_score(majority, judge, pos_label=0))


def test_the_interval_is_scipys_percentile_bootstrap():
    people, judge = World(raters=1).draw(120, random())
    [draws] = Bootstrap(np.arange(120), 4000, 0)(Spearman(np.arange(120), judge, people[0], 120))
    options = {"paired": True, "method": "percentile", "n_resamples": 2000, "rng": 0}
    theirs = stats.bootstrap((judge, people[0]), rho, **options).confidence_interval
    assert draws.bounds(0.025) == pytest.approx(theirs, abs=0.01)


@quick
@given(seeds)
def test_the_corrected_mean_is_ppi_pys(seed):
    from ppi_py import ppi_mean_pointestimate

    people, judge = World(raters=1, judge_offset=0.7).draw(600, random(seed))
    ratings = people[0, :80]
    sample = RatedSample(
        ratings=ratings, predictions=judge[:80], probabilities=np.ones(80), all_predictions=judge, ends=(1, 5)
    )
    theirs = ppi_mean_pointestimate(ratings, judge[:80], judge[80:])[0]
    assert sample.mean(sample.best_slope(same_scale=True)).value == pytest.approx(theirs, abs=1e-6)


@quick
@given(seeds)
def test_the_curve_rises_through_scikit_learns_isotonic_steps(seed):
    people, judge = World(raters=1, judge_noise=1.5).draw(60, random(seed))
    knots, heights = rising_curve(judge, people[0], np.ones(60), (1, 5), (1, 5))
    steps = IsotonicRegression().fit_transform(judge, people[0]).round(9)
    assert (np.diff(heights) > 0).all()
    for step in np.unique(steps):
        assert np.interp(judge[steps == step].mean(), knots, heights) == pytest.approx(step, abs=0.005)

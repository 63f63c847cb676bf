"""The routines that spare `run` the import of scipy.stats and scikit-learn give their answers."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, hypergeom
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from secondear.features.problems.analysis.vectors import main_axes, tf_idf, unit_rows, unit_vectors
from secondear.stats.tails import binomial_above, binomial_critical_count, hypergeometric_above


def test_binomial_tails():
    counts, trials, rates = np.array(list(product([-1, 0, 3, 9, 400], [0, 1, 9, 5000], [0, 0.07, 0.99, 1]))).T
    assert np.allclose(binomial_above(counts, trials, rates), binom.sf(counts, trials, rates), 1e-9, 1e-200)


@pytest.mark.parametrize("chance", [0.03, 0.003, 3e-6])
def test_critical_counts(chance):
    trials, rates = np.array(list(product([1, 2, 3, 17, 4000], [0.01, 0.2, 0.55, 0.99]))).T
    assert np.array_equal(binomial_critical_count(chance, trials, rates), binom.isf(chance, trials, rates))


def test_hypergeometric_tails():
    for count, marked, drawn in product([-1, 0, 4, 30], [0, 5, 45, 50], [1, 20, 50]):
        expected = hypergeom.sf(count, 50, marked, drawn)
        assert hypergeometric_above(count, 50, marked, drawn) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("count", "vocabulary"), [(60, 200), (400, 300), (90, 28)])
def test_topic_axes(count, vocabulary):
    random = np.random.default_rng(0)
    documents = [set(map(str, random.integers(0, vocabulary, 20))) for _ in range(count)] + [set()]
    theirs = TfidfVectorizer(analyzer=sorted, min_df=3).fit_transform(documents)
    ours = tf_idf(documents, fewest_documents=3)
    assert np.allclose(ours.toarray(), theirs.toarray())
    their_axes = randomized_svd(theirs, 24, random_state=0)[2]
    axes = main_axes(ours, 24)
    assert np.allclose(axes.T @ axes, their_axes.T @ their_axes, atol=1e-6)


def test_rows_of_zeros_stay_zero():
    expected = [[0, 0], [0.6, 0.8]]
    assert np.allclose(unit_rows(np.array([[0.0, 0.0], [3.0, 4.0]])), expected)
    assert np.allclose(unit_vectors([{"a": 0.0}, {"b": 4.0, "a": 3.0}]).toarray(), expected)

"""Gaussian columns that are correlated within a class."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import HMM, NaiveBayesMixture

COVARIANCE = np.array([[1, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 2]])


def test_the_likelihood_is_scipys_with_the_gaps_integrated_out():
    generator = np.random.default_rng(0)
    rows = generator.multivariate_normal(np.zeros(3), COVARIANCE, 300) + 5 * (np.arange(300)[:, None] % 2)
    rows[:, 1:][generator.random((300, 2)) < 0.2] = np.nan
    model = NaiveBayesMixture(2, covariance="full", n_init=4, random_state=0).fit(rows)

    def density(row):
        seen = ~np.isnan(row)
        classes = zip(model.weights_, model.means_, model.covariances_, strict=True)
        return sum(w * stats.multivariate_normal.pdf(row[seen], m[seen], c[seen][:, seen]) for w, m, c in classes)

    np.testing.assert_allclose(model.score_samples(rows), np.log(list(map(density, rows))))
    assert model.n_parameters_ == 19


@pytest.mark.parametrize("family", [NaiveBayesMixture, HMM])
@pytest.mark.parametrize("labels", [None, ["a"] * 4000])
def test_gaps_that_depend_on_another_column_do_not_bias_one_class(family, labels):
    rows = np.random.default_rng(1).multivariate_normal(np.zeros(3), COVARIANCE, 4000)
    rows[rows[:, 0] > 0.3, 1] = np.nan  # what is left of the column has a mean of −0.5
    model = family(1, covariance="full", n_init=2, random_state=0).fit(rows, labels)
    np.testing.assert_allclose(model.means_, 0, atol=0.06)
    np.testing.assert_allclose((model.covars_ if family is HMM else model.covariances_)[0], COVARIANCE, atol=0.1)


def test_a_column_that_repeats_another_is_held_at_the_floor():
    celsius = np.random.default_rng(2).normal(15, 5, 200)
    with pytest.warns(UserWarning, match="settled by the others"):
        model = NaiveBayesMixture(1, covariance="full").fit(np.c_[celsius, 1.8 * celsius + 32])
    assert np.isfinite(model.log_likelihood_)


@pytest.mark.parametrize(("name", "k", "best"), [("penguins", 3, -5150.688), ("faithful", 2, -1130.264)])
def test_the_defaults_find_the_known_optima(data, name, k, best):
    table = pd.read_csv(next(data.parent.glob(f"*/{name}.csv"))).filter(regex="_mm|_g$|eruptions|waiting")
    found = [NaiveBayesMixture(k, covariance="full", random_state=seed).fit(table).log_likelihood_ for seed in range(3)]
    np.testing.assert_allclose(found, best, rtol=0, atol=0.01)

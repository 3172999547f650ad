"""Gaussian columns that are correlated within a class."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import HMM, NaiveBayesMixture
from latentia.data.schema import Schema, Variable
from latentia.emissions.data import Data
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from tests.oracles.gaussians import correlated_step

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


@pytest.mark.parametrize(
    ("name", "covariance", "k", "best"),
    [
        ("penguins", "full", 3, -5150.688),
        ("penguins", "tied", 3, -5190.146),
        ("penguins", "tied", 4, -5168.242),
        ("faithful", "full", 2, -1130.264),
        ("faithful", "tied", 3, -1126.316),
    ],
)
def test_the_defaults_find_the_known_optima(data, name, covariance, k, best):
    table = pd.read_csv(next(data.parent.glob(f"*/{name}.csv"))).filter(regex="_mm|_g$|eruptions|waiting")
    found = [
        NaiveBayesMixture(k, covariance=covariance, random_state=seed).fit(table).log_likelihood_ for seed in range(3)
    ]
    np.testing.assert_allclose(found, best, rtol=0, atol=0.01)


def emissions_of(rows, covariance):
    observed = Observed(Schema(tuple(Variable(str(at)) for at in range(rows.shape[1]))), ("gaussian",) * rows.shape[1])
    data = Data(len(rows), list(rows.T.copy()))
    return JointEmission.for_data(observed, data, covariance), data


@pytest.mark.parametrize(("n_rows", "size", "k", "gaps"), [(7, 2, 1, 0), (203, 5, 11, 0.3), (60, 9, 8, 0.6)])
def test_the_kernels_agree_with_plain_loops(n_rows, size, k, gaps):
    generator = np.random.default_rng(size)
    rows = generator.normal(size=(n_rows, size)) @ generator.normal(size=(size, size))
    rows[generator.random(rows.shape) < gaps] = np.nan
    joint, data = emissions_of(rows, "full")
    means = generator.normal(size=(k, size))
    matrices = stats.wishart.rvs(size + 2, np.eye(size), k, random_state=0).reshape(k, size, size)
    parameters = {"means": means.T, "variances": matrices.reshape(k, -1).T}
    shares = generator.random((n_rows, k))
    logs, new_means, new_matrices = correlated_step(rows, shares, means, matrices)
    np.testing.assert_allclose(joint.log_likelihoods(data, parameters, joint.terms(parameters, k), k), logs)
    joint.emissions[0].scales[:, 2] = 1e-300
    refitted = joint.refit(joint.statistics(joint.prepare(data), shares, parameters))
    np.testing.assert_allclose(refitted["means"].T, new_means, atol=1e-9)
    np.testing.assert_allclose(covariance_matrices(refitted), new_matrices, atol=1e-8)


def test_each_start_has_its_own_tied_covariance():
    generator = np.random.default_rng(0)
    rows = generator.multivariate_normal(np.zeros(3), COVARIANCE, 500)
    joint, data = emissions_of(rows, "tied")
    classes = np.c_[rows[:, 0] > 0, rows[:, 2] > 1]
    shares = np.c_[classes[:, 0], ~classes[:, 0], classes[:, 1], ~classes[:, 1]] * 1.0
    found = covariance_matrices(joint.refit(joint.statistics(joint.prepare(data), shares).reshape(-1, 2, 2)))
    for start, members in enumerate(classes.T):
        pooled = sum(np.cov(rows[own].T, bias=True) * own.mean() for own in (members, ~members))
        np.testing.assert_allclose(found[2 * start : 2 * start + 2], [pooled, pooled])
    assert joint.count_parameters(4) == 4 * 3 + 6


@pytest.mark.parametrize("covariance", ["tied", "full"])
@pytest.mark.parametrize(("size", "share"), [(2, 0.5), (12, 0.5), (8, 0.1)])
def test_classes_that_lie_side_by_side_are_found_from_few_starts(covariance, size, share):
    generator = np.random.default_rng(size)
    classes = generator.random(1500) < share
    rows = generator.normal(size=(1500, size))
    rows[:, 0] += 7 * classes
    rows = rows @ generator.normal(size=(size, size)) + 30 * generator.normal(size=(1500, 1))
    found = NaiveBayesMixture(2, covariance=covariance, n_init=8, random_state=0).fit(rows).predict(rows)
    assert abs(np.corrcoef(found, classes)[0, 1]) > 0.98


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_days_without_trade_are_no_class_but_a_far_code_is(covariance):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(1000, 3)) * np.where(np.arange(1000) < 300, 2, 1)[:, None]
    rows[::40] = 0
    model = NaiveBayesMixture(2, covariance=covariance, n_init=32, random_state=0)
    assert model.fit(rows).weights_.min() > 0.2
    rows[::40] = 99
    assert model.fit(rows).weights_.min() == pytest.approx(0.025)


def test_classes_are_described_by_spread_and_correlation():
    generator = np.random.default_rng(0)
    first = np.arange(600) < 400
    x, noise = generator.normal(size=(2, 600))
    table = pd.DataFrame({"x": x, "y": np.where(first, x, -x) + 0.3 * noise})
    model = NaiveBayesMixture(2, covariance="full", n_init=8, random_state=0)
    assert model.fit(table).class_table()["description"].tolist() == ["x rising with y", "x falling with y"]
    table = pd.DataFrame({"x": x * np.where(first, 1, 5), "y": noise})
    assert model.fit(table).class_table()["description"].tolist() == ["narrow spread in x", "wide spread in x"]

"""The derivatives that standard errors rest on, and the way from them to errors."""

import numpy as np
import pytest

from latentia.data.schema import Schema, Variable
from latentia.emissions.coordinates import EmissionCoordinates
from latentia.emissions.data import Data
from latentia.emissions.forms import Candidate, FormSearch
from latentia.emissions.items import item_table
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from latentia.emissions.registry import COVARIANCES
from latentia.inference.uncertainty import Uncertainty, item_errors, observed_information, probability_interval

KINDS = "categorical", "gaussian", "gaussian", "gaussian", "poisson", "negative-binomial"


def fitted(covariance, n_rows, k, gaps):
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=(3, 3)) @ generator.normal(size=(3, n_rows)) * [[1], [1e4], [1e-3]]
    numbers = np.vstack([numbers, generator.poisson(3, n_rows), generator.negative_binomial(2, 0.1, n_rows)])
    numbers[generator.random(numbers.shape) < gaps] = np.nan
    data = Data(n_rows, [generator.integers(-1 if gaps else 0, 3, n_rows), *numbers])
    variables = Variable("answer", ("a", "b", "c", "never")), *(Variable(f"x{at}") for at in range(5))
    joint = JointEmission.for_data(Observed(Schema(variables), KINDS), data, covariance)
    shares = generator.dirichlet(np.ones(k), n_rows)
    parameters = joint.refit(joint.statistics(joint.prepare(data), shares))
    return joint, data, EmissionCoordinates(joint, parameters, shares.sum(axis=0))


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_scores_and_gradients_are_the_derivatives_of_the_density(covariance):
    joint, data, coordinates = fitted(covariance, 80, 2, 0.2)
    assert len(coordinates) == joint.count_parameters(2) - 2  # the level that nobody gave is at the boundary
    shares = np.random.default_rng(1).random((80, 2))

    def densities(vectors):
        moved = coordinates.moved(vectors)
        logs = joint.log_likelihoods(data, moved, joint.terms(moved, 2 * len(vectors)), 2 * len(vectors))
        return (logs.reshape(80, -1, 2) * shares[:, None]).sum(axis=2)

    steps = 1e-5 * np.eye(len(coordinates))
    expected = (densities(steps) - densities(-steps)) / 2e-5
    np.testing.assert_allclose(coordinates.scores(data, shares), expected, atol=1e-6)
    statistics = joint.statistics(joint.prepare(data), shares, coordinates.parameters)
    found = coordinates.gradient(statistics[:, None], coordinates.parameters)[0]
    np.testing.assert_allclose(found, expected.sum(axis=0), atol=1e-5)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_one_class_has_the_textbook_errors(covariance):
    joint, data, coordinates = fitted(covariance, 400, 1, 0)
    statistics = joint.statistics(joint.prepare(data), np.ones((400, 1)))[:, None]
    information = observed_information(
        lambda vectors: coordinates.gradient(statistics.repeat(len(vectors), 1), coordinates.moved(vectors)),
        len(coordinates),
    )
    errors = Uncertainty.of(information).errors(coordinates.item_jacobian())
    table = item_table(joint.items(coordinates.parameters, np.ones(1)), "class", [0])
    table = item_errors(table, errors, coordinates.sizes)
    values = table["estimate"].to_numpy()
    expected = [
        *np.sqrt(values[:4] * (1 - values[:4]) / 400),
        *(values[5:10:2, None] / np.sqrt([400, 800])).ravel(),
        np.sqrt(values[10] / 400),
        np.sqrt((values[11] + values[12] * values[11] ** 2) / 400),
    ]
    np.testing.assert_allclose(errors[:12], expected, rtol=1e-3, atol=1e-50)
    assert (table["low"] <= table["estimate"]).all() and (table["estimate"] < table["high"]).all()
    assert table["high"][3] == pytest.approx(3.84 / 403.84, rel=1e-3)


def test_only_what_is_not_determined_has_no_error():
    uncertainty = Uncertainty.of(np.array([[4.0, 4, 0], [4, 4, 0], [0, 0, 100]]))
    errors = uncertainty.errors(np.array([[1.0, 0, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0]]))
    np.testing.assert_allclose(errors, [np.inf, 0.5, 0.1, 0])
    low, high = probability_interval(np.full(4, 0.5), errors, 10)
    assert (low[0], high[0]) == (0, 1) and 0.3 < low[2] < 0.33
    assert Uncertainty.of(np.array([[4.0]]), np.array([[16.0]])).errors(np.ones((1, 1))) == 1


def test_a_degenerate_fit_loses_and_a_fading_form_is_dropped():
    bics = {"diag": [90, 80, 70, 60, 50], "tied": [0, 40, 30, 35, 36], "full": [45, 46, 47, 10, 10]}
    tried = []

    def attempt(form, k):
        tried.append((form, k))
        return Candidate(form, bics[form][k - 1], (form, k) != ("tied", 2))

    search = FormSearch(list(COVARIANCES))
    chosen = [search.best(k, lambda form, k=k: attempt(form, k)) for k in range(1, 6)]
    assert chosen == ["full", "full", "tied", "tied", "tied"]
    assert ("tied", 1) not in tried and ("full", 4) not in tried
    assert "tied covariance for 3 classes (diag 70.0, tied 30.0, full 47.0)" in search.explain(3, "class")[0]

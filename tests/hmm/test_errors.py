"""Standard errors."""

import numpy as np
import pytest
import scipy.stats

from latentia import HMM
from tests.oracles import sequences as oracle

MOVES = [[0.9, 0.1], [0.2, 0.8]]


def test_the_errors_are_those_of_the_likelihoods_curvature():
    x = HMM.from_parameters([1, 0], MOVES, means=[0, 2.5], covariances=[1, 1.5]).sample(150, 1)[0]
    hmm = HMM(2, n_init=4, tol=1e-13, random_state=0).fit(x)

    def log_likelihood(values):
        up, down, *emitted = values
        logs = scipy.stats.norm.logpdf(x[:, None], emitted[:2], emitted[2:])
        return oracle.in_logs(hmm.startprob_, np.array([[1 - up, up], [down, 1 - down]]), logs)[0]

    moves, emitted = hmm.transition_table()[1:3], hmm.emission_table()
    best = np.append(moves["probability"], emitted["estimate"])
    steps = 1e-4 * np.eye(6)
    hessian = [
        [sum(s * t * log_likelihood(best + s * a + t * b) for s in (1, -1) for t in (1, -1)) / 4e-8 for a in steps]
        for b in steps
    ]
    expected = np.sqrt(np.diag(np.linalg.inv(-np.array(hessian))))
    assert np.allclose([*moves["se"], *emitted["se"]], expected, rtol=0.01)
    states = hmm.state_table()
    assert (states["stay_low"] < states["expected_stay"]).all() and (
        states["expected_stay"] < states["stay_high"]
    ).all()


def test_counted_moves_have_binomial_errors():
    x, states = HMM.from_parameters([1, 0], MOVES, [[0.8, 0.2], [0.3, 0.7]]).sample(400, 0)
    table = HMM(transition_prior=0, emission_prior=0).fit(x, states).transition_table()
    visits = np.repeat(np.bincount(states[:-1]), 2)
    assert np.allclose(
        table["se"].tolist(), np.sqrt(table["probability"] * (1 - table["probability"]) / visits), rtol=1e-3
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{"standard_errors": False}, {"algorithm": "viterbi"}, {"max_iter": 2}])
def test_there_are_none_without_a_maximum_or_on_request(options):
    x = np.random.default_rng(0).normal(size=100)
    assert "se" not in HMM(2, n_init=2, random_state=0, **options).fit(x).transition_table()


def test_what_the_data_does_not_determine_has_no_error():
    x = np.random.default_rng(0).integers(2, size=(200, 2))  # three free cells cannot settle five parameters
    table = HMM(2, n_init=1, random_state=0).fit(x.ravel(), lengths=[2] * 200).transition_table()
    assert table["se"].isna().all() and (table["low"] == 0).all() and (table["high"] == 1).all()

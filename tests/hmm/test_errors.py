"""Standard errors, and the choice of covariance."""

import numpy as np
import pandas as pd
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


@pytest.mark.parametrize(
    ("form", "correlations", "variances"),
    [("diag", [0, 0], [1, 3]), ("tied", [0.8, 0.8], [1, 1]), ("full", [0.8, -0.8], [1, 1])],
)
def test_bic_finds_the_kind_of_covariance_along_with_the_states(form, correlations, variances):
    covariances = [[[own, r], [r, own]] for r, own in zip(correlations, variances, strict=True)]
    x = HMM.from_parameters([1, 0], MOVES, means=[[0, 0], [2, -2]], covariances=covariances).sample(400, 0)[0]
    x[::11, 0] = np.nan
    hmm = HMM([1, 2, 3], n_init=6, random_state=0).fit(x)
    assert (hmm.n_components_, hmm.covariance_) == (2, form)
    assert HMM(init=hmm).fit(x).covariance_ == form
    assert HMM().fit(x, hmm.predict(x)).covariance_ == "diag"


def test_stock_returns_have_a_calm_and_a_volatile_state(latentia, data):
    path = data.parent / "sequences" / "eustock_returns.csv"
    result = latentia("hmm", "fit", path, "-k", 2, "-o", "out", "--json").json
    assert result["covariance"] == "full" and result["log_likelihood"] > 26_300
    states = pd.read_csv("out/states.csv").iloc[np.argsort(result["emissions"]["DAX"]["sd"])]
    assert [text.split()[0] for text in states["description"]] == ["calm", "volatile"]


@pytest.mark.parametrize("k", [2, 3, 5, 9])
def test_a_long_gaussian_series_has_the_likelihoods_of_a_short_one(k):
    generator = np.random.default_rng(k)
    means, variances = generator.normal(size=(k, 2)) + 1e6, generator.uniform(0.5, 2, (k, 2))
    moves = generator.dirichlet(np.ones(k), k)
    hmm = HMM.from_parameters(moves[0], moves, means=means, covariances=variances)
    short = hmm.sample(101, 0)[0]
    short[::7, 0] = short[::5, 1] = np.nan
    short[50] += 300  # only one state can emit this
    long, lengths = np.tile(short, (500, 1)), [101] * 500
    whole = pd.DataFrame(long + generator.normal(0, 1e-8, long.shape))  # so that no two steps share a row
    assert hmm.score(whole, lengths=lengths) == pytest.approx(500 * hmm.score(short), rel=1e-7)
    assert np.allclose(hmm.predict_proba(whole, lengths)[-101:], hmm.predict_proba(short), atol=1e-5)
    assert np.array_equal(hmm.predict(whole, lengths)[-101:], hmm.predict(short))

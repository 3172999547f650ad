"""Gaussian columns: the choice of covariance, and the kernels for long series."""

import numpy as np
import pandas as pd
import pytest

from latentia import HMM

MOVES = [[0.9, 0.1], [0.2, 0.8]]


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


@pytest.mark.parametrize("k", [2, 3, 9])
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


@pytest.mark.filterwarnings("ignore:EM was still")
def test_a_step_on_a_long_gaussian_series_gives_the_weighted_moments():
    moves = (np.eye(3) + 1) / 4
    hmm = HMM.from_parameters(moves[0], moves, means=[[0, 1e6], [2, 1e6], [4, 1e6 + 3]], covariances=np.ones((3, 2)))
    x = hmm.sample(50_003, 0)[0]
    x[::7, 0] = x[::5, 1] = np.nan
    weights = hmm.predict_proba(x)[:, :, None] * ~np.isnan(x)[:, None]
    means = np.nansum(weights * x[:, None], axis=0) / weights.sum(axis=0)
    variances = np.nansum(weights * (x[:, None] - means) ** 2, axis=0) / weights.sum(axis=0)
    stepped = HMM(init=hmm, max_iter=1).fit(x)
    assert np.allclose(stepped.means_, means, rtol=0, atol=1e-6)
    assert np.allclose(np.diagonal(stepped.covars_, axis1=1, axis2=2), variances)

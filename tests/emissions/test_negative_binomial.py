"""Overdispersed counts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from latentia import HMM, NaiveBayesMixture
from latentia.emissions.negative_binomial import _log_density

MEANS, DISPERSIONS = np.array([4, 90]), np.array([0.8, 0.15])


def drawn(generator, mean, dispersion, size=None):
    return generator.negative_binomial(1 / dispersion, 1 / (1 + mean * dispersion), size)


def scipy_log_density(counts, mean, dispersion):
    if dispersion < 1e-9:
        return stats.poisson.logpmf(counts, mean)
    return stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + mean * dispersion))


def estimates(table):
    return [table.loc[table["parameter"] == name, "estimate"].to_numpy() for name in ("mean", "dispersion")]


@pytest.mark.parametrize("mean", [0.01, 3, 500])
@pytest.mark.parametrize("dispersion", [0, 1e-20, 1e-4, 0.0099, 0.0101, 1, 300])
def test_the_density_is_scipys(mean, dispersion):
    counts = np.array([0, 1, 2, 7, 40, 500, 3000.0])
    found = _log_density(np.array([mean]), np.array([dispersion]), counts[:, None])[:, 0]
    np.testing.assert_allclose(found, scipy_log_density(counts, mean, dispersion), rtol=1e-9, atol=1e-9)


@given(st.integers(0, 10**6), st.sampled_from([0.3, 5, 40, 3000, 1e9]), st.sampled_from([0.002, 0.1, 1, 20]))
def test_the_m_step_is_the_maximum(seed, mean, dispersion):
    generator = np.random.default_rng(seed)
    counts = drawn(generator, mean, dispersion, 60)
    weights = generator.uniform(0.1, 2, 60)
    model = NaiveBayesMixture(1, emission="negative-binomial").fit(counts[:, None], sample_weight=weights)
    average = np.average(counts, weights=weights)
    best = optimize.minimize_scalar(
        lambda log: -weights @ scipy_log_density(counts, average, np.exp(log)), bounds=(-12, 9), method="bounded"
    )
    assert estimates(model.item_table())[0] == pytest.approx(average, rel=1e-12)
    assert model.log_likelihood_ >= -best.fun - 1e-6 - 1e-12 * counts.sum()  # log x! is rounded


def test_a_mixture_recovers_planted_dispersions():
    generator = np.random.default_rng(0)
    classes = (generator.random(6000) < 0.4).astype(int)
    table = pd.DataFrame({"visits": drawn(generator, MEANS[classes], DISPERSIONS[classes])})
    model = NaiveBayesMixture([1, 2], emission={"visits": "negbin"}, n_init=6, random_state=0).fit(table)
    np.testing.assert_allclose(estimates(model.item_table()), [MEANS, DISPERSIONS], rtol=0.1)
    assert model.n_parameters_ == 5
    densities = [scipy_log_density(table["visits"], *pair) for pair in zip(*estimates(model.item_table()), strict=True)]
    np.testing.assert_allclose(model.score_samples(table), np.log(model.weights_ @ np.exp(densities)))


def test_an_hmm_recovers_planted_dispersions():
    generator = np.random.default_rng(1)
    states = np.cumsum(generator.random(6000) < 0.05) % 2
    counts = drawn(generator, MEANS[states], DISPERSIONS[states]).astype(float)
    counts[::11] = np.nan
    model = HMM(2, emission="negative_binomial", n_init=6, random_state=0).fit(counts)
    np.testing.assert_allclose(estimates(model.emission_table()), [MEANS, DISPERSIONS], rtol=0.1)
    np.testing.assert_allclose(model.transmat_.diagonal(), 0.95, atol=0.01)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("family", [NaiveBayesMixture, HMM])
@pytest.mark.parametrize("counts", [[4, 5, 6] * 10, [0] * 29 + [1], [7] * 29 + [8], [10**6, 10**6 + 3] * 15])
def test_underdispersed_counts_give_poissons_fit(family, counts):
    column = np.array(counts)[:, None]
    plain = family(1, emission="poisson").fit(column).log_likelihood_
    assert family(1, emission="Negative Binomial").fit(column).log_likelihood_ == pytest.approx(plain)
    model = family(2, emission="nb", n_init=4, max_iter=100, random_state=0).fit(column)
    assert np.isfinite(model.predict_proba(column)).all() and model.log_likelihood_ > plain - 1e-3
    assert np.isfinite(model.sample(20, 0)[0]).all()

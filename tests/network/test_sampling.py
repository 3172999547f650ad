import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from latentia import BayesianNetwork, InputError, MarkovNetwork
from latentia.network.inference import blocks, gibbs
from latentia.network.inference.support import Support
from latentia.network.model import Factor
from tests.network.made import STUDENT, asia, flat, grid, random_network
from tests.oracles import networks as oracle

SICK = {"xray": "yes", "dysp": "yes"}


def p_value(rows, weights):
    counts = np.bincount(np.ravel_multi_index(rows.astype(int).to_numpy().T, weights.shape), minlength=weights.size)
    expected = weights.ravel() / weights.sum() * len(rows)
    assert not counts[expected == 0].any()
    rare, usual = expected < 5, expected >= 5
    pooled = [np.append(own[usual], own[rare].sum() + 1e-9) for own in (counts, expected)]
    return chisquare(*pooled).pvalue


@pytest.mark.parametrize("seed", range(20))
def test_gibbs_is_not_trapped_in_asia(seed):
    found = asia().estimate(SICK, "either", random_state=seed)
    error = found.standard_errors["either"]["yes"]
    assert abs(found.marginals["either"]["yes"] - 0.7287) < 4 * error
    assert 0 < error < 0.005 and found.converged and found.r_hat["either"] < 1.01


def test_plain_gibbs_is_trapped_there_and_says_so():
    with pytest.warns(UserWarning) as caught:
        found = asia().estimate(SICK, "either", blocks=False, n_chains=16, n_samples=10_000, random_state=0)
    assert "The chains disagree about 'either'" in str(caught[0].message) and not found.converged


@pytest.mark.parametrize(("method", "directed", "zeros"), [*itertools.product(["exact", "gibbs"], [1, 0], [0, 0.25])])
def test_draws_have_the_enumerated_distribution(method, directed, zeros):
    net, sizes, factors, _ = random_network(5, directed, zeros, [2, 3, 2, 2, 3], 0.6)
    for known in {}, {1: [0.2, 1, 0.5], 3: 0}:
        rows = net.sample(6000, known, method, random_state=1)
        assert p_value(rows, oracle.joint(sizes, factors, known)) > 0.001
    assert p_value(rows, oracle.joint(sizes, factors, {3: 0})) < 1e-6  # the test can fail


@pytest.mark.filterwarnings("ignore:Variables tied by zeros")
@pytest.mark.parametrize("method", ["gibbs", "overlapping blocks", "weighting", "forward"])
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
def test_estimates_are_within_their_standard_errors(method, seed, directed):
    directed, sizes = directed or method in ("weighting", "forward"), [2, 3, 2, 1, 3, 2]
    net, _, factors, known = random_network(seed, directed, 0.15, sizes)
    with pytest.MonkeyPatch.context() as patch:
        if method == "overlapping blocks":
            method = "gibbs"
            for name, value in {"_HEAVY": 0, "_ONCE": -1, "_CLIQUE": 6}.items():
                patch.setattr(blocks, name, value)
        if not (weights := oracle.joint(sizes, factors, known)).any():
            with pytest.raises(InputError, match="impossible"):
                net.estimate(known, None, method)
            return
        found = net.query([4, 0], known, method, random_state=seed, tol=0.01)
        alone = net.estimate(known, [2], method, random_state=seed, tol=0.01)
    errors = np.array([*found.attrs["standard_errors"].values(), *flat(alone.standard_errors)])
    wanted = np.append(oracle.margin(weights, [4, 0]), oracle.margin(weights, [2])) / weights.sum()
    assert errors.max() < 0.01
    assert (abs(np.append(found, flat(alone.marginals)) - wanted) < 4.5 * errors + 1e-3).all()


@pytest.mark.parametrize("method", ["gibbs", "weighting", "forward"])
def test_standard_errors_match_the_spread_between_seeds(method):
    net = BayesianNetwork.read(STUDENT)
    runs = [net.estimate({"S": "T"}, "B", method, n_samples=4000, random_state=seed) for seed in range(60)]
    spread = np.std([run.marginals["B"]["T"] for run in runs])
    assert 0.75 < np.mean([run.standard_errors["B"]["T"] for run in runs]) / spread < 1.5


def test_evidence_with_no_consistent_state_is_an_error():
    with pytest.raises(InputError, match="impossible"):
        asia().estimate({"either": "yes", "lung": "no", "tub": "no"}, "smoke")
    triangle = MarkovNetwork(factors=[(pair, [0, 1, 1, 0]) for pair in itertools.combinations("abc", 2)])
    for together in True, False:  # each table alone can be satisfied
        with pytest.raises(InputError, match="impossible"):
            triangle.estimate(blocks=together)


@given(st.integers(0, 10**6))
def test_a_possible_state_is_found_if_there_is_one(seed):
    generator, sizes = np.random.default_rng(seed), [3] * 6
    factors = [Factor(pair, generator.random((3, 3)) < 0.68) for pair in itertools.combinations(range(6), 2)]
    weights, found = oracle.joint(sizes, factors), Support(sizes, factors).find(generator, {})
    assert not weights.any() if found is None else weights[tuple(found)]


def test_a_chain_starts_where_it_is_told():
    with pytest.warns(UserWarning, match="unable to reach"):
        trapped = asia().estimate(SICK, "either", blocks=False, start={"either": "no"}, n_samples=500)
    assert trapped.marginals["either"]["no"] == 1
    with pytest.raises(InputError, match="starting state has probability 0"):
        asia().estimate(SICK, "either", start={"either": "no", "tub": "yes"})
    with pytest.raises(InputError, match="agree with the evidence"):
        asia().estimate(SICK, "either", start={"xray": "no"})


def test_a_budget_that_runs_out_is_reported(monkeypatch):
    monkeypatch.setattr(gibbs, "_BUDGET", 1e7)
    with pytest.warns(UserWarning, match="budget ran out"):
        assert not asia().estimate(SICK, "either", tol=1e-6, random_state=0).converged


def test_one_seed_gives_one_answer_on_any_number_of_threads():
    net = grid(12, [1.2, 1, 1, 1.2])
    one, three, other = (net.estimate(random_state=seed, n_jobs=n) for seed, n in [(0, 1), (0, 3), (1, 1)])
    assert one == three != other
    assert flat(one.marginals) == pytest.approx(0.5, abs=0.01)

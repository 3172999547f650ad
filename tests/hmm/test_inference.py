import collections

import numpy as np
import pytest
import scipy.stats
from hypothesis import assume, given
from hypothesis import strategies as st

from latentia import InputError
from latentia.hmm import forecast, forward_backward, sample_paths, viterbi
from latentia.hmm.inference import passes
from latentia.hmm.inference.functions import _checked
from latentia.hmm.inference.tables import room
from tests.oracles import sequences as oracle


def chain(seed, k, n_steps, zeros=0.0):
    generator = np.random.default_rng(seed)
    rows = generator.random((k + 1, k)) * (generator.random((k + 1, k)) >= zeros)
    rows[np.arange(k + 1), generator.integers(k, size=k + 1)] += 0.1
    rows /= rows.sum(axis=1, keepdims=True)
    return rows[0], rows[1:], generator.random((n_steps, k)) * (generator.random((n_steps, k)) >= zeros / 2)


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 5), st.sampled_from([0, 0.5]))
def test_the_answers_are_those_of_enumeration(seed, k, n_steps, zeros):
    start, transition, likelihoods = chain(seed, k, n_steps, zeros)
    joint = oracle.paths(start, transition, likelihoods)
    assume(max(joint.values()) > 0)
    total, states, moves = oracle.posterior(start, transition, likelihoods)
    found, best = (run(start, transition, log(likelihoods)) for run in (forward_backward, viterbi))
    assert found.log_likelihood == pytest.approx(np.log(total))
    assert np.allclose(found.states, states) and np.allclose(found.transitions, moves)
    for step in range(n_steps):
        assert np.allclose(found.filtered[step], oracle.posterior(start, transition, likelihoods[: step + 1])[1][-1])
    assert joint[tuple(best.states)] == pytest.approx(max(joint.values()))
    assert best.log_probability == pytest.approx(np.log(max(joint.values())))
    ahead = oracle.posterior(start, transition, np.vstack([likelihoods[:3], np.ones((2, k))]))[1][-2:]
    assert np.allclose(forecast(start, transition, log(likelihoods[:3]), 2), ahead)


@pytest.mark.parametrize("k", [2, 3, 4, 5, 8, 9, 16, 23, 40, 70, 300])
@pytest.mark.parametrize(("zeros", "sharpness"), [(0, 1), (0, 900), (0.9, 1), (0.9, 900)])
def test_every_width_stays_right_where_scaling_would_underflow(k, zeros, sharpness):
    start, transition, _ = chain(k, k, 0, zeros)
    logs = sharpness * np.random.default_rng(0).normal(size=(40, k))
    total, states, best = oracle.in_logs(start, transition, logs)
    found, path = forward_backward(start, transition, logs), viterbi(start, transition, logs)
    assert (found.log_likelihood, path.log_probability) == pytest.approx((total, best), rel=1e-10)
    assert np.allclose(found.states, states, atol=1e-8)
    steps = log(start[path.states[0]]) + log(transition[path.states[:-1], path.states[1:]]).sum()
    assert steps + logs[range(40), path.states].sum() == pytest.approx(best)


def test_sequences_are_independent_and_threads_change_nothing():
    start, transition, likelihoods = chain(0, 5, 90_000)
    lengths = [1, 40_000, 7, 49_992]
    one, two = (forward_backward(start, transition, log(likelihoods), lengths, n_jobs=n) for n in (1, 2))
    assert all(np.array_equal(a, b) for a, b in zip(one, two, strict=True))
    parts = np.split(log(likelihoods), np.cumsum(lengths)[:-1])
    assert np.allclose(one.states, np.vstack([forward_backward(start, transition, own).states for own in parts]))
    paths = np.concatenate([viterbi(start, transition, own).states for own in parts])
    assert np.array_equal(viterbi(start, transition, log(likelihoods), lengths, n_jobs=2).states, paths)


def test_paths_are_drawn_from_the_posterior():
    start, transition, likelihoods = chain(3, 2, 4)
    drawn = sample_paths(start, transition, log(likelihoods), n_paths=20_000, random_state=0)
    counts = collections.Counter(map(tuple, drawn.tolist()))

    def p_value(moves):
        joint = oracle.paths(start, moves, likelihoods)
        expected = 20_000 * np.array(list(joint.values())) / sum(joint.values())
        return scipy.stats.chisquare([counts[path] for path in joint], expected).pvalue

    assert p_value(transition) > 0.01 > 1e-6 > p_value(transition.T)


def test_a_row_of_nan_is_a_missing_step_and_a_single_nan_an_error():
    start, transition, likelihoods = chain(0, 2, 3)
    logs, likelihoods[1] = log(likelihoods), 1
    logs[1] = np.nan
    assert np.allclose(
        forward_backward(start, transition, logs).states, oracle.posterior(start, transition, likelihoods)[1]
    )
    logs[1, 0] = 0
    with pytest.raises(InputError, match="NaN at step 1"):
        forward_backward(start, transition, logs)


@pytest.mark.parametrize("k", [2, 3, 4, 5])
@pytest.mark.parametrize(("zeros", "sharpness"), [(0, 1), (0, 30), (0, 900), (0.9, 1), (0.9, 900)])
def test_the_passes_for_few_states_agree_with_the_general_ones(k, zeros, sharpness):
    start, transition, _ = chain(k, k, 0, zeros)
    logs, lengths = sharpness * np.random.default_rng(0).normal(size=(3000, k)), [1, 2900, 99]
    general, (moves, table) = (
        forward_backward(start, transition, logs, lengths),
        _checked(start, transition, logs, lengths),
    )
    work = passes.run_smoothing(moves, table, room(3000, k), passes.NONE, True, 1)
    assert work.likelihoods.sum() == pytest.approx(general.log_likelihood, rel=1e-12)
    assert np.allclose(work.states[: 3000 * k], general.states.ravel(), atol=1e-10)
    assert np.allclose(work.moves[:k, :k], general.transitions, atol=1e-8)
    _, states, best = oracle.in_logs(start, transition, logs[1:2901])
    assert np.allclose(general.states[1:2901], states, atol=1e-6)
    assert viterbi(start, transition, logs[1:2901]).log_probability == pytest.approx(best)


@pytest.mark.parametrize("k", [2, 3, 4, 6, 9])
def test_of_equal_paths_the_one_of_the_first_states_is_taken(k):
    assert not viterbi(np.full(k, 1 / k), np.full((k, k), 1 / k), np.zeros((5, k))).states.any()

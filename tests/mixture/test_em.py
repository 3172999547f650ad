"""The compiled step against the plain one, and what EM must never do."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from latentia.data.schema import Schema, Variable
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from latentia.inference.em import Limits, Runs
from latentia.mixture.problem import MixtureProblem, Sample, posteriors
from tests.oracles import mixtures as oracle

SIZES = [2, 5]
seeds, classes = st.integers(0, 2**32 - 1), st.integers(1, 11)


def mixed_problem(seed, k, n_starts, alpha=0.0, n_rows=40, tabulated=False):
    """With `tabulated` there are also emissions that the kernel does not cover."""
    generator = np.random.default_rng(seed)

    def gapped(values, gap):
        return np.where(generator.random(n_rows) < 0.15, gap, values)

    columns = [("categorical", gapped(generator.integers(0, size, n_rows), -1)) for size in SIZES]
    columns += [("gaussian", gapped(generator.normal(1e3, 5, n_rows), np.nan))]
    columns += [("poisson", gapped(generator.poisson(2, n_rows), np.nan))]
    words = scipy.sparse.csr_array(generator.poisson(0.6, (n_rows, 4)))
    if tabulated:
        columns += [("gaussian", gapped(generator.normal(np.nan_to_num(columns[2][1], nan=1e3), 3), np.nan))]
        columns += [("negative-binomial", gapped(generator.negative_binomial(1.5, 0.05, n_rows), np.nan))]
    kinds, values = zip(*columns, strict=True)
    levels = [tuple("abcde"[:size]) for size in SIZES] + [None] * (len(kinds) - len(SIZES))
    observed = Observed(Schema(tuple(Variable(str(at), names) for at, names in enumerate(levels))), kinds)
    data = observed.data(n_rows, values, words)
    labels = np.where(generator.random(n_rows) < 0.2, generator.integers(0, k, n_rows), -1).astype(np.int32)
    joint = JointEmission.for_data(observed, data, "full" if tabulated else "diag")
    sample = Sample(data, generator.uniform(0.5, 3, n_rows), labels)
    problem = MixtureProblem(joint, sample, alpha, False, 1)
    shares = generator.dirichlet(np.ones(k), (n_rows, n_starts))
    return problem, joint.statistics(problem.rows, shares.reshape(n_rows, -1)).reshape(-1, n_starts, k), shares


def plain_columns(data):
    levels = [
        ("level", size, [None if code < 0 else code for code in own])
        for own, size in zip(data.columns, SIZES, strict=False)
    ]
    pairs = ("gaussian", data.columns[2]), ("poisson", data.columns[3])
    numbers = [(kind, 0, [None if np.isnan(x) else x for x in own]) for kind, own in pairs]
    return [*levels, *numbers, ("words", 4, data.words.toarray().tolist())]


def plain_classes(columns, shares, alpha):
    return [
        (own.sum() / shares.sum(), [oracle.refit(cells, own, kind, size, alpha) for kind, size, cells in columns])
        for own in shares.T
    ]


@given(seeds, classes, st.integers(1, 3), st.sampled_from([0, 0.5]), st.sampled_from([1, 0.2, np.inf]))
def test_a_step_is_the_textbooks(seed, k, n_starts, alpha, inverse_temperature):
    problem, points, shares = mixed_problem(seed, k, n_starts, alpha)
    objectives, following = problem.at(inverse_temperature).step(points)
    (data, weights, labels, _), columns = problem.sample, plain_columns(problem.sample.data)
    for start in range(n_starts):
        model = plain_classes(columns, shares[:, start], alpha)
        rows = ([(kind, cells[row]) for kind, _, cells in columns] for row in range(data.n_rows))
        values, new = zip(
            *(oracle.expect(row, model, label, inverse_temperature) for row, label in zip(rows, labels, strict=True)),
            strict=True,
        )
        prior = alpha and alpha * sum(np.log(own[at]).sum() for _, own in model for at in (0, 1, 4))
        assert objectives[start] == pytest.approx(weights @ values + prior, rel=1e-10)
        expected = problem.joint.statistics(problem.rows, np.array(new) * weights[:, None])
        np.testing.assert_allclose(following[:, start], expected, atol=1e-8)


@given(seeds, st.integers(2, 5), st.sampled_from([0, 1.0]), st.sampled_from([1, 0.3]), st.booleans())
def test_soft_em_never_lowers_its_objective(seed, k, alpha, inverse_temperature, tabulated):
    problem, points, _ = mixed_problem(seed, k, 2, alpha, tabulated=tabulated)
    problem, plain = problem.at(inverse_temperature), []
    runs = Runs(problem, points, Limits(60, 0))
    for _ in range(25):
        values, points = problem.step(points)
        plain.append(values)
    runs.advance(np.arange(2), 60)
    leaping = np.array(runs.search(np.arange(2)).trace)[:, 1]
    assert np.diff(plain, axis=0).min() > -1e-8 and np.diff(leaping).min() > -1e-8
    assert leaping[-1] > leaping[0]


@given(seeds, st.integers(2, 5), st.booleans())
def test_hard_em_raises_a_bound_on_the_likelihood(seed, k, tabulated):
    problem, points, _ = mixed_problem(seed, k, 1, tabulated=tabulated)
    last = -np.inf
    for _ in range(10):
        (bound,), following = problem.at(np.inf).step(points)
        assert last - 1e-8 <= bound <= problem.log_likelihood(problem.parameters(points[:, 0])) + 1e-8
        last, points = bound, following


def with_covariates(problem, points):
    generator = np.random.default_rng(0)
    matrix = np.column_stack(
        [np.ones(len(problem.sample.weights)), generator.normal(size=(len(problem.sample.weights), 2))]
    )
    problem = MixtureProblem(problem.joint, problem.sample._replace(covariates=matrix), problem.alpha, False, 1)
    return problem, problem.start_from(points)


@pytest.mark.parametrize(("n_rows", "tabulated"), [(40, False), (1000, True)])
def test_with_covariates_a_step_has_the_likelihood_of_the_tables_and_never_lowers_it(n_rows, tabulated):
    problem, points = with_covariates(*mixed_problem(3, 3, 2, n_rows=n_rows, tabulated=tabulated)[:2])
    path = []
    for _ in range(30):
        parameters = problem.parameters(points[:, 1])
        objectives, points = problem.step(points)
        path.append(objectives)
    data, weights, labels, matrix = problem.sample
    ((_, shares, totals),) = posteriors(problem.joint, parameters, data, matrix)
    totals += np.log(np.where(labels < 0, 1, shares[np.arange(n_rows), labels]))
    assert objectives[1] == pytest.approx(weights @ totals, rel=1e-10) and np.diff(path, axis=0).min() > -1e-8
    assert np.abs(parameters.coefficients[1:]).max() > 0.01


@pytest.mark.parametrize("tabulated", [False, True])
def test_threads_do_not_change_a_bit(tabulated):
    problem, points, _ = mixed_problem(0, 8, 3, n_rows=40_000, tabulated=tabulated)
    alone = problem.step(points)
    problem.threads = 3
    for own, other in zip(alone, problem.step(points), strict=True):
        np.testing.assert_array_equal(own, other)


@given(st.lists(st.tuples(st.integers(-2, 2), st.sampled_from([0.5, 2, np.nan]), st.integers(-2, 1)), min_size=1))
@pytest.mark.parametrize("repeats", [1, 40])
def test_identical_rows_are_collapsed(repeats, rows):
    levels, numbers, labels = map(np.array, zip(*rows, strict=True))
    firsts, kinds = Data(len(rows), [levels] * repeats + [numbers * 1.0]).distinct(labels)
    texts = list(map(str, rows))
    assert firsts[kinds].tolist() == list(map(texts.index, texts))


def test_packed_items_give_the_same_step():
    problem, points, _ = mixed_problem(1, 3, 5, n_rows=1000)
    assert problem._packed.codes.shape[1] == 1
    packed = problem.step(points)
    problem._packed, problem._unpack = problem.rows.fused, None
    for own, other in zip(packed, problem.step(points), strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-10)


def test_the_kernel_and_the_tables_share_one_posterior_over_several_blocks():
    problem, points, _ = mixed_problem(2, 3, 2, n_rows=20_000, tabulated=True)
    data, weights, *_ = problem.sample
    problem.sample = Sample(data, weights, np.full(data.n_rows, -1, np.int32))
    objectives, following = problem.step(points)
    parameters = problem.parameters(points[:, 1])
    _, shares, totals = zip(*posteriors(problem.joint, parameters, data), strict=True)
    assert objectives[1] == pytest.approx(weights @ np.concatenate(totals), rel=1e-12)
    expected = problem.joint.statistics(problem.rows, np.vstack(shares) * weights[:, None], parameters.emissions)
    np.testing.assert_allclose(following[:, 1], expected, rtol=1e-9, atol=1e-8)

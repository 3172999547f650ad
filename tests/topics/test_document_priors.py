"""A chain in which each passage has its own prior."""

import numpy as np
import pytest

from latentia.topics.sampler.document_priors import DocumentPrior, Features
from latentia.topics.sampler.plan import Plan, State
from tests.oracles import lda as oracle
from tests.topics.test_sampler import TINY, chi_square_p, kernel_samples, open_chain, run

GUIDE = np.array([[0.2, 1.5, 0.6], [2.0, 0.1, 0.7]], np.float32)
ROWS, COEFFICIENTS = np.array([[1, 0.5], [1, 0]]), np.array([[0.3, -0.4, 0], [-1.0, 0.2, 1.2]])


def chain_with(prior, documents, n_words, plan, threads=1):
    first = np.random.default_rng(0).integers(plan.n_topics, size=sum(map(len, documents))).astype(np.uint8)
    state = State(first, np.ones(plan.n_topics), 0.4, prior=prior)
    return open_chain(documents, n_words, plan, None, None, threads, state)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_prior_for_each_passage_gives_the_enumerated_posterior(sparse):
    prior = DocumentPrior(GUIDE[::-1], Features(ROWS, np.array([1, 0])), COEFFICIENTS)
    chain = run(chain_with(prior, TINY, 3, Plan(3, 1, sparse, seed=1, learn_alpha_from=10**9)), 5)
    chain.set_guide(GUIDE)
    alpha = GUIDE * np.exp(ROWS[::-1] @ COEFFICIENTS)
    samples = list(kernel_samples(chain, 10_000))
    assert chi_square_p(samples, oracle.posterior(TINY, 3, alpha, 0.4)) > 0.001
    assert chi_square_p(samples, oracle.posterior(TINY, 3, alpha.mean(axis=0), 0.4)) < 1e-9
    assert chain.log_likelihood() == pytest.approx(oracle.log_joint(TINY, samples[-1], 3, alpha, 0.4))
    np.testing.assert_allclose(chain.state().prior.mean(), alpha.mean(axis=0))


@pytest.mark.parametrize("sparse", [False, True])
def test_counts_come_back_exactly_on_any_number_of_threads(sparse):
    generator = np.random.default_rng(0)
    documents = [generator.integers(50, size=size).tolist() for size in (0, 70_000, *generator.integers(30, size=200))]
    prior = DocumentPrior(np.exp(generator.normal(-2, 6, (len(documents), 19))).astype(np.float32))
    one, two = (run(chain_with(prior, documents, 50, Plan(19, 4, sparse, seed=1), threads), 12) for threads in (1, 2))
    topics = np.split(one.state().assignments, one.whole.offsets[1:-1])
    np.testing.assert_array_equal(one.passage_counts(), [np.bincount(own, minlength=19) for own in topics])
    np.testing.assert_array_equal(one.passage_counts(), two.passage_counts())
    assert one.trace == two.trace

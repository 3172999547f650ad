"""The chain against the truth, and against itself under other schedules."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from latentia import LDA, Corpus, load
from latentia.core import threads
from latentia.topics.sampler import priors, shard
from latentia.topics.sampler.averages import Collector, sampling_sweeps
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.plan import NO_ANCHORS, Plan, State
from latentia.topics.sampler.start import random_topics
from tests.oracles import lda as oracle
from tests.samples import generated_counts

TINY = [[0, 1, 0], [1, 2]]


@pytest.fixture
def unrolled(monkeypatch):
    """Give a tiny corpus the kernels of a large one."""
    monkeypatch.setattr(shard, "_UNROLLED_FROM", 0)


def open_chain(documents, n_words, plan, alpha, beta, threads=1, state=None):
    words = np.array([word for document in documents for word in document], np.int32)
    offsets = np.cumsum([0, *map(len, documents)])
    state = state or State(random_topics(words, offsets, n_words, plan), np.array(alpha, float), beta)
    return Chain(words, offsets, n_words, plan, state, threads)


def run(chain, sweep):
    collections.deque(chain.advance(sweep), 0)
    return chain


def chi_square_p(samples, truth):
    """Compare frequencies with probabilities, pooling the states that are too rare to test."""
    seen, pooled = collections.Counter(samples), collections.defaultdict(lambda: np.zeros(2))
    assert seen.keys() <= truth.keys()
    for state, probability in truth.items():
        expected = probability * seen.total()
        pooled[state if expected >= 5 else "rare"] += seen[state], expected
    return stats.chisquare(*np.array(list(pooled.values())).T).pvalue


def kernel_samples(chain, n_samples):
    for _ in range(n_samples):
        chain.run(6)
        yield tuple(chain.team.shard.counts.assignments.tolist())


@pytest.mark.parametrize("sparse", [False, True])
def test_the_exact_chain_draws_from_the_enumerated_posterior(sparse, unrolled):
    alpha = [0.4, 0.8, 1.5]
    chain = open_chain(TINY, 3, Plan(3, 1, sparse, seed=1), alpha, 0.4)
    assert chi_square_p(kernel_samples(chain, 20_000), oracle.posterior(TINY, 3, alpha, 0.4)) > 0.001


@pytest.mark.parametrize(
    ("sparse", "weight", "k"),
    [(False, 1, 37), (True, 1, 37), (True, 40, 37), (True, 1, 61)],
    ids=["dense", "listed", "full", "long list"],
)
def test_rows_of_several_vectors_draw_from_the_enumerated_posterior(sparse, weight, k, unrolled):
    """Anchors give a word a long list, or a full row, while the states stay few enough to enumerate."""
    documents, alpha = [[0, 1]], np.linspace(0.05, 0.5, k)
    anchors = np.array([(0, topic, weight * (1 + topic % 3)) for topic in range(k) if topic % 8] + [(1, 20, 1)])
    beta = np.full((2, k), 0.3)
    beta[anchors[:, 0], anchors[:, 1]] += anchors[:, 2]
    chain = open_chain(documents, 2, Plan(k, 1, sparse, seed=2, anchors=anchors), alpha, 0.3)
    assert (chain.layout.word_rows[0] < chain.layout.first_listed[0]) == (not sparse or weight > 1)
    assert chi_square_p(kernel_samples(chain, 20_000), oracle.posterior(documents, 2, alpha, beta)) > 0.001


@pytest.mark.parametrize("sparse", [False, True])
def test_totals_past_32_bits_neither_overflow_nor_bias_the_draws(sparse):
    """Anchors stand for the rest of a corpus of ten billion tokens, and the tokens are numbered as its last."""
    documents, alpha, beta = [[0, 1]], [0.3, 0.5, 0.2], np.full((7, 3), 0.01)
    rest = [(word, min(word - 2, 2), 2_000_000_000 - word) for word in range(2, 7)]
    anchors = np.array([(0, 0, 20_000_001), (0, 1, 9_000_000), (0, 2, 30_000_000), (1, 2, 2), (1, 1, 1), *rest])
    beta[anchors[:, 0], anchors[:, 1]] += anchors[:, 2]
    chain = open_chain(documents, 7, Plan(3, 1, sparse, seed=2, anchors=anchors), alpha, 0.01)
    chain.team.shard.grid = chain.team.shard.grid._replace(first_token=np.uint64(10**10))
    assert chi_square_p(kernel_samples(chain, 20_000), oracle.posterior(documents, 7, alpha, beta)) > 0.001
    assert chain.totals().sum() == anchors[:, 2].sum() + 2 > 2**33


def test_a_token_may_outgrow_32_bits():
    """The grid packs a token's document and word together, and here each needs 17 bits."""
    documents = [[word, word] for word in range(70_000)]
    chain = run(open_chain(documents, 70_000, Plan(2, 1, False, seed=0), [1.0, 1.0], 1.0), 2)
    by_document = np.eye(2)[chain.state().assignments].reshape(-1, 2, 2).sum(axis=1)
    assert chain.team.shard.grid.tokens.dtype == np.uint64
    np.testing.assert_array_equal(chain.team.shard.counts.doc_topic.reshape(70_000, -1)[:, :2], by_document)


def test_that_test_fails_for_a_wrong_conditional():
    alpha = [0.4, 1.5]
    truth = oracle.posterior(TINY, 3, alpha, 0.4)
    assert chi_square_p(oracle.gibbs_samples(TINY, 3, alpha, 0.4, 2000), truth) > 0.001
    assert chi_square_p(oracle.gibbs_samples(TINY, 3, alpha, 0.4, 6000, leave_out=False), truth) < 1e-9


@given(
    st.lists(st.lists(st.integers(0, 5), max_size=90), min_size=1, max_size=6).filter(any),
    st.sampled_from([1, 3, 16, 37]),
    st.integers(1, 10),
    st.booleans(),
    st.booleans(),
)
def test_the_kept_counts_stay_true_to_the_assignments(documents, n_topics, n_blocks, sparse, anchored):
    alpha, beta = np.linspace(0.1, 2, n_topics), np.full((6, n_topics), 0.2)
    beta[2, 0] += 900 * anchored
    plan = Plan(n_topics, n_blocks, sparse, seed=0, anchors=np.array([[2, 0, 900]]) if anchored else NO_ANCHORS)
    chain = run(open_chain(documents, 6, plan, alpha, 0.2, threads=2), 3)
    topics = chain.state().assignments
    assert chain.log_likelihood() == pytest.approx(oracle.log_joint(documents, topics, 6, alpha, beta), abs=1e-7)

    by_word, by_document = beta - 0.2, np.zeros((len(documents), n_topics))
    tokens = [(number, word) for number, document in enumerate(documents) for word in document]
    for (document, word), topic in zip(tokens, topics, strict=True):
        by_word[word, topic] += 1
        by_document[document, topic] += 1
    collector = Collector(chain, np.arange(len(documents) + 1), None)
    collector.add()
    collector.add()
    for sums, truth in zip(collector.result()[2:4], (by_word, by_document), strict=True):
        np.testing.assert_allclose(sums, [2 * truth, 2 * truth**2], atol=1e-9)


def test_a_document_may_outgrow_16_bit_counts():
    documents = [[0] * 70_000, [1, 1]]
    chain = run(open_chain(documents, 2, Plan(1, 1, False, seed=0), [1.0], 1.0), 1)
    assert chain.team.shard.counts.doc_topic[0] == 70_000


@pytest.fixture(scope="module")
def counts():
    return generated_counts(5, n_documents=200, n_words=150)[0]


@pytest.mark.parametrize(("n_topics", "sparse"), [(7, False), (37, False), (45, False), (7, True), (61, True)])
def test_the_kernel_for_any_width_makes_the_unrolled_kernels_draws(counts, n_topics, sparse, monkeypatch):
    documents = [np.repeat(np.arange(150), row) for row in counts]
    problem = documents, 150, Plan(n_topics, 8, sparse, seed=0), [0.1] * n_topics, 0.1
    general = run(open_chain(*problem), 5).state()
    monkeypatch.setattr(shard, "_UNROLLED_FROM", 0)
    np.testing.assert_array_equal(run(open_chain(*problem), 5).state().assignments, general.assignments)


@pytest.mark.parametrize("n_topics", [7, 45, 170])
def test_one_seed_gives_one_answer_on_any_number_of_threads(counts, n_topics, monkeypatch):
    """One or two threads draw for eight cells at once, and four for one cell after another."""
    monkeypatch.setattr(threads, "processors", lambda: 4)
    fits = [LDA(n_topics, max_iter=70, n_blocks=16, random_state=3, n_jobs=n).fit(counts) for n in (1, 2, 4)]
    for other in fits[1:]:
        np.testing.assert_array_equal(other.assignments_, fits[0].assignments_)
        np.testing.assert_array_equal(other.components_, fits[0].components_)
    assert (
        LDA(n_topics, max_iter=70, n_blocks=16, random_state=4).fit(counts).assignments_ != fits[0].assignments_
    ).any()


@pytest.mark.parametrize("n_topics", [7, 170])
@pytest.mark.parametrize("first", [1, 50, 63])
def test_resuming_from_a_file_is_exact(counts, n_topics, first, tmp_path):
    settings = {"random_state": 1, "seed_words": [[counts.sum(axis=0).argmax()]]}
    whole = LDA(n_topics, max_iter=85, **settings).fit(counts)
    LDA(n_topics, max_iter=first, **settings).fit(counts).save(tmp_path / "model")
    parts = load(tmp_path / "model").resume(85 - first)
    assert parts.n_iter_ == 85
    for name in "assignments_", "doc_topic_prior_", "topic_word_prior_", "log_likelihood_", "trace_":
        np.testing.assert_array_equal(getattr(parts, name), getattr(whole, name))


@pytest.mark.parametrize("sparse", [False, True])
def test_resuming_in_the_middle_of_a_sweep_is_exact(counts, sparse):
    documents = [np.repeat(np.arange(150), row) for row in counts]
    problem = documents, 150, Plan(7, 8, sparse, seed=0, learn_priors=True), [0.1] * 7, 0.1
    stopped = run(open_chain(*problem), 52)
    stopped.run(3)
    resumed = run(open_chain(*problem, state=stopped.state()), 65)
    np.testing.assert_array_equal(resumed.state().assignments, run(open_chain(*problem), 65).state().assignments)


def test_learned_priors_maximise_the_likelihood(counts):
    documents = [np.repeat(np.arange(150), row) for row in counts]
    statistics = run(open_chain(documents, 150, Plan(3, 1, False, seed=0), [0.1] * 3, 0.1), 20).statistics()
    alpha, beta = np.ones(3), 1.0
    for _ in range(30):
        alpha, beta = priors.learn_priors(statistics, alpha, beta)
    best = optimize.minimize(lambda x: -priors.log_likelihood(statistics, np.exp(x[:3]), np.exp(x[3])), np.zeros(4) - 2)
    np.testing.assert_allclose([*alpha, beta], np.exp(best.x), rtol=2e-3)


def test_an_asymmetric_alpha_is_recovered():
    alpha = np.array([0.05, 0.1, 0.2, 0.6])
    lda = LDA(4, max_iter=400, random_state=0).fit(generated_counts(4, n_documents=1500, alpha=alpha)[0])
    np.testing.assert_allclose(np.sort(lda.doc_topic_prior_), alpha, rtol=0.2)
    assert lda.topic_word_prior_ == pytest.approx(0.05, rel=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_the_warm_start_finds_every_planted_topic(seed):
    counts, _, phi = generated_counts(10, seed=seed)
    found = LDA(10, max_iter=100, random_state=seed).fit(counts).components_
    assert (np.sqrt(phi) @ np.sqrt(found).T).max(axis=1).min() > 0.97


def lost_topics(seed):
    """Count the planted topics that a fit misses. The smallest of the 20 has 2% of the tokens."""
    generator = np.random.default_rng(seed)
    common, sizes = 1 / np.arange(20, 3020), 1 / np.arange(2, 22)
    own = generator.gamma(0.05, size=(20, 3000)) * np.sqrt(common)
    own /= own.sum(axis=1, keepdims=True)
    phi = 0.7 * own + 0.3 * common / common.sum()
    counts = generator.multinomial(80, generator.dirichlet(1.5 * sizes / sizes.sum(), 3000) @ phi)
    found = LDA(20, max_iter=120, random_state=seed).fit(counts).components_
    return np.count_nonzero(np.corrcoef(phi, found)[:20, 20:].max(axis=1) < 0.8)


def test_small_topics_mostly_outlast_the_warm_start():
    assert sum(map(lost_topics, range(4))) <= 3  # of 80; six are lost if the start ends under large priors


def test_samples_are_evenly_spaced_after_the_burn_in_and_a_short_resume_adds_to_them(counts):
    assert sampling_sweeps(0, 1000, None)[0] == range(510, 1001, 10)
    lda = LDA(3, max_iter=200, random_state=0).fit(counts)
    assert lda.resume(4)._model.averages.sweeps.tolist() == [*range(53, 201, 3), 202, 204]
    assert lda.resume(796)._model.averages.sweeps.tolist() == list(range(510, 1001, 10))


def test_the_grid_reaches_the_exact_chains_likelihood(data):
    corpus = Corpus.read(data / "bbc.jsonl.gz")

    def levels(n_blocks):
        models = (LDA(20, max_iter=150, optimize_priors=False, n_blocks=n_blocks, random_state=s) for s in range(5))
        return np.array([model.fit(corpus).log_likelihood_ / corpus.n_tokens for model in models])

    exact, grid = levels(1), levels(None)
    assert abs(exact.mean() - grid.mean()) < max(np.ptp(exact), np.ptp(grid))

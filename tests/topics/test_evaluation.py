import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import LDA, Corpus, InputError
from latentia.text.corpus import unwrap
from latentia.text.tokens import Tokens
from latentia.topics.analysis import evaluation
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.inference import expected_counts
from latentia.topics.model import Trial
from latentia.topics.training import selection
from tests.oracles import lda as oracle
from tests.samples import generated_counts

PHI, ALPHA = np.random.default_rng(0).dirichlet(np.full(6, 0.4), 3), np.array([0.1, 0.3, 0.8])


def tokens_of(documents, n_words=6):
    words = np.array([word for document in documents for word in document], np.int32)
    return Tokens(words, np.cumsum([0, *map(len, documents)]), list(map(str, range(n_words))))


@given(st.lists(st.lists(st.integers(0, 5), max_size=12), min_size=1, max_size=3), st.sampled_from([3, 21]))
def test_inference_reaches_the_fixed_point(documents, n_topics):
    phi, alpha = np.random.default_rng(1).dirichlet(np.full(6, 0.4), n_topics), np.linspace(0.6, 1.5, n_topics)
    expected = [oracle.fold_in(words, phi, alpha) for words in documents]
    np.testing.assert_allclose(expected_counts(phi, alpha, tokens_of(documents), 2), expected, atol=0.01)


@given(st.lists(st.integers(0, 5), max_size=7))
def test_left_to_right_converges_to_the_enumerated_probability(words):
    estimate = evaluation.left_to_right(PHI, ALPHA, tokens_of([words]), 0, 1, n_particles=20_000).log_likelihoods[0]
    assert estimate == pytest.approx(np.log(oracle.document_probability(words, PHI, ALPHA)), abs=0.04)


def test_left_to_right_is_unbiased_with_few_particles():
    phi, words = np.eye(3)[:, [0, 1, 2, 0, 1, 2]] * 0.44 + 0.02, [0, 1, 1, 2, 0, 5, 2]
    scores = [evaluation.left_to_right(phi, ALPHA / 4, tokens_of([words]), seed, 1, 5)[0][0] for seed in range(4000)]
    assert np.exp(scores).mean() == pytest.approx(oracle.document_probability(words, phi, ALPHA / 4), rel=0.05)


def test_completion_of_two_words_is_the_enumerated_conditional():
    seen, scored = (half.words.tolist() for half in evaluation.split_halves(tokens_of([[1, 4]]), 0))
    exact = oracle.document_probability(seen + scored, PHI, ALPHA) / oracle.document_probability(seen, PHI, ALPHA)
    assert evaluation.complete_documents(PHI, ALPHA, tokens_of([[1, 4]]), 0, 1).perplexity == pytest.approx(1 / exact)


def test_completion_is_close_to_the_enumerated_conditional_of_each_scored_word():
    documents = tokens_of(np.random.default_rng(0).integers(0, 6, (30, 8)))
    seen, scored = (half.words.reshape(30, 4).tolist() for half in evaluation.split_halves(documents, 0))
    exact = [
        oracle.document_probability([*given, word], PHI, ALPHA) / oracle.document_probability(given, PHI, ALPHA)
        for given, words in zip(seen, scored, strict=True)
        for word in words
    ]
    perplexity = evaluation.complete_documents(PHI, ALPHA, documents, 0, 1).perplexity
    assert perplexity == pytest.approx(np.exp(-np.log(exact).mean()), rel=0.03)


def test_completion_does_not_see_the_word_that_it_scores():
    """If it did, the probabilities of all words in the scored place would add up to more than one."""
    (place,) = evaluation.split_halves(tokens_of([[0, 1, 2]]), 0)[1].words
    documents = [[word if at == place else at for at in range(3)] for word in range(6)]
    scores = evaluation.complete_documents(PHI, ALPHA, tokens_of(documents), 0, 1)
    assert np.exp(scores.log_likelihoods).sum() == pytest.approx(1)


@pytest.mark.parametrize("measure", ["npmi", "umass"])
def test_coherence_matches_plain_loops(measure):
    documents = np.random.default_rng(0).zipf(1.3, (150, 6)).clip(0, 20) - 1
    top = np.array([[0, 1, 2, 3], [19, 5, 12, 0], [7, 11, 8, 9]])
    expected = [oracle.coherence(words, documents.tolist(), measure) for words in top.tolist()]
    np.testing.assert_allclose(coherence(top, tokens_of(documents, 20), measure), expected)


def test_coherence_matches_gensim():
    """The figures are from gensim 4.4's CoherenceModel: u_mass, and c_npmi with a window longer than any text."""
    documents = tokens_of([[0, 1, 2], [0, 1], [2, 3, 3], [0, 4], [1, 2, 4, 5], [5], [0, 2]])
    top = np.array([[0, 1, 2], [5, 3, 2]])
    np.testing.assert_allclose(coherence(top, documents, "npmi"), [0.046502537, -0.221757365], rtol=1e-6)
    np.testing.assert_allclose(coherence(top, documents, "umass"), [-0.597253156, -9.023801776], rtol=1e-6)


def test_coherence_of_an_absent_word_is_finite():
    assert coherence(np.array([[0, 5]]), tokens_of([[0, 1], [1]])).tolist() == [-1]


def test_rankings_follow_their_formulas():
    lda = LDA(4, max_iter=50, random_state=0).fit(generated_counts(4, n_words=60, beta=0.6)[0])
    phi = lda.components_
    relevance = 0.3 * np.log(phi) + 0.7 * np.log(phi / (lda.topic_shares_ @ phi))
    exclusive = phi / phi.sum(axis=0)
    by_phi, by_exclusive = ((table[:, None, :] <= table[:, :, None]).mean(axis=2) for table in (phi, exclusive))
    for ranking, scores in ("relevance", relevance), ("frex", 1 / (0.3 / by_exclusive + 0.7 / by_phi)):
        assert np.array(lda.top_words(5, ranking, 0.3), int).tolist() == np.argsort(-scores)[:, :5].tolist()
    top = np.argsort(-phi)[:, :10]
    np.testing.assert_allclose(lda.exclusivity(), np.take_along_axis(exclusive, top, axis=1).mean(axis=1))


@pytest.mark.parametrize("seed", [0, 1])
def test_ten_generated_topics_are_recommended(seed):
    lda = LDA([4, 7, 10, 13, 20, 40], max_iter=300, random_state=seed).fit(generated_counts(10, seed=seed)[0])
    assert lda.n_components_ in (10, 13)
    assert lda.comparison_["k"].tolist() == [4, 7, 10, 13, 20, 40]
    assert len(lda.doc_topic_) == 600
    assert lda.recommendation_.startswith(f"{lda.n_components_} topics")


def test_the_recommendation_says_when_the_range_was_too_narrow():
    trials = [Trial(5, 900, 0.01, -7, 0.1, 0.5), Trial(9, 800, 0, -7, 0.1, 0.5)]
    assert "still falling" in recommend(trials).reason
    assert recommend([trials[0]._replace(error=0.2), trials[1]]).k == 5


def test_copies_are_held_out_together():
    held = selection.hold_out(unwrap(Corpus.from_counts(np.tile(generated_counts(3, 50)[0], (2, 1)))), seed=0)
    assert held[:50].tolist() == held[50:].tolist()
    assert held.sum() == 10
    with pytest.raises(InputError, match="10 different documents"):
        LDA([2, 3]).fit(np.ones((30, 4)))

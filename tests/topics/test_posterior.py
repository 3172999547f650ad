"""Intervals, chains, seeds and flags."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from latentia import LDA, Corpus, InputError
from latentia.topics.analysis import diagnostics
from latentia.topics.training.chains import overlaps
from tests.oracles import lda as oracle
from tests.samples import THEMES, generated_counts, theme_of, themed_table


def test_token_topics_are_the_enumerated_marginals():
    alpha = [0.3, 1.2]
    corpus = Corpus.from_tokens([["a", "b", "a"], ["b", "c"]])
    lda = LDA(2, doc_topic_prior=alpha, topic_word_prior=0.5, optimize_priors=False, random_state=0).fit(corpus)
    truth = sum(p * np.eye(2)[list(z)] for z, p in oracle.posterior([[0, 1, 0], [1, 2]], 3, alpha, 0.5).items())
    np.testing.assert_allclose(lda.token_topics(n_samples=2000).toarray(), truth, atol=0.03)
    np.testing.assert_array_equal(lda.token_topics(1).toarray(), lda.token_topics().toarray()[3:])
    assert lda.n_iter_ == 800


def test_with_one_topic_a_words_interval_is_the_exact_beta():
    table = LDA(1, topic_word_prior=0.5, optimize_priors=False, max_iter=9).fit([[30, 8, 2]]).word_table(level=0.9)
    exact = stats.beta([30.5, 8.5, 2.5], [11, 33, 39]).interval(0.9)
    np.testing.assert_allclose([table["low"], table["high"]], exact)


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    counts, theta, phi = generated_counts(4, alpha=0.5, n_documents=800)
    lda = LDA(4, random_state=0).fit(counts)
    match = (np.sqrt(lda.components_) @ np.sqrt(phi).T).argmax(axis=1)
    low, high = lda.doc_topic_interval(0.9)
    assert 0.86 < ((low <= theta[:, match]) & (theta[:, match] <= high)).mean() < 0.94
    words = lda.word_table(30, level=0.9)
    assert (
        0.8
        < words.assign(p=phi[match[words["topic"]], words["word"].astype(int)]).eval("low <= p <= high").mean()
        < 0.98
    )
    assert lda.topic_table().eval("share_low < share < share_high").all()


def test_real_topics_are_stable_and_topics_of_noise_are_not():
    counts = generated_counts(4)[0]
    real = LDA(4, n_chains=3, max_iter=200, random_state=0).fit(counts)
    noise = np.random.default_rng(0).poisson(0.05, (600, 400))
    assert real.stability_.min() > 0.95
    assert LDA(8, n_chains=2, max_iter=200, optimize_priors=False, random_state=0).fit(noise).stability_.max() < 0.45
    np.testing.assert_array_equal(real.assignments_, LDA(4, max_iter=200, random_state=0).fit(counts).assignments_)


def test_matching_is_one_to_one():
    phi = np.array([[0.9, 0.1, 0], [0.8, 0.2, 0]])
    np.testing.assert_allclose(overlaps(phi, np.array([[0, 0.2, 0.8], [0.9, 0.1, 0]])), [1, 0.2])


@pytest.mark.parametrize(
    ("slope", "points", "start"), [(0, 100, "Converged"), (0.003, 100, "Not yet"), (0, 5, "Too few")]
)
def test_the_verdict_on_a_trace(themed_model, slope, points, start):
    levels = -7 + slope * np.arange(points) + np.random.default_rng(0).normal(0, 0.002, points)
    trace = np.c_[10 * np.arange(points), levels * len(themed_model.assignments_)]
    verdict = diagnostics.convergence(dataclasses.replace(themed_model._model, trace=trace))
    assert verdict.text.startswith(start)
    assert verdict.converged == (start == "Converged")


@pytest.mark.parametrize("seed", range(3))
def test_seed_words_anchor_their_topics_and_name_them(themed_corpus, seed):
    seeds = {"Songs": ["Drum"], "Boats": ["deck", "storm"]}
    lda = LDA(3, seed_words=seeds, max_iter=100, random_state=seed).fit(themed_corpus)
    assert [theme_of(words) for words in lda.top_words()] == ["music", "sea", "farm"]
    assert lda.topic_names_ == {0: "Songs", 1: "Boats"}
    assert lda.topic_shares_.sum() == pytest.approx(1)


def test_unknown_seed_words(themed_corpus):
    with pytest.warns(UserWarning, match="'kraken'"):
        LDA(3, seed_words={2: ["ship", "kraken"]}, max_iter=1).fit(themed_corpus)
    with pytest.raises(InputError, match="Did you mean 'ship'"):
        LDA(3, seed_words=[["shipp"]]).fit(themed_corpus)


def test_filler_and_a_single_source_are_flagged():
    generator, filler = np.random.default_rng(0), [f"filler{number}" for number in range(30)]
    texts = [
        f"{text} {' '.join(generator.choice(filler, generator.integers(4, 24)))}" for text in themed_table(300)["text"]
    ]
    texts.append(" ".join(f"rare{number}" for number in generator.integers(0, 12, 600)))
    seeds = [*THEMES.values(), filler, ["rare0"]]
    lda = LDA(5, seed_words=seeds, max_iter=200, random_state=0).fit(Corpus.from_texts(texts, min_df=1))
    assert lda.topic_table()["flag"].tolist() == ["", "", "", "filler", "single source"]

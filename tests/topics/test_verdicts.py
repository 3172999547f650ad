"""Verdicts on corpora whose truth is known, some with nothing to find."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, load
from latentia.text.corpus import unwrap
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.noise import beats_noise
from latentia.topics.analysis.stability import NOISE, judge_stability
from latentia.topics.model import OtherChain, Trial
from latentia.topics.training import selection
from tests.samples import generated_counts


def noise_counts(seed, n_documents=200, n_words=60, length=12):
    generator, weights = np.random.default_rng(seed), 1 / np.arange(1, n_words + 1)
    return generator.multinomial(generator.poisson(length, n_documents), weights / weights.sum())


def test_noise_is_seldom_taken_for_topics_and_weak_topics_are_found():
    assert sum(beats_noise(unwrap(Corpus.from_counts(noise_counts(seed)))) for seed in range(200)) <= 6
    weak = (generated_counts(3, 200, 60, length=12, alpha=0.5, beta=0.5, seed=seed)[0] for seed in range(10))
    assert all(beats_noise(unwrap(Corpus.from_counts(counts))) for counts in weak)


@pytest.mark.parametrize("counts", [np.eye(5), np.full((5, 1), 3), np.ones((1, 6))])
def test_a_corpus_too_small_to_show_topics(counts):
    assert not beats_noise(unwrap(Corpus.from_counts(counts)))


def test_noise_has_no_stable_topic_and_no_recommended_size(latentia):
    texts = [" ".join(f"word{word}" for word in np.repeat(np.arange(60), row)) for row in noise_counts(0)]
    pd.DataFrame({"text": texts}).to_csv("noise.csv", index=False)
    found = latentia("topics", "fit", "noise.csv", "-k", "2,4", "--chains", 2, "-o", "out", "--json").json
    assert (found["n_stable"], found["has_topics"], found["k"]) == (0, False, 2)
    assert found["reason"].startswith("No number is recommended")
    load("out/model.latentia").report("page.html")
    assert "There seem to be no topics" in latentia("topics", "fit", "noise.csv", "-k", 2, "--iterations", 20).out


def test_the_verdict_on_noise_is_kept_without_the_chain(tmp_path):
    LDA(2, n_chains=2, max_iter=100, random_state=0).fit(noise_counts(0)).save(tmp_path / "model")
    (tmp_path / "model.chain").unlink()
    assert (load(tmp_path / "model").has_topics_, load(tmp_path / "model").n_stable_) == (False, 0)


def test_real_topics_stay_stable(themed_corpus):
    lda = LDA(3, n_chains=2, max_iter=100, random_state=0).fit(themed_corpus)
    assert (lda.has_topics_, lda.n_stable_) == (True, 3)


def test_a_topic_that_only_resembles_the_corpus_is_not_stable():
    model = LDA(2, max_iter=100, optimize_priors=False, topic_word_prior=5, random_state=0).fit(noise_counts(1))._fitted
    matched = dataclasses.replace(model, other_chains=(OtherChain(np.array([0.72, 0.72]), model.trace),))
    assert judge_stability(matched, has_topics=True).verdicts == [NOISE, NOISE]


def test_no_size_is_recommended_that_predicts_worse_than_word_frequencies():
    trials = [Trial(5, 900, 0.01, -7, 0.1, 0.5, gain=-0.2), Trial(9, 800, 0, -7, 0.1, 0.5, gain=-0.1)]
    assert not recommend(trials, True).supported
    assert recommend([trials[0], trials[1]._replace(gain=0.1)], True).supported


def test_hopeless_sizes_are_dropped_and_the_others_end_as_unbroken_fits(tmp_path):
    corpus = Corpus.from_counts(generated_counts(6, 150, 100, length=30)[0])
    lda = LDA([2, 6], random_state=0).fit(corpus)
    assert lda.comparison_["dropped"].tolist() == [True, False]
    assert lda.comparison_["gain"].min() > 0
    held = selection.hold_out(unwrap(corpus), 0)
    unbroken = LDA(6, random_state=0).fit(corpus[np.flatnonzero(~held)])
    assert unbroken.perplexity(corpus[np.flatnonzero(held)]) == lda.comparison_["perplexity"][1]
    lda.save(tmp_path / "model")
    pd.testing.assert_frame_equal(load(tmp_path / "model").comparison_, lda.comparison_)
    lda.report(tmp_path / "page.html")
    assert "dropped early" in (tmp_path / "page.html").read_text()
    assert not LDA([2, 6], max_iter=60, random_state=0).fit(corpus).comparison_["dropped"].any()


def test_the_largest_theme_of_short_texts_is_not_filler():
    generator = np.random.default_rng(0)
    themes = generator.choice(6, 1200, p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    texts = [[f"t{theme}w{word}" for word in generator.integers(0, 60 if theme == 0 else 10, 4)] for theme in themes]
    seeds = [[f"t{theme}w*"] for theme in range(6)]
    table = LDA(6, seed_words=seeds, max_iter=100, random_state=0).fit(texts).topic_table()
    assert table["share"][0] > 0.4
    assert table["npmi"][0] < table["npmi"].median() / 2
    assert not table["flag"].any()


def test_the_filler_of_political_blogs_is_flagged(data):
    table = LDA(20, max_iter=120, random_state=1).fit(Corpus.read(data / "poliblog.jsonl.gz")).topic_table()
    flagged = [set(words.split()) for words in table["words"][table["flag"] == "filler"]]
    assert any({"think", "like"} <= words for words in flagged)
    assert len(flagged) <= 3

import contextlib
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from latentia import LDA, Corpus, InputError
from tests.samples import THEMES, generated_counts, theme_of, themed_table


@pytest.mark.filterwarnings("ignore:Fractional counts")
@parametrize_with_checks([LDA(3, max_iter=60)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_themes_are_found(themed_model, themed_corpus):
    themes = [theme_of(words) for words in themed_model.top_words(10)]
    assert [themes[topic] for topic in themed_model.doc_topic_.argmax(axis=1)] == themed_corpus.metadata[
        "theme"
    ].tolist()
    np.testing.assert_allclose(themed_model.components_.sum(axis=1), 1)
    np.testing.assert_allclose(themed_model.doc_topic_.sum(axis=1), 1)
    assert all(
        word in THEMES[themes[z]] for word, z in zip(themed_corpus.tokens(0), themed_model.assignments_, strict=False)
    )


def test_a_pipeline_after_count_vectorizer():
    pipeline = make_pipeline(CountVectorizer(stop_words="english"), LDA(3, max_iter=100, random_state=0))
    assert pipeline.fit_transform(themed_table()["text"]).shape == (90, 3)
    words = pipeline[1].top_words(5, vocabulary=pipeline[0].get_feature_names_out())
    assert set(map(theme_of, words)) == set(THEMES)


def test_a_search_over_a_corpus_prefers_enough_topics(themed_corpus):
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(LDA(max_iter=60, random_state=0), {"n_components": [1, 3]}, cv=folds, error_score="raise")
    assert search.fit(themed_corpus).best_params_ == {"n_components": 3}


def test_every_form_of_new_documents_gives_the_same_shares(themed_model):
    texts = ["The Ship, a kraken and the piano's melody", "", "wheat"]
    counts = pd.DataFrame(
        [[1, 1, 1, 0, 1], [0] * 5, [0, 0, 0, 1, 0]], columns=["piano", "ship", "melody", "wheat", "kraken"]
    )
    expected = themed_model.transform(texts)
    forms = [
        pd.Series([texts[0], None, texts[2]]),
        iter(texts),
        pd.DataFrame({"n": [1, 2, 3], "text": texts}),
        Corpus.from_texts(texts, min_df=2),
        [["ship", "piano", "melody"], [], ["wheat"]],
        counts,
        scipy.sparse.coo_matrix(counts.reindex(columns=themed_model.vocabulary_, fill_value=0)),
    ]
    for form in forms:
        np.testing.assert_array_equal(themed_model.transform(form), expected)
    np.testing.assert_allclose(expected[1], themed_model.doc_topic_prior_ / themed_model.doc_topic_prior_.sum())


def test_a_documents_result_does_not_depend_on_its_batch():
    counts = generated_counts(5, n_documents=3000)[0]
    lda = LDA(20, max_iter=30, random_state=0).fit(counts)
    together = lda.transform(counts)
    np.testing.assert_array_equal(lda.set_params(n_jobs=1).transform(counts[::-7]), together[::-7])
    np.testing.assert_array_equal(lda.transform(counts[5:6]), together[5:6])
    assert lda.score(counts[:2]) == pytest.approx(lda.score(counts[:1]) + lda.score(counts[1:2]), rel=1e-12)


def test_passages_are_pooled_per_document():
    texts = themed_table(30, length=40)["text"]
    corpus = Corpus.from_texts([*texts, f"{texts[0]} {texts[1]} {texts[2]} {texts[5]}"], chunk=20)
    lda = LDA(3, max_iter=200, random_state=0).fit(corpus)
    for shares in lda.doc_topic_, lda.transform(corpus):
        assert len(shares) == 31
        np.testing.assert_allclose(np.sort(shares[-1]), [0, 0.25, 0.75], atol=0.02)


def test_fractional_counts_are_rounded_with_a_warning():
    with pytest.warns(UserWarning, match="rounded"):
        assert len(LDA(2, max_iter=1).fit([[1.4, 2.6], [0.2, 1]]).assignments_) == 5


@pytest.mark.parametrize(
    "settings",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"n_components": []},
        {"n_components": 10**6},
        {"doc_topic_prior": 0},
        {"doc_topic_prior": [1, 2]},
        {"topic_word_prior": float("nan")},
        {"topic_word_prior": "auto"},
        {"max_iter": 0},
        {"n_blocks": 0},
        {"n_chains": 0},
        {"n_jobs": 0},
        {"random_state": -1},
        {"seed_words": ["a"]},
    ],
    ids=str,
)
def test_bad_settings(settings):
    with pytest.raises(InputError):
        LDA(**settings).fit(np.ones((3, 3)))


@pytest.mark.parametrize("X", [np.zeros((3, 3)), [[1, -1]], [[np.nan, 1]], ["the", ""], "a.csv", [], [[1e18]]], ids=str)
def test_bad_documents(X):
    with pytest.raises(InputError):
        LDA(2).fit(X)


@pytest.mark.parametrize("prior", [1e-9, 1e9])
@pytest.mark.parametrize("n_topics", [1, 170])
def test_extreme_priors_give_numbers(themed_corpus, prior, n_topics):
    lda = LDA(n_topics, doc_topic_prior=prior, topic_word_prior=prior, max_iter=20, random_state=0).fit(themed_corpus)
    results = (
        lda.transform(themed_corpus),
        lda.doc_topic_interval(),
        lda.score(themed_corpus[:3]),
        lda.word_table()["low"],
    )
    assert all(np.isfinite(result).all() for result in results)


@pytest.mark.parametrize(("stage", "done", "sweeps"), [("Finding", 10, 0), ("Sampling", 0, 0), ("Sampling", 60, 60)])
def test_ctrl_c_leaves_a_model_that_resumes_exactly(themed_corpus, monkeypatch, stage, done, sweeps):
    def press(progress):
        if progress.label.startswith(stage) and progress.done == done:
            signal.raise_signal(signal.SIGINT)

    whole, lda = (LDA(3, max_iter=300, n_blocks=4, random_state=0) for _ in range(2))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LDA, "_progress", lambda _: contextlib.nullcontext(press))
        lda.fit(themed_corpus)
    assert lda.n_iter_ == sweeps
    np.testing.assert_array_equal(lda.resume(300 - sweeps).trace_, whole.fit(themed_corpus).trace_)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_pickling(themed_model):
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(themed_model)).transform(["ship"]), themed_model.transform(["ship"])
    )


def test_the_arrays_for_pyldavis(themed_model):
    arrays = themed_model.to_pyldavis()
    assert arrays["topic_term_dists"].shape == (3, len(arrays["vocab"]))
    assert arrays["doc_topic_dists"].shape == (len(arrays["doc_lengths"]), 3)
    assert arrays["term_frequency"].sum() == arrays["doc_lengths"].sum() == 90 * 30


def test_five_topics_are_bbcs_sections(data):
    corpus = Corpus.read(data / "bbc.jsonl.gz", chunk=100)
    top = LDA(5, random_state=0).fit(corpus).doc_topic_.argmax(axis=1)
    assert normalized_mutual_info_score(corpus.metadata["label"], top) >= 0.8

"""Topics that are guided by ready sentence vectors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from latentia import LDA, Corpus, InputError, load
from latentia.topics import estimator
from latentia.topics.storage import save_checkpoint
from tests.samples import assert_same_fit, theme_of, themed_table

N_TOPICS = 4


def short_texts(n_documents=600, seed=0):
    """Return a table of three-word texts, and vectors. Each says something about a text's topic, and neither all."""
    generator = np.random.default_rng(seed)
    treated = np.arange(n_documents) % 2
    truth = np.where(generator.random(n_documents) < 0.4 * treated, 0, generator.integers(N_TOPICS, size=n_documents))
    sources = np.where(
        generator.random((n_documents, 3)) < 0.6, truth[:, None], generator.integers(N_TOPICS, size=(n_documents, 3))
    )
    texts = [" ".join(f"word{'abcd'[topic]}{generator.choice(list('klmno'))}" for topic in row) for row in sources]
    vectors = 2 * np.eye(12)[truth] + generator.normal(5, 1, (n_documents, 12))
    return pd.DataFrame({"text": texts, "treated": treated, "truth": truth}), vectors


TABLE, VECTORS = short_texts()


def model(sizes=N_TOPICS, **settings):
    return LDA(sizes, **{"max_iter": 60, "random_state": 0} | settings)


def agreement(shares, truth=TABLE["truth"]):
    return normalized_mutual_info_score(truth, shares.argmax(axis=1))


@pytest.fixture(scope="module")
def lda():
    return model().fit(TABLE, embeddings=VECTORS)


def test_words_and_vectors_together_beat_either_alone(lda):
    clusters = KMeans(N_TOPICS, n_init=5, random_state=0).fit_predict(VECTORS)
    alone = normalized_mutual_info_score(TABLE["truth"], clusters), agreement(model().fit(TABLE).doc_topic_)
    assert agreement(lda.doc_topic_) > max(alone) + 0.05
    low, high = lda.doc_topic_interval()
    assert (low <= lda.doc_topic_).all() and (lda.doc_topic_ <= high).all()
    np.testing.assert_allclose(lda.doc_topic_.sum(axis=1), 1)


def test_new_documents_gain_from_their_vectors_in_any_batch(lda, tmp_path):
    lda.save(tmp_path / "model")
    (tmp_path / "model.chain").unlink()
    table, vectors = short_texts(seed=1)
    shares = load(tmp_path / "model").transform(table, embeddings=vectors)
    np.testing.assert_array_equal(lda.transform(table[7:8], embeddings=vectors[7:8]), shares[7:8])
    by_words = lda.transform(table, embeddings=np.zeros_like(vectors))
    assert agreement(shares, table["truth"]) > agreement(by_words, table["truth"]) + 0.05
    with pytest.raises(InputError, match=r"new documents need theirs.*made as those of the fit"):
        lda.transform(table)
    np.testing.assert_array_equal(
        model().fit_transform(TABLE, embeddings=VECTORS), lda.transform(TABLE, embeddings=VECTORS)
    )


@pytest.mark.parametrize("covariates", [None, "treated"])
def test_threads_checkpoints_and_files_change_nothing(tmp_path, monkeypatch, covariates):
    kept = []

    def keep(model, path):
        kept.append(tmp_path / str(len(kept)))
        save_checkpoint(model, kept[-1])

    monkeypatch.setattr(estimator, "save_checkpoint", keep)
    settings = {"n_blocks": 4, "covariates": covariates}
    whole = model(n_jobs=1, **settings).fit(TABLE, embeddings=VECTORS)
    np.save(tmp_path / "vectors.npy", VECTORS)
    other = model(n_jobs=2, **settings)
    assert_same_fit(
        other.fit(TABLE, embeddings=tmp_path / "vectors.npy", checkpoint="unused", checkpoint_every=0), whole
    )
    resumed = load(kept[0]).resume()
    assert_same_fit(resumed, whole)
    np.testing.assert_array_equal(*(own.transform(TABLE, embeddings=VECTORS) for own in (resumed, whole)))
    whole.save(tmp_path / "model")
    assert_same_fit(load(tmp_path / "model").resume(20), whole.resume(20))


def test_sizes_are_compared_and_chains_matched():
    study = model([2, N_TOPICS], n_chains=2).fit(TABLE, embeddings=VECTORS)
    assert len(study.comparison_) == 2
    assert study.stability_.shape == (study.n_components_,)


def test_seeded_topics_keep_their_numbers_and_passages_their_documents_vector():
    table = themed_table()
    vectors = pd.get_dummies(table["theme"])
    lda = model(3, seed_words={0: ["violin"], 2: ["barn"]}).fit(Corpus.from_frame(table, chunk=10), embeddings=vectors)
    themes = np.array(list(map(theme_of, lda.top_words())))
    assert themes.tolist() == ["music", "sea", "farm"]
    assert themes[lda.doc_topic_.argmax(axis=1)].tolist() == table["theme"].tolist()


@pytest.mark.parametrize("n_topics", [1, 7, 140])
def test_few_documents_some_without_words_or_a_vector(n_topics):
    vectors = [[1e200, 0], [0, 1e-200], [0, 1], [0, 0], [1, 0]]
    lda = model(n_topics, max_iter=10).fit([[3, 0], [0, 2], [1, 2], [2, 0], [0, 0]], embeddings=vectors)
    np.testing.assert_allclose(lda.doc_topic_.sum(axis=1), 1)
    assert lda.doc_topic_[4].argmax() == lda.doc_topic_[0].argmax()


def test_rows_in_another_order_are_pointed_out(recwarn):
    model(max_iter=1).fit(TABLE, embeddings=VECTORS)
    assert not recwarn
    with pytest.warns(UserWarning, match="in the documents' order"):
        model(max_iter=1).fit(TABLE, embeddings=np.random.default_rng(0).permutation(VECTORS))


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (VECTORS[1:], "599 rows for 600 documents"),
        (VECTORS[:, 0], "a table of numbers"),
        ([["a", "b"]] * 600, "a table of numbers"),
        (np.where(np.arange(600)[:, None] == 3, np.nan, VECTORS), "Row 3 of `embeddings` has a gap"),
        (np.ones((600, 5)), "can guide nothing"),
        (np.zeros((600, 5)), "can guide nothing"),
        ("absent.npy", "absent.npy: cannot be read"),
    ],
)
def test_bad_vectors_are_refused(vectors, message):
    with pytest.raises(InputError, match=message):
        model().fit(TABLE, embeddings=vectors)


def test_new_vectors_must_be_of_the_models_kind(lda, themed_model):
    with pytest.raises(InputError, match="5 dimensions, and the model's have 12"):
        lda.transform(TABLE, embeddings=VECTORS[:, :5])
    with pytest.raises(InputError, match="numbers the rows"):
        model().fit(TABLE, embeddings=pd.DataFrame(VECTORS).reset_index())
    with pytest.raises(InputError, match="cannot be made here"):
        lda.transform(TABLE, embeddings=True)
    with pytest.raises(InputError, match="fitted without sentence vectors"):
        themed_model.transform(TABLE, embeddings=VECTORS)

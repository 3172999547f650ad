"""A prior that is regressed on covariates: its draws, its files, and new documents."""

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.topics import estimator
from latentia.topics.sampler.coefficients import CoefficientSampler, draw_tables, prior_precision
from latentia.topics.sampler.document_priors import DocumentPrior, Features, PriorTable
from latentia.topics.sampler.layout import Part
from latentia.topics.storage import save_checkpoint
from tests.oracles.regression import coefficient_posterior
from tests.samples import assert_same_fit, theme_of, themed_table


@pytest.fixture(scope="module")
def corpus():
    return Corpus.from_frame(themed_table(), chunk=10)


@pytest.fixture(scope="module")
def lda(corpus):
    return LDA(3, covariates=["theme"], max_iter=100, random_state=0).fit(corpus)


def test_coefficients_are_drawn_from_their_posterior():
    counts = np.array([[5, 0], [3, 1], [6, 2], [0, 4], [2, 2], [1, 7]])
    features = Features(np.array([[1.0, -1], [1, 1]]), np.repeat([0, 1], 3))
    lengths, padded = counts.sum(axis=1), np.pad(counts, [(0, 0), (0, 14)]).astype(np.int32)
    table = PriorTable(padded, Part.whole(np.zeros(lengths.sum()), np.cumsum([0, *lengths]), 1), 20, 1)
    sampler, prior = CoefficientSampler(features, lengths, True, 1), DocumentPrior(None, features, np.zeros((2, 2)))
    draws = []
    for key in np.random.default_rng(0).integers(2**63, size=3000).astype(np.uint64):
        table.set_prior(prior)
        draws.append(sampler.draw(prior, lambda key: [draw_tables(table, key)], key))
        prior = prior._replace(coefficients=draws[-1])
    rows = features.rows[features.of_passage]
    mean, deviation = coefficient_posterior(counts, rows, prior_precision(features), [np.log(0.1), 0])
    np.testing.assert_allclose(np.mean(draws, axis=0), mean, atol=0.25)
    np.testing.assert_allclose(np.std(draws, axis=0), deviation, rtol=0.15)


def test_threads_checkpoints_and_files_change_nothing(corpus, tmp_path, monkeypatch):
    kept = []

    def keep(model, path):
        kept.append(tmp_path / str(len(kept)))
        save_checkpoint(model, kept[-1])

    monkeypatch.setattr(estimator, "save_checkpoint", keep)
    settings = {"covariates": "theme,smooth(year)", "max_iter": 70, "n_blocks": 4, "random_state": 0}
    whole = LDA(3, n_jobs=1, **settings).fit(corpus)
    assert_same_fit(LDA(3, n_jobs=2, **settings).fit(corpus, checkpoint="unused", checkpoint_every=0), whole)
    for path in kept[0], kept[-10]:
        assert_same_fit(load(path).resume(), whole)
    whole.save(tmp_path / "model")
    assert_same_fit(load(tmp_path / "model").resume(30), whole.resume(30))


def test_a_new_documents_prior_follows_its_covariates(lda, tmp_path):
    lda.save(tmp_path / "model")
    (tmp_path / "model.chain").unlink()
    themes = [theme_of(words) for words in lda.top_words()]
    new = pd.DataFrame({"text": ["nothing that is known"] * 4, "theme": [*themes, "space"]})
    with pytest.warns(UserWarning, match="space.*the average"):
        shares = load(tmp_path / "model").transform(new)
    assert (shares.diagonal() > 0.9).all()
    with pytest.warns(UserWarning, match="lack the model's covariates 'theme'"):
        np.testing.assert_array_equal(lda.transform(["nothing that is known"]), shares[3:])


@pytest.mark.parametrize(
    ("covariates", "message"),
    [("yaer", "Did you mean 'year'"), ("same", "is the same in all"), ("year,age", "'age' follows from 'year'")],
)
def test_covariates_that_can_explain_nothing_are_refused(covariates, message):
    table = themed_table().assign(same="a", age=lambda table: 2000 - table["year"])
    with pytest.raises(InputError, match=message):
        LDA(3, covariates=covariates).fit(table)


def test_covariates_need_columns():
    with pytest.raises(InputError, match="these documents have none"):
        LDA(2, covariates="year").fit(themed_table()["text"])

"""Wording by group, topics that occur together, the tree of topics, and merging."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.special import gammaln

from latentia import LDA, Corpus, InputError, load
from latentia.topics.merging import new_numbers
from tests.samples import generated_counts, themed_table, worded_corpus


def fit_worded(**options):
    return LDA(3, max_iter=60, random_state=0).fit(worded_corpus(**options))


def test_planted_wording_is_found_in_its_topic_and_group():
    lda = fit_worded(favour=4)
    found = lda.wording("side").query("favoured")
    topic = int(lda.components_[:, lda.vocabulary_.index("t0w5")].argmax())
    clearest = found.loc[found["z"].idxmax()]
    assert (clearest["topic"], clearest["group"], clearest["word"]) == (topic, "left", "t0w5")
    assert set(found["topic"]) == {topic}
    assert clearest["share"] > 2 * clearest["share_in_others"]


def test_writing_more_about_a_topic_is_not_a_difference_in_wording():
    assert sum(fit_worded(seed=seed).wording("side")["favoured"].any() for seed in range(12)) <= 1


def test_writers_habits_are_not_taken_for_their_groups():
    lda = fit_worded(habits=2.0, n_documents=600)
    assert lda.wording("side")["favoured"].any()
    assert not lda.wording("side", unit="writer")["favoured"].any()


def test_the_wording_of_an_era_is_not_taken_for_its_groups():
    generator = np.random.default_rng(0)
    years = np.repeat([1900, 2000], 200)
    side = np.where(generator.random(400) < np.where(years == 1900, 0.8, 0.2), "left", "right")
    texts = [[*generator.choice(["tax", "debt", "bank"], 8), f"word{year}"] for year in years]
    lda = LDA(1, max_iter=1).fit(Corpus.from_tokens(texts, metadata={"year": years, "side": side}))
    assert set(lda.wording("side").query("favoured")["word"]) >= {"word1900", "word2000"}
    assert not lda.wording("side", time="year")["favoured"].any()


def test_wording_on_the_command_line(latentia):
    corpus = worded_corpus(favour=4, n_writers=4)
    corpus.metadata.assign(text=[" ".join(corpus.tokens(row)) for row in range(len(corpus))]).to_csv(
        "a.csv", index=False
    )
    fit = "topics", "fit", "a.csv", "-k", 3, "--iterations", 60
    assert "'left' favours t0w5" in latentia(*fit, "--covariates", "side", "-o", "out").out
    assert "t0w5" in set(pd.read_csv("out/wording.csv").query("favoured")["word"])
    assert 'id="wording"' in Path("out/report.html").read_text()
    assert "Wording by 'side': there are too few" in latentia(*fit, "--by", "side", "--unit", "writer").out


def test_topics_that_share_documents_occur_together():
    generator = np.random.default_rng(0)
    mixes = np.array([[2, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 2]])[generator.integers(0, 3, 300)] + 0.02
    phi = np.kron(np.eye(4), np.full(10, 0.1))
    counts = [generator.multinomial(40, generator.dirichlet(mix) @ phi) for mix in mixes]
    seeds = [[str(10 * topic + word) for word in range(10)] for topic in range(4)]
    corpus = Corpus.from_counts(counts, vocabulary=list(map(str, range(40))), metadata={"all": ["one"] * 300})
    lda = LDA(4, seed_words=seeds, max_iter=60, random_state=0).fit(corpus)
    table = lda.cooccurrence()
    assert table.query("together")[["topic", "other"]].to_numpy().tolist() == [[0, 1]]
    expected = np.corrcoef(lda.doc_topic_.T)[table["topic"], table["other"]]
    np.testing.assert_allclose(table["correlation"], expected, atol=1e-4)
    assert not lda.cooccurrence(unit="all")["together"].any()


def test_unrelated_topics_do_not_occur_together():
    fits = (
        LDA(8, max_iter=80, random_state=0).fit(generated_counts(8, 200, 200, 20, seed=seed)[0]) for seed in range(6)
    )
    assert not any(lda.cooccurrence()["together"].any() for lda in fits)


@pytest.fixture(scope="module")
def nine():
    return LDA(9, n_chains=2, max_iter=60, random_state=0).fit(generated_counts(9, 120, 80, 30, beta=0.3)[0])


def test_the_tree_is_average_linkage(nine):
    roots = np.sqrt(nine.components_)
    branches = [[topic] for topic in range(9)]
    joins = linkage(squareform(1 - roots @ roots.T, checks=False), "average")
    for first, second in joins[:, :2].astype(int):
        branches.append(sorted(branches[first] + branches[second]))
    tree = nine.topic_tree()
    assert tree["topics"].tolist() == ["+".join(map(str, branch)) for branch in branches[9:]]
    np.testing.assert_allclose(tree["likeness"], 1 - joins[:, 2])


def log_dirichlet_multinomial(counts, prior):
    prior = np.broadcast_to(prior, counts.shape)
    whole = gammaln(prior.sum(axis=1)) - gammaln((counts + prior).sum(axis=1))
    return whole.sum() + (gammaln(counts + prior) - gammaln(prior)).sum()


def test_a_merge_adds_counts(nine):
    merged, into = nine.merge_topics([[3, 7], [0, 1]]), np.array([0, 0, 1, 2, 3, 4, 5, 2, 6])
    adding = np.eye(7)[into]
    assert (nine.n_components_, merged.n_components_) == (9, 7)
    np.testing.assert_array_equal(merged.assignments_, into[nine.assignments_])
    np.testing.assert_allclose(merged.doc_topic_, nine.doc_topic_ @ adding)
    np.testing.assert_allclose(merged.topic_shares_, nine.topic_shares_ @ adding)
    beta, corpus = nine.topic_word_prior_, nine._fitted.corpus
    counts = nine.components_ * (nine.topic_shares_ * corpus.lengths.sum() + 80 * beta)[:, None] - beta
    expected = adding.T @ counts + beta
    np.testing.assert_allclose(merged.components_, expected / expected.sum(axis=1, keepdims=True))
    by_word, by_document = np.zeros((7, 80)), np.zeros((120, 7))
    np.add.at(by_word, (merged.assignments_, corpus.tokens.words), 1)
    np.add.at(by_document, (np.repeat(np.arange(120), corpus.lengths), merged.assignments_), 1)
    joint = log_dirichlet_multinomial(by_word, beta) + log_dirichlet_multinomial(by_document, merged.doc_topic_prior_)
    assert merged.log_likelihood_ == pytest.approx(joint)
    low, high = merged.doc_topic_interval()
    np.testing.assert_allclose(low[:, 1], nine.doc_topic_interval()[0][:, 2])
    assert (high[:, 0] > merged.doc_topic_[:, 0]).all()


def test_a_merged_model_is_saved_applied_and_resumed(nine, tmp_path):
    merged = nine.merge_topics("3+7").merge_topics([0, 3])
    merged.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert again._fitted.merged_from[0] == (0, 3, 7)
    np.testing.assert_array_equal(again.components_, merged.components_)
    assert again.transform(np.ones((1, 80))).shape == (1, 7)
    assert again.resume(20).doc_topic_.shape == (120, 7)


def test_seeds_names_and_covariates_survive_a_merge(tmp_path):
    seeds = {"One": ["t0w0"], "Two": ["t1w0"], "Three": ["t2w0"]}
    lda = LDA(3, seed_words=seeds, covariates=["side"], max_iter=100, random_state=0).fit(worded_corpus())
    lda.merge_topics([0, 1]).save(tmp_path / "model")
    merged = load(tmp_path / "model")
    assert merged.topic_names_ == {0: "One + Two", 1: "Three"}
    assert merged.seed_words == {0: ["t0w0", "t1w0"], 1: ["t2w0"]}
    parts = lda.effects().sort_values("topic")["estimate"].to_numpy()
    np.testing.assert_allclose(
        merged.effects().sort_values("topic")["estimate"], [parts[:2].sum(), parts[2]], atol=0.04
    )


def test_a_merged_model_is_still_guided_by_vectors(tmp_path):
    table = themed_table()
    vectors = pd.get_dummies(table["theme"]).to_numpy() + np.random.default_rng(0).normal(0, 0.1, (90, 3))
    lda = LDA(3, max_iter=60, random_state=0).fit(table["text"], embeddings=vectors)
    lda.merge_topics([0, 2]).save(tmp_path / "model")
    merged, adding = load(tmp_path / "model"), np.eye(2)[[0, 1, 0]]
    np.testing.assert_allclose(merged.doc_topic_, lda.doc_topic_ @ adding, atol=1e-6)
    wordless = ["unheard"] * 3
    expected = lda.transform(wordless, embeddings=vectors[:3]) @ adding
    np.testing.assert_allclose(merged.transform(wordless, embeddings=vectors[:3]), expected, atol=1e-6)


def test_sets_that_share_a_topic_become_one():
    assert new_numbers(["4+2", "0 + 4"], 6).tolist() == [0, 1, 0, 2, 0, 3]


@pytest.mark.parametrize("merges", ["3", "3,7", "3+3", "3+9", "a+b", "", [], [3], [3, 1.5], [[-1, 2]], 3, [None]])
def test_a_bad_merge_is_refused(merges):
    with pytest.raises(InputError, match="merge"):
        new_numbers(merges, 9)


def test_merging_on_the_command_line(latentia):
    themed_table().to_csv("a.csv", index=False)
    before = latentia("topics", "fit", "a.csv", "-k", 4, "--iterations", 60, "-o", "out", "--json").json["topics"]
    assert "--merge " in Path("out/report.html").read_text()
    refused = latentia("topics", "report", "out", "--merge", "0+2", "-o", "out")
    assert (refused.status, load("out").n_components_) == (2, 4)
    after = latentia("topics", "report", "out", "--merge", "0+2", "--names", "3=Last", "-o", "less", "--json").json
    assert after["merged_from"] == [[0, 2], [1], [3]]
    assert after["topics"][0]["share"] == pytest.approx(before[0]["share"] + before[2]["share"])
    assert load("less").topic_names_ == {2: "Last"}
    assert "0+2 were merged" in Path("less/report.html").read_text()
    assert (
        latentia("topics", "report", "less", "--merge", "0+1+2", "-o", "less", "--overwrite", "--json").json["k"] == 1
    )

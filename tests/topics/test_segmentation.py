import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.topics.segments import joined, mean_pk
from latentia import LDA, Corpus, InputError
from latentia.text.sentences import sentence_starts
from latentia.topics.analysis import segmentation
from tests.oracles.sequences import cuttings
from tests.samples import theme_of, themed_table

PARTS = [text + " " for text in themed_table(length=60, seed=1)["text"].iloc[[1, 3, 89]]]
TEXT = "".join(PARTS)


@given(st.lists(st.lists(st.integers(0, 5), max_size=12), min_size=1, max_size=6), st.integers(0, 99))
def test_the_cutting_is_the_best_of_all(sentences, seed):
    generator = np.random.default_rng(seed)
    measures, weights, price = generator.dirichlet(np.ones(6), 3).T, generator.dirichlet(np.ones(3)), seed % 3 / 2
    words, offsets = np.fromiter(itertools.chain(*sentences), int), np.cumsum([0, *map(len, sentences)])
    scores = cuttings(sentences, segmentation._CONCENTRATION * measures, weights, price)
    found = segmentation.cut_by_cohesion(words, offsets, measures, weights, price)
    assert scores[tuple(found)] == pytest.approx(max(scores.values()), abs=1e-8)


@pytest.mark.parametrize("method", ["cohesion", "hmm"])
def test_passages_tile_the_text_and_follow_the_themes(themed_model, method):
    passages = themed_model.segment(TEXT, method=method)
    assert passages["text"].tolist() == PARTS == [TEXT[row.start : row.end] for row in passages.itertuples()]
    assert [theme_of(label.split(", ")) for label in passages["label"]] == ["sea", "farm", "music"]
    assert len(themed_model.segment(TEXT, method=method, penalty=100)) == 1


def test_reading_a_few_sentences_at_a_time_changes_nothing(themed_model, monkeypatch):
    monkeypatch.setattr(segmentation, "_SENTENCES_AT_ONCE", 4)
    assert themed_model.segment(TEXT)["text"].tolist() == PARTS


def test_no_passage_outgrows_the_limit():
    n_sentences = segmentation._LONGEST + 100
    words, offsets = np.zeros(n_sentences, np.int64), np.arange(n_sentences + 1)
    cuts = segmentation.cut_by_cohesion(words, offsets, np.full((1, 2), 0.5), np.full(2, 0.5), 9.0)
    assert np.diff([*cuts, n_sentences]).max() == segmentation._LONGEST


def test_empty_documents_keep_their_row(themed_model):
    passages = themed_model.segment(["", None, "Of the. And a.", PARTS[0], "🙂 Ünïcode " + TEXT])
    assert passages["document"].tolist() == [0, 1, 2, 3, 4, 4, 4]
    assert passages["top_topic"].isna().tolist() == [True] * 3 + [False] * 4
    assert passages["text"].tolist()[-2:] == PARTS[1:]


@pytest.mark.parametrize(("text", "message"), [([["ship"]], "running text"), ("Zzz qqq.", "none of these words")])
def test_what_cannot_be_cut(themed_model, text, message):
    with pytest.raises(InputError, match=message):
        themed_model.segment(text)


def test_where_sentences_end():
    parts = ["Mr. J. Smith paid 3.5 dollars. ", '"Why?" ', "A title\n\n", "終わり。", "Done"]
    assert sentence_starts("".join(parts)).tolist() == np.cumsum([0, *map(len, parts[:-1])]).tolist()


def test_the_command(latentia, themed_model):
    themed_model.save("out/model.latentia")
    Path("out/report.html").write_text("the model's own")
    Path("speech.txt").write_text(TEXT.replace(". ", ".\n") + "<script>alert(1)</script>")
    result = latentia("topics", "segment", "out", "speech.txt", "-o", "out", "--json").json
    assert [own["start"] for own in result["passages"]] == [0, len(PARTS[0]), len(PARTS[0] + PARTS[1])]
    assert pd.read_csv("out/passages.csv")["id"].tolist() == ["speech.txt"] * 3
    assert Path("out/report.html").read_text() == "the model's own" and Path("out/passages.png").exists()
    assert "&lt;script&gt;alert" in Path("out/passages.html").read_text("utf-8")


def test_joined_articles_are_parted_and_single_ones_left_whole(data):
    texts = pd.read_json(data / "bbc.jsonl.gz", lines=True)["text"].drop_duplicates().reset_index(drop=True)
    held = texts[::5]
    lda = LDA(20, max_iter=200, random_state=0).fit(Corpus.from_texts(texts.drop(held.index)))
    documents, truths = joined(held.tolist(), 50)
    assert mean_pk(lda.segment(documents), documents, truths) <= 0.05
    assert (lda.segment(held)["document"].value_counts() == 1).mean() > 0.9

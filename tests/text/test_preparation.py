import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import Corpus, InputError
from latentia.text import scanning
from latentia.text.corpus import unwrap
from latentia.text.prepared import cut_passages


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The U.S. bank's well-known ﬁrm", ["u.s.", "bank", "known", "firm"]),
        ("CAFÉ cafe\u0301 Straße", ["café", "café", "straße"]),
        ("see https://a.example/b or x@a.example, 1,200 covid19 &amp; b", ["see", "covid19"]),
        ("हिन्दी भाषा русский", ["हिन्दी", "भाषा", "русский"]),
        ("don’t stop\u00a0dancing", ["stop", "dancing"]),
    ],
)
def test_words(text, expected):
    assert Corpus.from_texts([text], language="en").tokens(0) == expected


def test_what_is_dropped_is_counted():
    corpus = Corpus.from_texts(["the war tax", "the war x", "the war peace", "tax tax"], min_df=2)
    assert corpus.vocabulary == ["tax", "war"]
    assert corpus.to_matrix().toarray().tolist() == [[1, 1], [0, 1], [0, 1], [2, 0]]
    assert corpus.to_matrix().nnz == 5
    assert "Dropped 45.5% of the tokens: English stop words 27.3%" in corpus.summary()


def test_stop_words_can_be_added_or_replaced():
    assert Corpus.from_texts(["the old Sea"], extra_stop_words=["SEA"]).tokens(0) == ["old"]
    assert Corpus.from_texts(["the old sea"], stop_words=["old"]).tokens(0) == ["the", "sea"]
    with pytest.raises(InputError, match="list of words"):
        Corpus.from_texts(["the sea"], stop_words="english")


def test_a_stem_is_shown_as_its_most_frequent_word():
    corpus = Corpus.from_texts(["economies economy economy running"], stem=True)
    assert corpus.tokens(0) == ["economy", "economy", "economy", "running"]
    assert unwrap(corpus).rules.lookup(["runs", "Economies", "sea"]).tolist() == [1, 0, -1]


def test_phrases_are_joined_but_not_across_punctuation_and_are_located():
    texts = [f"{first} New York {second}" for first in ("ship", "barn", "drum") for second in ("sail", "hay", "song")]
    rules = unwrap(Corpus.from_texts(texts, phrases=True)).rules
    text = "The ship left  New York; a new, york barn"
    assert [rules.vocabulary[word] for word in rules.apply([text])[0].words] == ["ship", "new_york", "barn"]
    assert [text[start:end] for start, end in rules.locate(["drum", text])[1]] == ["ship", "New York", "barn"]


def test_the_language_is_recognised_or_given():
    german = ["Die Katze und der Hund sind in dem Garten, aber das Pferd ist nicht mit ihnen auf der Wiese."]
    assert Corpus.from_texts(german).tokens(0) == ["katze", "hund", "garten", "pferd", "wiese"]
    assert "und" in Corpus.from_texts(german, language="English").vocabulary
    with pytest.raises(InputError, match="Did you mean 'german'"):
        Corpus.from_texts(german, language="germn")


@pytest.mark.parametrize(
    ("text", "word"), [("我们在大学研究经济和历史问题。", "经济"), ("私は東京の大学で経済を勉強しています。", "経済")]
)
def test_unspaced_scripts_are_broken_into_words_or_refused(text, word, monkeypatch):
    assert {"大学", word} <= set(Corpus.from_texts([text]).vocabulary)
    scanning._dictionary_breaker.cache_clear()
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(InputError, match="cjk"):
        Corpus.from_texts([text])


@given(st.lists(st.integers(0, 90), min_size=1), st.integers(1, 20))
def test_passages_cover_each_document_in_nearly_equal_parts(lengths, chunk):
    offsets = np.cumsum([0, *lengths])
    passages = cut_passages(offsets, chunk)
    sizes = np.diff(passages.offsets)
    assert passages.offsets[passages.of_document].tolist() == offsets.tolist()
    assert (sizes < 2 * chunk).all()
    assert (sizes >= np.minimum(chunk, np.array(lengths)[passages.documents])).all()


def test_token_lists_are_never_cut_or_filtered():
    corpus = Corpus.from_tokens([["The", "a"] * 50], chunk=5)
    assert corpus.tokens(0) == ["The", "a"] * 50
    assert len(unwrap(corpus).passages.offsets) == 2


def test_duplicates_are_reported_and_can_be_dropped():
    texts = ["old sea", "", "old sea ", "", "new barn"]
    assert "1 exact duplicate: kept" in Corpus.from_texts(texts).summary()
    assert Corpus.from_texts(texts, drop_duplicates=True).metadata["id"].tolist() == [0, 1, 3, 4]


def test_common_words_are_kept(data):
    assert {"war", "peace", "tax"} <= set(Corpus.read(data / "sotu.jsonl.gz").vocabulary)


@pytest.mark.parametrize(
    ("name", "language"), [("xquad_de", "German"), ("xquad_zh", "Chinese"), ("ja_wiki", "Japanese")]
)
def test_real_corpora_in_other_languages(data, name, language):
    corpus = Corpus.read(data / f"{name}.jsonl.gz")
    assert f"{language} stop words" in corpus.summary()
    assert corpus.n_tokens > 15 * len(corpus)


def test_own_stop_words_take_their_stems_and_phrases_with_them():
    texts = [f"New York ships {word}. A ship. Years, year." for word in ("sail", "sink", "turn", "dock", "wait")]
    with pytest.warns(UserWarning, match="not among the text's words: 'dry-dock'"):
        corpus = Corpus.from_texts(texts, stem=True, extra_stop_words=["year", "dry-dock"])
    assert corpus.tokens(0) == ["new", "york", "ship", "sail", "ship"]
    texts = [f"New York. {word}" for word in ("sail", "sink", "turn", "dock", "wait")]
    assert Corpus.from_texts(texts, phrases=True, extra_stop_words=["new_york"]).tokens(0) == ["sail"]


def test_counts_have_no_phrases():
    with pytest.raises(InputError, match="in their order"):
        Corpus.from_counts([[1, 1]] * 9, ["new", "york"], phrases=True)

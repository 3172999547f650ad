"""The steps around sampling: tokenising and coherence."""

import numpy as np
import pandas as pd
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import DATA, alternate, table, verdict
from latentia import LDA, Corpus


def _row(name, peer, ours, theirs, target):
    ours, theirs = alternate([ours, theirs])
    ratio = theirs / ours
    return name, f"{ours:.3f}", f"{theirs:.3f} ({peer})", f"{ratio:.1f}×", f"{target}×, {verdict(ratio >= target)}"


def _tokenising(name):
    texts = pd.read_json(DATA / "text" / f"{name}.jsonl.gz", lines=True)["text"].fillna("").tolist()
    vectorizer = CountVectorizer(stop_words="english", min_df=5)
    calls = lambda: Corpus.from_texts(texts, min_df=5, chunk=0), lambda: vectorizer.fit_transform(texts)
    return _row(f"text to corpus, {name}", "CountVectorizer", *calls, 1.3)


def _coherence(measure):
    corpus = Corpus.read(DATA / "text" / "bbc.jsonl.gz", chunk=0)
    lda, texts = LDA(20, max_iter=100, random_state=0).fit(corpus), list(map(corpus.tokens, range(len(corpus))))
    dictionary = Dictionary(texts)
    if measure == "npmi":  # a window as long as any text is the same definition as ours
        settings = {"texts": texts, "coherence": "c_npmi", "window_size": max(map(len, texts)), "processes": 1}
    else:
        settings = {"corpus": list(map(dictionary.doc2bow, texts)), "coherence": "u_mass"}

    def theirs():
        return CoherenceModel(topics=lda.top_words(), dictionary=dictionary, **settings).get_coherence_per_topic()

    np.testing.assert_allclose(lda.coherence(corpus, measure), theirs(), atol=1e-6)
    return _row(f"{measure} coherence, BBC, 20 topics", "gensim", lambda: lda.coherence(corpus, measure), theirs, 10)


def report():
    def rows():
        yield from map(_tokenising, ["bbc", "reuters21578", "sotu"])
        yield from map(_coherence, ["npmi", "umass"])

    table("Seconds for the steps around sampling", ["step", "latentia", "peer", "ratio", "target"], rows())

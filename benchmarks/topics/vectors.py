"""Short texts: topics that are guided by sentence vectors, beside clusterings of the same vectors and of the words.

Every method but BERTopic's default is told the number of labels. The first run makes the vectors, and caches them.
"""

import functools
import time
from typing import NamedTuple

import numpy as np
import topica
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, table, verdict
from latentia import LDA, Corpus
from latentia.text.corpus import unwrap
from latentia.topics.vectors.passages import Work, training_vectors

SETS, SEEDS = ("stackoverflow", "banking", "googlenews"), range(3)
GUIDED, K_MEANS = "latentia, with vectors", "scikit-learn's k-means, 10 starts"


class Texts(NamedTuple):
    corpus: Corpus
    words: list[list[str]]
    vectors: np.ndarray
    labels: np.ndarray
    k: int


def read(name):
    corpus = Corpus.read(DATA / "text" / "short" / f"{name}.csv.gz")
    tokens, labels = unwrap(corpus).tokens, corpus.metadata["label"].factorize()[0]
    words = [[tokens.vocabulary[word] for word in own] for own in np.split(tokens.words, tokens.offsets[1:-1])]
    vectors, _ = training_vectors(unwrap(corpus), True, Work(threads=2))
    return Texts(corpus, words, vectors.rows.astype(np.float32), labels, int(labels.max()) + 1)


def _latentia(texts, seed, guided):
    lda = LDA(texts.k, random_state=seed, n_jobs=1, quiet=True)
    return lda.fit(texts.corpus, embeddings=texts.vectors if guided else None).doc_topic_.argmax(axis=1)


def _k_means(texts, seed):
    return KMeans(texts.k, n_init=10, random_state=seed).fit_predict(texts.vectors)


def _bertopic(texts, seed, told_k):
    """By default it finds the number itself, and its outliers then count as one more cluster."""
    settings = {"clusterer": "kmeans", "num_clusters": texts.k} if told_k else {}
    model = topica.BERTopic(seed=seed, diagnostics=False, **settings)
    model.fit(texts.words, texts.vectors.astype(float))
    return model.labels


def _gsdmm(texts, seed):
    """It takes no text without words, so those count as one more cluster."""
    kept, found = [at for at, words in enumerate(texts.words) if words], np.full(len(texts.words), -1)
    model = topica.GSDMM(texts.k, seed=seed)
    model.fit([texts.words[at] for at in kept], progress=False)
    found[kept] = model.doc_cluster
    return found


METHODS = {
    GUIDED: functools.partial(_latentia, guided=True),
    K_MEANS: _k_means,
    "topica's BERTopic, defaults": functools.partial(_bertopic, told_k=False),
    "topica's BERTopic, with k-means": functools.partial(_bertopic, told_k=True),
    "latentia, words alone": functools.partial(_latentia, guided=False),
    "topica's GSDMM, words alone": _gsdmm,
}


def _measure(method, texts, seeds):
    """Return the mean NMI and the mean processor time."""
    started = time.process_time()
    found = [method(texts, seed) for seed in seeds]
    seconds = (time.process_time() - started) / len(seeds)
    return np.mean([normalized_mutual_info_score(texts.labels, own) for own in found]), seconds


def report():
    sets, scores = list(map(read, SETS)), {}

    def row(name):
        seeds = SEEDS[:1] if "BERTopic" in name else SEEDS  # its UMAP takes most of a minute
        with threadpool_limits(1):
            scores[name], seconds = np.transpose([_measure(METHODS[name], texts, seeds) for texts in sets])
        return name, *(f"{score:.3f}" for score in (*scores[name], scores[name].mean())), f"{seconds.mean():.1f}"

    title = f"Short texts: NMI of each text's top topic and its label, mean of {len(SEEDS)} seeds (BERTopic: one)"
    table(title, ["method", *SETS, "mean", "processor seconds a fit"], map(row, METHODS))
    leads = scores[GUIDED] - scores[K_MEANS]
    rows = [
        ("mean", f"{leads.mean():+.3f}", f"+0.01, {verdict(leads.mean() >= 0.01)}"),
        ("worst set", f"{leads.min():+.3f}", f"-0.01, {verdict(leads.min() >= -0.01)}"),
    ]
    table("The lead of guided topics over k-means on the same vectors", ["", "NMI", "target"], rows)

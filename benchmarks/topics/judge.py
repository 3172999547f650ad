"""The corpora, and one evaluator for every library. It is given φ alone, and shares no code with latentia."""

import gzip
import itertools
import string
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import DATA

_ALPHA, _STEPS, _TOP = 0.1, 100, 10


def plain_names(n_words):
    """Return words of letters alone, which no library's tokeniser changes."""
    return list(itertools.islice(map("".join, itertools.product("q", *[string.ascii_lowercase] * 4)), n_words))


class Task(NamedTuple):
    training: Any  # sparse counts
    held_out: Any
    words: list[str]

    @classmethod
    def of_counts(cls, counts):
        """Hold out every tenth document."""
        counts = counts[np.flatnonzero(counts.sum(axis=1) > 1)]
        held = np.arange(counts.shape[0]) % 10 == 0
        counts = counts[:, np.unique(counts[~held].indices)]
        return cls(counts[~held], counts[held], plain_names(counts.shape[1]))

    @classmethod
    def of_texts(cls, name):
        texts = pd.read_json(DATA / "text" / name, lines=True)["text"].dropna().drop_duplicates()
        vectorizer = CountVectorizer(stop_words="english", token_pattern=r"(?u)\b[a-zA-Z]{3,}\b", min_df=5, max_df=0.5)
        return cls.of_counts(vectorizer.fit_transform(texts))

    @classmethod
    def of_bbc(cls):
        return cls.of_texts("bbc.jsonl.gz")

    @classmethod
    def of_reuters(cls):
        return cls.of_texts("reuters21578.jsonl.gz")

    @classmethod
    def of_ap(cls):
        with gzip.open(DATA / "text" / "ap.ldac.gz", "rt") as lines:
            cells = [(row, *pair.split(":")) for row, line in enumerate(lines) for pair in line.split()[1:]]
        rows, words, counts = np.array(cells, int).T
        return cls.of_counts(scipy.sparse.csr_matrix((counts, (rows, words))))

    def token_lists(self):
        return [[self.words[word] for word in np.repeat(row.indices, row.data)] for row in self.training]

    def perplexity(self, phi):
        """Fit each held-out document's shares to a random half of its tokens by EM, and score the other half."""
        phi = phi / phi.sum(axis=1, keepdims=True)
        generator, total, n_scored = np.random.default_rng(0), 0.0, 0
        for row in self.held_out:
            seen, scored = np.array_split(generator.permutation(np.repeat(row.indices, row.data)), 2)
            theta, likelihoods = np.full(len(phi), 1 / len(phi)), phi[:, seen]
            for _ in range(_STEPS):
                theta = theta * (likelihoods @ (1 / (theta @ likelihoods))) + _ALPHA
                theta /= theta.sum()
            total, n_scored = total + np.log(theta @ phi[:, scored]).sum(), n_scored + len(scored)
        return float(np.exp(-total / n_scored))

    def npmi(self, phi):
        """Return the mean over topics and pairs of top words, counting training documents."""
        scores = []
        for words in np.argsort(-phi, axis=1)[:, :_TOP]:
            present = (self.training[:, words].toarray() > 0).astype(float)
            joint, alone = present.T @ present / len(present) + 1e-12, present.mean(axis=0)
            scores.append((np.log(joint / np.outer(alone, alone)) / -np.log(joint))[np.triu_indices(_TOP, 1)])
        return float(np.mean(scores))


TASKS = {"ap": Task.of_ap, "bbc": Task.of_bbc, "reuters": Task.of_reuters}

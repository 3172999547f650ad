"""The BBC task and one evaluator for every library. It is given φ alone, and shares no code with latentia."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import DATA

_ALPHA, _STEPS, _TOP = 0.1, 100, 10


class Task(NamedTuple):
    training: Any  # sparse counts
    held_out: Any
    words: list[str]

    @classmethod
    def of_bbc(cls):
        texts = pd.read_json(DATA / "text" / "bbc.jsonl.gz", lines=True)["text"].drop_duplicates()
        vectorizer = CountVectorizer(stop_words="english", token_pattern=r"(?u)\b[a-zA-Z]{3,}\b", min_df=5, max_df=0.5)
        counts = vectorizer.fit_transform(texts)
        held = np.arange(counts.shape[0]) % 10 == 0
        return cls(counts[~held], counts[held], vectorizer.get_feature_names_out().tolist())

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

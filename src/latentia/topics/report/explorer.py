"""The data behind the page's relevance slider and its search."""

import itertools
from typing import Any

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.topics.analysis.rankings import best, word_probabilities
from latentia.topics.estimates import TopicEstimates

BARS = 15
_STEPS = 20  # of the slider
_MOST_WORDS = 25_000  # that can be searched for, besides those that have a bar
_LEAST_PART = 0.05  # of a word's tokens, for a topic to be found by it


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


def _contenders(probabilities: FloatArray, lifts: FloatArray) -> IntArray:
    """Return the words that a position of the slider could show, and few others.

    A word's relevance lies between its probability's and its lift's, so it needs no look if `BARS` words beat it
    in both. The words that lead at either end and in the middle are tried as those.
    """
    is_open = lifts > 0
    for leaders in best(probabilities * is_open, BARS), best(lifts, BARS), best(probabilities * lifts, BARS):
        is_open &= (probabilities >= probabilities[leaders].min()) | (lifts >= lifts[leaders].min())
    return np.flatnonzero(is_open)


def _bar_words(probabilities: FloatArray, overall: FloatArray, used: BoolArray) -> IntArray:
    words = _contenders(probabilities, used * probabilities / overall)
    scores = probabilities[words] * overall[words] ** (np.linspace(0, 1, _STEPS + 1)[:, None] - 1)
    return np.unique(words[np.argsort(-scores, axis=1, kind="stable")[:, :BARS]])


def explorer_data(estimates: TopicEstimates, shown: list[int]) -> dict[str, Any]:
    """Return, for each topic, every word that some position of the slider shows; and each word's topics."""
    overall, used = word_probabilities(estimates), estimates.word_counts > 0
    candidates = {topic: _bar_words(estimates.phi[topic], overall, used) for topic in shown}
    padded = np.zeros((len(estimates.phi), max(map(len, candidates.values()))), np.int64)
    for topic, words in candidates.items():
        padded[topic, : len(words)] = words
    low, high = estimates.word_interval(padded)

    words = np.unique(
        np.concatenate([best(estimates.word_counts * 1.0, min(_MOST_WORDS, used.sum())), *candidates.values()])
    )
    words = words[np.argsort(-estimates.word_counts[words], kind="stable")]
    place = dict(zip(words.tolist(), range(len(words)), strict=True))
    counts = np.maximum(estimates.phi[:, words].T * estimates.topic_weights - estimates.beta, 1e-12)
    parts = (counts / counts.sum(axis=1, keepdims=True))[:, shown]
    rows, columns = np.nonzero(parts >= np.minimum(_LEAST_PART, parts.max(axis=1, keepdims=True)))
    pairs = (
        np.column_stack([np.array(shown)[columns], (100 * parts[rows, columns]).round().astype(int)]).ravel().tolist()
    )
    edges = (2 * np.searchsorted(rows, np.arange(len(words) + 1))).tolist()
    found = [pairs[first:end] for first, end in itertools.pairwise(edges)]
    return {
        "bars": BARS,
        "words": [estimates.vocabulary[word] for word in words],
        "hasAllWords": bool(len(words) >= used.sum()),
        "counts": estimates.word_counts[words].tolist(),
        "found": found,  # topic, percent, topic, percent…
        "topics": {
            topic: {
                "words": [place[word] for word in ids.tolist()],
                "p": _rounded(estimates.phi[topic, ids]),
                "low": _rounded(low[topic, : len(ids)]),
                "high": _rounded(high[topic, : len(ids)]),
                "overall": _rounded(overall[ids]),
            }
            for topic, ids in candidates.items()
        },
    }

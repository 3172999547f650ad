"""The data behind the page's relevance slider and its search."""

from typing import Any

import numpy as np

from latentia.topics.analysis.rankings import best, word_probabilities
from latentia.topics.estimates import TopicEstimates

BARS = 15
_STEPS = 20  # of the slider
_MOST_WORDS = 25_000  # that can be searched for, besides those that have a bar
_LEAST_PART = 0.05  # of a word's tokens, for a topic to be found by it


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


def explorer_data(estimates: TopicEstimates, shown: list[int]) -> dict[str, Any]:
    """Return, for each topic, every word that some position of the slider shows; and each word's topics."""
    overall, used = word_probabilities(estimates), estimates.word_counts > 0
    discounts = [used * overall ** (weight - 1) for weight in np.linspace(0, 1, _STEPS + 1)]
    candidates = {topic: np.unique([best(estimates.phi[topic] * each, BARS) for each in discounts]) for topic in shown}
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
    found: list[list[int]] = [[] for _ in words]
    for row, column in zip(
        *np.nonzero(parts >= np.minimum(_LEAST_PART, parts.max(axis=1, keepdims=True))), strict=True
    ):
        found[row] += shown[column], round(100 * parts[row, column])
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

"""Three ways to order a topic's words, and how much of a word belongs to one topic.

- *probability*: φ_kw.
- *relevance*: λ log φ_kw + (1 − λ) log(φ_kw / p(w)), from Sievert and Shirley, "LDAvis" (2014).
- *FREX*: the weighted harmonic mean of the word's ranks in the topic by exclusivity, φ_kw / Σ_j φ_jw,
  and by probability, from Bischof and Airoldi, "Summarizing topical content with word frequency
  and exclusivity" (2012).
"""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, fraction, whole_number
from latentia.topics.estimates import TopicEstimates
from latentia.wording import shorten

WEIGHTS = {"probability": 1.0, "relevance": 0.6, "frex": 0.5}
TOP = 10  # the words by which a topic is measured
_LABEL_WORDS, _LONGEST_WORD = 3, 30


def best(scores: FloatArray, n: int) -> IntArray:
    """Return the places of the n highest scores, highest first, and of equal ones the earliest."""
    n = min(n, len(scores))
    near = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return near[np.argsort(-scores[near], kind="stable")[:n]]


def _share_at_most(values: FloatArray) -> FloatArray:
    _, places, repeats = np.unique(values, return_inverse=True, return_counts=True)
    return np.cumsum(repeats)[places] / len(values)


def word_probabilities(estimates: TopicEstimates) -> FloatArray:
    """Return p(w) under the model, which is never zero."""
    return estimates.shares @ estimates.phi


def top_words(estimates: TopicEstimates, n: int, ranking: str = "probability", weight: float | None = None) -> IntArray:
    """Return the ids of each topic's n best words. `weight` is relevance's λ, or FREX's weight on exclusivity."""
    n = whole_number(n, "The number of words", 1)
    if ranking not in WEIGHTS:
        raise InputError(f"The ranking must be one of {', '.join(WEIGHTS)}, not {ranking!r}.")
    weight = WEIGHTS[ranking] if weight is None else fraction(weight, "weight")
    scores = iter(estimates.phi)
    if ranking == "relevance":
        discount = word_probabilities(estimates) ** (weight - 1)
        scores = (row * discount for row in estimates.phi)
    elif ranking == "frex":
        totals = estimates.phi.sum(axis=0)
        scores = (
            1 / (weight / _share_at_most(row / totals) + (1 - weight) / _share_at_most(row)) for row in estimates.phi
        )
    return np.array([best(row * (estimates.word_counts > 0), n) for row in scores])


def spell(estimates: TopicEstimates, words: IntArray) -> list[list[str]]:
    """Return rows of word ids as words."""
    return [[estimates.vocabulary[word] for word in row] for row in words.tolist()]


def word_label(words: list[str]) -> str:
    """Return what a topic without a name is called, given its most probable words."""
    return ", ".join(shorten(word, _LONGEST_WORD) for word in words[:_LABEL_WORDS])


def exclusivity(estimates: TopicEstimates, n: int = TOP) -> FloatArray:
    """Return each topic's mean φ_kw / Σ_j φ_jw over its top words: 1 if no other topic uses them."""
    words = top_words(estimates, n)
    return (np.take_along_axis(estimates.phi, words, axis=1) / estimates.phi.sum(axis=0)[words]).mean(axis=1)

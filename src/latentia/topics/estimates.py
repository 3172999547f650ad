"""What is estimated from a sampler's counts: φ and θ, with their intervals. Neither value needs the chain."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.topics.sampler.document_priors import DocumentPrior

_ROWS_AT_ONCE = 4096


class Interval(NamedTuple):
    """The bounds of a credible or confidence interval."""

    low: FloatArray
    high: FloatArray


def tails(level: float) -> tuple[float, float]:
    """Return the two quantiles that bound a central interval."""
    if not isinstance(level, float) or not 0 < level < 1:
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def _dirichlet_interval(mean: FloatArray, count_variance: FloatArray, total: FloatArray, level: float) -> Interval:
    """Bound one part of a Dirichlet whose count varies between samples, by the Beta of equal mean and variance."""
    between, most = count_variance / total**2, mean * (1 - mean)
    variance = between + np.maximum(most - between, 0) / (total + 1)
    size = np.maximum(most / np.maximum(variance, 1e-300) - 1, 1e-9)
    low, high = (betaincinv(mean * size, np.maximum(1 - mean, 1e-300) * size, tail) for tail in tails(level))
    return Interval(np.fmin(low, mean), np.fmax(high, mean))  # a very skewed Beta has its mean in the tail


def _mean(sums: FloatArray, n_samples: int) -> FloatArray:
    return np.divide(sums, n_samples, dtype=float, order="C")


def _variance(sums: FloatArray, n_samples: int) -> FloatArray:
    return np.maximum(_mean(sums[1], n_samples) - _mean(sums[0], n_samples) ** 2, 0)


@dataclasses.dataclass(frozen=True, eq=False)
class TopicEstimates:
    """The topics as distributions over a vocabulary. Nothing here is about any one document."""

    vocabulary: list[str]
    word_counts: IntArray  # (words,): how often each occurs in the corpus
    alpha: FloatArray
    beta: float
    anchors: IntArray  # rows of seed word, topic and a count that is added to β there
    sample_sweeps: IntArray  # (samples,): when each was taken
    sample_totals: IntArray  # (samples, topics): tokens per topic
    sums: FloatArray  # (2, words, topics): the counts and their squares, summed over the samples
    coefficients: FloatArray | None = None  # (samples, columns, topics): λ, where there are covariates

    @property
    def n_tokens(self) -> int:
        """The size of the corpus."""
        return int(self.sample_totals[0].sum())

    @functools.cached_property
    def phi(self) -> FloatArray:
        """p(word | topic), of shape (topics, words)."""
        weights = _mean(self.sums[0].T, len(self.sample_sweeps))
        weights += self.beta
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    @functools.cached_property
    def shares(self) -> FloatArray:
        """Each topic's share of the tokens."""
        return self.sample_totals.mean(axis=0) / self.n_tokens

    @property
    def topic_weights(self) -> FloatArray:
        """What each row of φ was divided by: the topic's tokens and the sum of its prior."""
        anchored = np.bincount(self.anchors[:, 1], self.anchors[:, 2], len(self.alpha))
        return self.sample_totals.mean(axis=0) + anchored + len(self.vocabulary) * self.beta

    @property
    def seed_words(self) -> dict[int, list[str]]:
        """The words that anchor each seeded topic."""
        seeds: dict[int, list[str]] = {}
        for word, topic, _ in self.anchors.tolist():
            seeds.setdefault(topic, []).append(self.vocabulary[word])
        return dict(sorted(seeds.items()))

    @property
    def by_size(self) -> list[int]:
        """The topics' numbers, largest topic first."""
        return np.argsort(-self.shares, kind="stable").tolist()

    def share_interval(self, level: float = 0.95) -> Interval:
        """Bound each topic's share of the tokens by its quantiles over the samples."""
        low, high = np.quantile(self.sample_totals / self.n_tokens, tails(level), axis=0)
        return Interval(np.minimum(low, self.shares), np.maximum(high, self.shares))

    def word_interval(self, words: IntArray, level: float = 0.95) -> Interval:
        """Bound p(word | topic) for word ids of shape (topics, n)."""
        variance = _variance(self.sums[:, words, np.arange(len(words))[:, None]], len(self.sample_sweeps))
        mean = np.take_along_axis(self.phi, words, axis=1)
        return _dirichlet_interval(mean, variance, self.topic_weights[:, None], level)


@dataclasses.dataclass(frozen=True, eq=False)
class DocumentEstimates:
    """The training documents as distributions over the topics."""

    sums: FloatArray  # (2, documents, topics): the counts and their squares, summed over the samples
    n_samples: int
    alpha: FloatArray | DocumentPrior
    lengths: IntArray  # (documents,), in tokens
    n_passages: IntArray  # (documents,)

    @functools.cached_property
    def theta(self) -> FloatArray:
        """p(topic | document), of shape (documents, topics)."""
        return document_shares(_mean(self.sums[0], self.n_samples), self.alpha, self.n_passages)

    def interval(self, level: float = 0.95) -> Interval:
        """Bound p(topic | document)."""
        totals = self.lengths.astype(float)
        for documents, alpha in _document_priors(self.alpha, self.n_passages):
            totals[documents] += alpha.sum(axis=1)
        return _dirichlet_interval(self.theta, _variance(self.sums, self.n_samples), totals[:, None], level)


def _document_priors(alpha: FloatArray | DocumentPrior, n_passages: IntArray) -> Iterator[tuple[slice, FloatArray]]:
    """Yield some documents, and the sums of their passages' priors. A document may come in two parts."""
    if isinstance(alpha, DocumentPrior):
        documents = np.repeat(np.arange(len(n_passages)), n_passages)
        for passages, rows in alpha.batches():
            own = documents[passages]
            yield slice(own[0], own[-1] + 1), np.add.reduceat(rows, np.flatnonzero(np.diff(own, prepend=-1)))
    else:
        for first in range(0, len(n_passages), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            yield some, n_passages[some, None] * alpha


def document_shares(counts: FloatArray, alpha: FloatArray | DocumentPrior, n_passages: IntArray) -> FloatArray:
    """Turn each document's tokens per topic into shares, in place. Each of its passages brings its prior."""
    for documents, prior in _document_priors(alpha, n_passages):
        counts[documents] += prior
    counts /= counts.sum(axis=1, keepdims=True)
    return counts

"""The joint probability of a state, and the priors that make it largest.

Both halves of log p(w, z) are sums of Dirichlet-multinomial terms:

    Σ_rows [ log Γ(A) − log Γ(n + A) + Σ_j ( log Γ(n_j + a_j) − log Γ(a_j) ) ],   A = Σ_j a_j

They depend only on how often each count occurs, so one pass over the tables serves the likelihood
and every step of the fixed-point iteration in Minka, "Estimating a Dirichlet distribution" (2000).
"""

import numbers
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.errors import InputError
from latentia.core.vector import VECTOR, ZERO, Index, count, floats, load, zeros

LEAST_PRIOR, MOST_PRIOR = 1e-9, 1e9  # their products stay inside single precision
_LEARNED_RANGE = 1e-5, 1e3
_FIXED_POINT_STEPS = 10
_SMALL = 64  # counts below this are tallied; the few others are listed


class Tally(NamedTuple):
    """The count `values[i]` occurs `repeats[i]` times in column `columns[i]`. Negative repeats take away."""

    values: IntArray
    repeats: IntArray
    columns: IntArray

    @classmethod
    def of(cls, values: IntArray, sign: int = 1) -> "Tally":
        """Tally a few counts, all in column 0."""
        distinct, repeats = np.unique(values[values > 0], return_counts=True)
        return cls(distinct, sign * repeats, np.zeros(len(distinct), np.int64))

    @classmethod
    def join(cls, *parts: "Tally") -> "Tally":
        """Return several tallies as one, in an order that does not depend on how they were cut."""
        values, repeats, columns = map(np.concatenate, zip(*parts, strict=True))
        keys, places = np.unique(values << 16 | columns, return_inverse=True)
        return cls(keys >> 16, np.bincount(places, repeats, len(keys)).astype(np.int64), keys & 0xFFFF)

    def gain(self, function: Any, prior: Any) -> FloatArray:
        """Return each entry's part of Σ function(count + prior) − function(prior)."""
        return self.repeats * (function(self.values + prior) - function(prior))


class Statistics(NamedTuple):
    """All that the priors' likelihood needs to know about a state."""

    doc_topic: Tally  # a column for each topic
    doc_lengths: Tally
    word_topic: Tally
    topic_totals: Tally
    n_words: int


def check_prior(value: object, name: str) -> float:
    """Return `value` if it can serve as a Dirichlet parameter."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and LEAST_PRIOR <= float(value) <= MOST_PRIOR:
        return float(value)
    raise InputError(f"{name} must be a positive number, from {LEAST_PRIOR:g} to {MOST_PRIOR:g}, not {value!r}.")


def check_alpha(value: Any, n_topics: int, name: str) -> FloatArray:
    """Return α for each topic, given one number or a number for each."""
    if not np.ndim(value):
        return np.full(n_topics, check_prior(value, name))
    if len(value) != n_topics:
        raise InputError(f"{name} has {len(value)} values for {n_topics} topics. Give one number, or one for each.")
    return np.array([check_prior(item, name) for item in value])


@kernel
def _tally_rows(table: IntArray, mask: int, small: IntArray, large: IntArray) -> int:
    found, width = 0, Index(table.shape[1])
    for row in range(Index(table.shape[0])):
        for first in range(ZERO, width, VECTOR):
            if count(zeros() < floats(load(table, row * width + first))):  # with many topics, most vectors are empty
                for column in range(first, first + VECTOR):
                    value = np.uint64(table[row, column] & mask)
                    if value < _SMALL:
                        small[value, column] += 1
                    else:
                        large[found, 0], large[found, 1] = value, column
                        found += 1
    return found


def tally_table(table: IntArray, total: int, mask: int = -1) -> Tally:
    """Tally the non-zero entries of `table & mask`, which add up to at most `total`. Rows are whole vectors."""
    small = np.zeros((_SMALL, table.shape[1]), np.int64)
    large = np.empty((min(total // _SMALL, table.size), 2), np.int64)
    found = _tally_rows(table, mask, small, large)
    small[0] = 0
    values, columns = np.nonzero(small)
    listed = large[:found, 0], np.ones(found, np.int64), large[:found, 1]
    return Tally(*map(np.concatenate, zip((values, small[values, columns], columns), listed, strict=True)))


def log_likelihood(statistics: Statistics, alpha: FloatArray, beta: float, documents: float | None = None) -> float:
    """Return log p(w, z), with θ and φ integrated out. `documents` is log p(z), where each has its own α."""
    in_documents, lengths, in_topics, totals, n_words = statistics
    if documents is None:
        by_topic = in_documents.gain(gammaln, alpha[in_documents.columns]).sum()
        documents = by_topic - lengths.gain(gammaln, alpha.sum()).sum()
    return float(documents + in_topics.gain(gammaln, beta).sum() - totals.gain(gammaln, n_words * beta).sum())


def learn_priors(statistics: Statistics, alpha: FloatArray, beta: float) -> tuple[FloatArray, float]:
    """Move α and β towards their most likely values. No step lowers the likelihood."""
    in_documents, lengths, in_topics, totals, n_words = statistics
    for _ in range(_FIXED_POINT_STEPS):
        pull = np.bincount(in_documents.columns, in_documents.gain(digamma, alpha[in_documents.columns]), len(alpha))
        alpha = np.clip(alpha * pull / lengths.gain(digamma, alpha.sum()).sum(), *_LEARNED_RANGE)
        ratio = in_topics.gain(digamma, beta).sum() / (n_words * totals.gain(digamma, n_words * beta).sum())
        beta = float(np.clip(beta * ratio, *_LEARNED_RANGE))
    return alpha, beta

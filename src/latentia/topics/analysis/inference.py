"""Topics of new documents, with the model's topics held fixed.

Each distinct word of a passage has a distribution γ over topics, set in turn to the Gibbs
conditional under the others' expected counts, γ_k ∝ φ_kw (n_k − γ_k + α_k), until the counts
settle. This is CVB0 (Asuncion, Welling, Smyth and Teh, "On smoothing and inference for topic
models", 2009). It draws no random numbers and looks at one passage at a time, so a document's
result depends on nothing else. Cost: O(distinct words × topics) a pass.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.cumulative import prefix_sum
from latentia.core.threads import thread_map
from latentia.core.vector import (
    VECTOR,
    ZERO,
    Index,
    aligned_zeros,
    last,
    load,
    padded,
    positive,
    store,
    zeros,
)
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.estimates import TopicEstimates, document_shares
from latentia.topics.sampler.document_priors import DocumentPrior

_MOST_PASSES = 200
_SETTLED = 2e-4  # the change in a passage's shares over one pass
_WORK_AT_ONCE = 1 << 21  # tokens × topics


class _Bags(NamedTuple):
    starts: IntArray
    words: IntArray
    counts: FloatArray


def batches(offsets: IntArray, work_per_token: int) -> list[range]:
    """Cut passages into runs that are short enough to share out, and to let Ctrl-C in between."""
    marks = np.arange(0, offsets[-1], max(1, _WORK_AT_ONCE // work_per_token))
    edges = np.unique([0, *np.searchsorted(offsets[:-1], marks), len(offsets) - 1]).tolist()
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


@inline
def _update(
    phi: FloatArray, word: Any, gamma: FloatArray, row: Any, context: FloatArray, count: Any, alpha: Any
) -> None:
    """Set one word's γ from the expected counts in `context`, and those from it."""
    width, total = Index(len(alpha)), zeros()
    for at in range(ZERO, width, VECTOR):
        others = positive(load(context, at) - load(gamma, row + at))  # rounding can leave them below zero
        weights = load(phi, word + at) * (others + load(alpha, at))
        store(context, width + at, weights)
        total = total + weights
    scale = np.float32(1) / last(prefix_sum(total))
    for at in range(ZERO, width, VECTOR):
        shares = load(context, width + at) * scale
        store(context, at, load(context, at) + (shares - load(gamma, row + at)) * count)
        store(gamma, row + at, shares)


@kernel
def _infer(
    bags: _Bags, phi: FloatArray, priors: FloatArray, gamma: FloatArray, context: FloatArray, counts: FloatArray
) -> None:
    width = Index(priors.shape[1])
    for passage in range(len(counts)):
        alpha = priors[passage % len(priors)]  # one row may serve all
        first, size = bags.starts[passage], bags.starts[passage + 1] - bags.starts[passage]
        context[:], length = 0, 0.0
        for entry in range(size):  # every word starts from the prior alone, so none is favoured by coming first
            row, word = Index(entry) * width, Index(bags.words[first + entry]) * width
            gamma[row : row + width] = 0
            _update(phi, word, gamma, row, context, np.float32(0), alpha)
            length += bags.counts[first + entry]
        for entry in range(size):
            for at in range(ZERO, width, VECTOR):
                store(
                    context, at, load(context, at) + load(gamma, Index(entry) * width + at) * bags.counts[first + entry]
                )
        for _ in range(_MOST_PASSES):
            for entry in range(size):
                word = Index(bags.words[first + entry]) * width
                _update(phi, word, gamma, Index(entry) * width, context, bags.counts[first + entry], alpha)
            change = 0.0
            for topic in range(counts.shape[1]):
                count = max(context[topic], np.float32(0))
                change += abs(count - counts[passage, topic])
                counts[passage, topic] = count
            if change <= _SETTLED * length:
                break


def expected_counts(phi: FloatArray, alpha: FloatArray | DocumentPrior, passages: Tokens, threads: int) -> FloatArray:
    """Return how many tokens of each passage are expected to be in each topic."""
    (n_topics, n_words), width, matrix = phi.shape, padded(len(phi)), passages.matrix()
    by_word = aligned_zeros(n_words * width, np.float32)
    by_word.reshape(n_words, width)[:, :n_topics] = (phi / phi.max(axis=0)).T  # scaled clear of underflow
    starts, words, repeats = (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32),
        matrix.data.astype(np.float32),
    )
    counts = np.zeros((matrix.shape[0], n_topics))

    def infer(batch: range) -> None:
        bags = _Bags(starts[batch.start : batch.stop + 1], words, repeats)
        gamma = aligned_zeros(int(np.diff(bags.starts).max()) * width, np.float32)
        rows = np.atleast_2d(
            alpha.between(batch.start, batch.stop).table() if isinstance(alpha, DocumentPrior) else alpha
        )
        priors = aligned_zeros(len(rows) * width, np.float32).reshape(-1, width)
        priors[:, :n_topics] = rows
        _infer(bags, by_word, priors, gamma, aligned_zeros(2 * width, np.float32), counts[batch.start : batch.stop])

    thread_map(infer, batches(starts, width), threads)
    return counts


def transform(
    estimates: TopicEstimates, corpus: Prepared, threads: int, prior: DocumentPrior | None = None
) -> FloatArray:
    """Return the topic shares of documents that were prepared by the model's rules, and may have their own prior."""
    alpha = prior or estimates.alpha
    counts = expected_counts(estimates.phi, alpha, corpus.passage_tokens, threads)
    if len(counts) > corpus.n_documents:
        counts = np.add.reduceat(counts, corpus.passages.of_document[:-1])
    return document_shares(counts, alpha, np.diff(corpus.passages.of_document))

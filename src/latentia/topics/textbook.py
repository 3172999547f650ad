"""The steps of collapsed Gibbs sampling for LDA, on plain arrays.

`w`, `d` and `z` give each token's word, document and topic, all numbered from 0. The sampler is
that of Griffiths and Steyvers, "Finding scientific topics" (2004).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.errors import InputError, whole_number
from latentia.core.memory import require_memory
from latentia.core.random import Seed, resolve_seed
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.plan import MOST_TOPICS, SPARSE_FROM, Plan, State
from latentia.topics.sampler.priors import check_alpha, check_prior


def _ids(values: ArrayLike, name: str) -> IntArray:
    array = np.asarray(values)
    is_vector = array.size == max(array.shape, default=-1)  # MATLAB's vectors are rows or columns
    if (
        not is_vector
        or array.dtype.kind not in "iuf"
        or not np.all((array >= 0) & (array < 2**31))
        or (array % 1).any()
    ):
        raise InputError(f"{name} must be a list of whole numbers from 0, one for each token.")
    return array.ravel().astype(np.int64)


def _tokens(w: ArrayLike, d: ArrayLike, z: ArrayLike, T: int) -> tuple[IntArray, IntArray, IntArray]:
    whole_number(T, "T", 1, MOST_TOPICS)
    words, documents, topics = _ids(w, "w"), _ids(d, "d"), _ids(z, "z")
    if not len(words) == len(documents) == len(topics) > 0:
        raise InputError(
            f"w, d and z need an entry for each token, and have {len(words)}, {len(documents)} and {len(topics)}."
        )
    if topics.max() >= T:
        raise InputError(f"z holds topic {topics.max()}, but with T = {T} the topics are 0 to {T - 1}.")
    rows = int(words.max() + documents.max())
    require_memory(
        8 * rows * max(T, 16), f"Counts for {rows:,} ids", "Number words and documents from 0, with no gaps."
    )
    return words, documents, topics


def lda_counts(w: ArrayLike, d: ArrayLike, z: ArrayLike, T: int) -> tuple[IntArray, IntArray]:
    """Return how often each word, and each document, has each topic: shapes (V, T) and (m, T).

    >>> by_word, by_document = lda_counts(w=[0, 1, 1], d=[0, 0, 1], z=[0, 1, 1], T=2)
    >>> by_word.tolist(), by_document.tolist()
    ([[1, 0], [0, 2]], [[1, 1], [0, 1]])
    """
    words, documents, topics = _tokens(w, d, z, T)

    def table(rows: IntArray) -> IntArray:
        return np.bincount(rows * T + topics, minlength=(rows.max() + 1) * T).reshape(-1, T)

    return table(words), table(documents)


def _count_table(values: ArrayLike, name: str, T: int) -> FloatArray:
    table = np.asarray(values)
    if table.ndim != 2 or table.shape[1] != T or table.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a table of counts with {T} columns, and has the shape {table.shape}.")
    if not np.all(np.isfinite(table) & (table >= 0)):
        raise InputError(f"{name} has a negative or missing count. Take token i out of its own topic only.")
    return table


def lda_cond_T(
    w_i: int,
    d_i: int,
    word_topic_counts_i: ArrayLike,
    document_topic_counts_i: ArrayLike,
    T: int,
    alpha: Any,
    beta: float,
) -> FloatArray:
    """Return p(z_i = j | rest) for each topic j, from counts that leave token i out.

    >>> lda_cond_T(0, 0, [[1, 0], [0, 1]], [[1, 1]], T=2, alpha=1, beta=1).round(3).tolist()
    [0.667, 0.333]
    """
    whole_number(T, "T", 1, MOST_TOPICS)
    alpha, beta = check_alpha(alpha, T, "alpha"), check_prior(beta, "beta")
    by_word = _count_table(word_topic_counts_i, "word_topic_counts_i", T)
    by_document = _count_table(document_topic_counts_i, "document_topic_counts_i", T)
    word = whole_number(int(_ids([w_i], "w_i")[0]), "w_i", 0, len(by_word) - 1)
    document = whole_number(int(_ids([d_i], "d_i")[0]), "d_i", 0, len(by_document) - 1)
    # n_d + Σα is the same for every topic, and goes with the normalising.
    weights = (by_word[word] + beta) / (by_word.sum(axis=0) + len(by_word) * beta) * (by_document[document] + alpha)
    return weights / weights.sum()


def lda_gibbs(
    w: ArrayLike, d: ArrayLike, z: ArrayLike, T: int, alpha: Any, beta: float, niters: int, random_state: Seed = None
) -> IntArray:
    """Run `niters` sweeps of the exact serial chain from `z`, and return the last sample.

    Pass the result back in to go on, with another seed or none: the same seed would use the same
    random numbers again. Tokens are visited document by document.
    """
    words, documents, topics = _tokens(w, d, z, T)
    plan = Plan(int(T), n_blocks=1, sparse=T >= SPARSE_FROM, seed=resolve_seed(random_state))
    order = np.argsort(documents, kind="stable")
    state = State(topics[order].astype(np.uint16), check_alpha(alpha, T, "alpha"), check_prior(beta, "beta"))
    sweeps = whole_number(niters, "niters", 0)
    offsets = offsets_of(np.bincount(documents))
    chain = Chain(words[order].astype(np.int32), offsets, int(words.max()) + 1, plan, state, threads=1)
    for _ in chain.advance(sweeps):
        pass
    topics[order] = chain.state().assignments
    return topics

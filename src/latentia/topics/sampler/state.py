"""The arrays that the sampler's kernels work on. All are flat, and indexed without sign.

A row over topics is padded to `width`, a whole number of vectors. A word's counts are either
*full*, one int32 per topic, or *listed*: only the topics that the word has, in rising order, each
packed as `topic << 16 | count`, and then at least one entry of the topic `width` with no count.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.vector import Index

STREAMS = 8  # cells that a thread steps together; more gain little, fewer leave the pipeline idle
AHEAD = Index(4)  # how many tokens early a word's row is fetched; token arrays have this much slack
TOPIC_SHIFT, COUNT_MASK = 16, 0xFFFF


class Grid(NamedTuple):
    """The tokens, cell after cell, and within a cell in the corpus's order."""

    rows: IntArray  # (tokens,): where the token's word starts in `word_topic`, in vectors
    documents: IntArray  # (tokens,)
    cell_starts: IntArray  # (blocks² + 1,): cell = document block × blocks + word block
    schedule: IntArray  # (blocks, blocks): the cells of each round, longest first
    first_listed: Index  # rows from here on are listed; all are full under the dense kernel


class Counts(NamedTuple):
    """The state of the chain."""

    assignments: IntArray  # (tokens,), in the grid's order
    word_topic: IntArray
    doc_topic: IntArray  # (documents × width,), 16-bit where the documents' lengths allow
    totals: IntArray  # (width,): tokens per topic when the round began


class Weights(NamedTuple):
    """The priors, as the kernels use them."""

    alpha: FloatArray  # (width,), zero in the padding, which makes those topics impossible
    beta: np.float32
    beta_sum: np.float32
    n_topics: Index


class Streams(NamedTuple):
    """One thread's working space. A stream is a cell being sampled; most arrays have a row for each."""

    cursors: IntArray  # the next token
    totals: IntArray  # rows: the cell's own copy of the topic totals
    inverses: FloatArray  # rows: 1 / (n_k + Vβ)
    running: FloatArray  # rows: for each lane, the running sum of its weights
    uniforms: FloatArray  # two random numbers for each of the next `LANES` tokens
    picks: IntArray  # the lane, and then the topic, drawn for the current token
    factors: FloatArray  # sparse kernel, rows and one more vector: (n_dk + α_k) / (n_k + Vβ)
    factor_sums: FloatArray  # sparse kernel
    documents: IntArray  # sparse kernel: the document that `factors` is about
    fetched: IntArray  # sparse kernel: how far `doc_topic` has been prefetched
    places: IntArray  # sparse kernel: where the token's old topic stands in its word's row
    lengths: IntArray  # sparse kernel: vectors scored

"""The arrays that the sampler's kernels work on. All are flat, and indexed without sign.

A row over topics is padded to `width`, a whole number of vectors. A word's counts are either
*full*, one int32 per topic, or *listed*: only the topics that the word has, in rising order, each
packed as `topic << 16 | count`, and then at least one entry of the topic `width` with no count.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.vector import HALF_LANES, Index

STREAMS = HALF_LANES  # cells that the dense kernel steps together, drawing for each in one lane; more gain little
WINDOW = Index(32)  # tokens that a stream has unpacked: a batch, and those ahead of it. `tokens` has this much slack
TOPIC_SHIFT, COUNT_MASK = 16, 0xFFFF


class Grid(NamedTuple):
    """The tokens of some blocks of documents, cell after cell, and within a cell in the corpus's order."""

    tokens: IntArray  # document << shift | row, each counted from its block's first; 32 bits where that fits
    shift: Index
    cell_starts: IntArray  # (cells + 1,): cell = document block × blocks + word block
    schedule: IntArray  # (blocks, document blocks): the cells of each round, longest first
    doc_starts: IntArray  # (document blocks + 1,)
    row_starts: IntArray  # (blocks + 1,): where each word block starts in `word_topic`, in vectors
    first_listed: IntArray  # (blocks,): a block's rows from here on are listed; none is under the dense kernel
    first_token: Index  # of the whole corpus, which numbers the random draws


class Counts(NamedTuple):
    """The state of the chain."""

    assignments: IntArray  # (tokens,), in the grid's order; 8-bit up to 256 topics
    word_topic: IntArray
    doc_topic: IntArray  # (documents × width,), 16-bit where the documents' lengths allow
    totals: IntArray  # (width,): tokens per topic when the round began


class Weights(NamedTuple):
    """The priors, as the kernels use them."""

    alpha: FloatArray  # (width,), zero in the padding, which makes those topics impossible
    beta: np.float32
    beta_sum: np.float32
    n_topics: Index
    unit: np.int32 | None = None  # a token's worth in a `doc_topic` that holds each passage's prior too


class Streams(NamedTuple):
    """One thread's working space. A stream is a cell being sampled; most arrays have a row for each."""

    cursors: IntArray  # the next token
    word_places: IntArray  # a window of tokens each: where their rows start in `word_topic`
    doc_places: IntArray  # and in `doc_topic`
    totals: IntArray  # rows: the cell's own copy of the topic totals
    inverses: FloatArray  # rows: 1 / (n_k + Vβ)
    running: FloatArray  # rows: for each lane, the running sum of its weights
    uniforms: FloatArray  # two random numbers for each of the next `LANES` tokens
    picks: IntArray  # the lane, and then the topic, drawn for the current token
    factors: FloatArray  # sparse kernel, one row and a vector of zeros: (n_dk + α_k) / (n_k + Vβ)

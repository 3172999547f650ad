"""The compiled loop that a thread runs: take a share of a round's cells, sample them, merge.

Each cell works on its own copy of the topic totals, and the changes are added up when the round
ends. That copy is the grid's only approximation; with one block there is none.
"""

import functools
from collections.abc import Callable

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.compile import inline, kernel
from latentia.core.random import random_bits
from latentia.core.threads import finish_task, open_round, take_task
from latentia.core.vector import LANES, Index, aligned_zeros
from latentia.topics.sampler.dense import move_total, sample_dense
from latentia.topics.sampler.draw import UNIFORMS
from latentia.topics.sampler.sparse import sample_sparse
from latentia.topics.sampler.state import STREAMS, WINDOW, Counts, Grid, Streams, Weights

ANY_WIDTH = 0


def new_streams(width: int) -> Streams:
    """Allocate one thread's working space."""
    return Streams(
        cursors=aligned_zeros(STREAMS, Index),
        word_places=aligned_zeros(STREAMS * int(WINDOW), Index),
        doc_places=aligned_zeros(STREAMS * int(WINDOW), Index),
        totals=aligned_zeros(STREAMS * width, np.int64),
        inverses=aligned_zeros(STREAMS * width, np.float32),
        running=aligned_zeros(STREAMS * width, np.float32),
        uniforms=aligned_zeros(STREAMS * int(UNIFORMS), np.float32),
        picks=aligned_zeros(STREAMS, np.uint32),
        factors=aligned_zeros(width + LANES, np.float32),
    )


@inline
def _copy_totals(counts: Counts, weights: Weights, streams: Streams, n_streams: int) -> None:
    width = Index(len(counts.totals))
    for stream in range(Index(n_streams)):
        for topic in range(width):
            streams.totals[stream * width + topic] = counts.totals[topic]
            move_total(streams, weights, stream * width + topic, 0)


@inline
def _note_changes(counts: Counts, streams: Streams, n_streams: int, changes: IntArray) -> None:
    width = len(counts.totals)
    for stream in range(n_streams):
        for topic in range(width):
            changes[topic] += streams.totals[stream * width + topic] - counts.totals[topic]


@inline
def _merge(counts: Counts, changes: IntArray) -> None:
    for share in range(changes.shape[0]):
        for topic in range(changes.shape[1]):
            counts.totals[topic] += changes[share, topic]
            changes[share, topic] = 0


@functools.cache
def round_kernel(n_vectors: int, sparse: bool) -> Callable[..., None]:
    """Return the loop compiled for one row width, so that everything over topics is unrolled.

    For `ANY_WIDTH` it gives the same draws for every width, and takes a fifth longer.
    """

    def sample_rounds(
        grid: Grid,
        counts: Counts,
        weights: Weights,
        streams: Streams,
        changes: IntArray,  # (tasks per round, width)
        chain_key: Index,
        board: IntArray,
    ) -> None:
        vectors = Index(n_vectors or len(counts.totals) // LANES)
        blocks, shares = len(grid.schedule), len(changes)
        while True:
            task = take_task(board)
            if task < 0:
                return
            this_round, share = divmod(task, shares)
            key = random_bits(chain_key, this_round // blocks)
            cells = grid.schedule[this_round % blocks, share::shares]
            _copy_totals(counts, weights, streams, len(cells))
            if sparse:
                sample_sparse(grid, counts, weights, streams, cells[0], vectors, key)
            else:
                sample_dense(grid, counts, weights, streams, cells, vectors, key)
            _note_changes(counts, streams, len(cells), changes[share])
            if finish_task(board):
                _merge(counts, changes)
                open_round(board)

    # A cache file for each variant, so that two processes compiling different ones cannot collide.
    sample_rounds.__qualname__ = f"sample_{'sparse' if sparse else 'dense'}_{n_vectors}"
    return kernel(sample_rounds)

"""Drawing from a row of weights, in two stages that both kernels share.

Weight j lies in lane j % 16. Scoring leaves a running sum down each lane. One random number picks
a lane by the lanes' totals, and a second picks a place in that lane by bisection. Two numbers of
24 bits each also resolve small probabilities better than one.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
from latentia.core.random import high_uniform, low_uniform, random_bits
from latentia.core.vector import ONE, VECTOR, ZERO, Index, count, last, prefetch, prefix_sum, step_if
from latentia.topics.sampler.state import AHEAD, WINDOW, Counts, Grid, Streams

_FAR = Index(64)


@inline
def pick_lane(totals: Any, uniform: np.float32, outside: np.float32) -> Any:
    """Pick a lane in proportion to its total, or return 16 in proportion to `outside`."""
    sums = prefix_sum(totals)
    return count(sums <= (last(sums) + outside) * uniform)


@inline
def pick_place(running: FloatArray, start: Any, lane: Any, vectors: Any, uniform: np.float32) -> Any:
    """Pick a weight in one lane of the row at `start`, and return its index in the row."""
    start += lane
    target = running[start + (vectors - ONE) * VECTOR] * uniform
    found = ZERO
    while vectors > ONE:  # no branch on the data, and unrolled where `vectors` is a constant
        half = vectors >> ONE
        found += step_if(running[start + (found + half - ONE) * VECTOR] <= target, half)
        vectors -= half
    return found * VECTOR + lane


@inline
def prepare_batch(grid: Grid, counts: Counts, streams: Streams, stream: Any, cell: Any, width: Any, key: Index) -> None:
    """Unpack a stream's next tokens, make the random numbers for 16 of them, and fetch the tokens after those.

    The processor's own prefetcher cannot follow two arrays for each of eight streams.
    """
    token, blocks, mask = streams.cursors[stream], Index(len(grid.schedule)), (ONE << grid.shift) - ONE
    prefetch(grid.tokens, token + _FAR)
    prefetch(counts.assignments, token + _FAR)
    doc_block = np.uint32(cell) // np.uint32(blocks)
    first_document, first_row = Index(grid.doc_starts[doc_block]), Index(grid.row_starts[cell - doc_block * blocks])
    for step in range(VECTOR + AHEAD + AHEAD):
        packed = Index(grid.tokens[token + step])
        streams.word_places[stream * WINDOW + step] = (first_row + (packed & mask)) * VECTOR
        streams.doc_places[stream * WINDOW + step] = (first_document + (packed >> grid.shift)) * width
    start = (stream + stream) * VECTOR
    for step in range(VECTOR):
        bits = random_bits(key, grid.first_token + token + step)
        streams.uniforms[start + step] = high_uniform(bits)
        streams.uniforms[start + VECTOR + step] = low_uniform(bits)


@inline
def lane_uniform(streams: Streams, stream: Any, step: Any) -> Any:
    """Return the random number that picks this token's lane."""
    return streams.uniforms[(stream + stream) * VECTOR + step]


@inline
def place_uniform(streams: Streams, stream: Any, step: Any) -> Any:
    """Return the random number that picks this token's place in its lane."""
    return streams.uniforms[(stream + stream + ONE) * VECTOR + step]

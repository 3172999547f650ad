"""The dense kernel: score every topic, sixteen at a time.

    p(z_i = k | rest) ∝ (n_wk + β) × (n_dk + α_k) / (n_k + Vβ), counted without token i

One token's removal, scoring and draw each wait for the one before, which leaves most of the
processor idle. So each phase runs over all streams before the next phase begins. Streams share no
counts, so how many there are never changes the result. Cost: O(topics / 16) a token.
"""

from typing import Any

import numpy as np

from latentia.core.compile import inline
from latentia.core.vector import (
    HALF,
    ONE,
    VECTOR,
    ZERO,
    Index,
    floats,
    load,
    load_half,
    prefetch,
    store,
    widened,
    zeros,
)
from latentia.topics.sampler.draw import UNIFORMS, fill_uniforms, pick_lane, pick_lanes, pick_place
from latentia.topics.sampler.state import STREAMS, WINDOW, Counts, Grid, Streams, Weights

_AHEAD, _FAR = Index(2), Index(64)  # how many tokens early a token's rows are fetched, and the tokens themselves
_ALL = Index(STREAMS)


@inline
def worth(unit: Any) -> Any:
    """Return what a token adds to `doc_topic`. For a table of plain counts this compiles to a constant."""
    if unit is None:
        return 1
    return unit


@inline
def move_total(streams: Streams, weights: Weights, place: Any, change: int) -> Any:
    """Change a stream's total for one topic, and return the new reciprocal."""
    total = streams.totals[place] + change
    streams.totals[place] = total
    inverse = np.float32(1) / (np.float32(total) + weights.beta_sum)
    streams.inverses[place] = inverse
    return inverse


@inline
def _unpack(grid: Grid, counts: Counts, streams: Streams, stream: Any, cell: Any, width: Any, key: Index) -> None:
    """Unpack a stream's next tokens, make the random numbers for 16 of them, and fetch the tokens after those.

    The processor's own prefetcher cannot follow two arrays for each of eight streams.
    """
    token, blocks, mask = streams.cursors[stream], Index(len(grid.schedule)), (ONE << grid.shift) - ONE
    prefetch(grid.tokens, token + _FAR)
    prefetch(counts.assignments, token + _FAR)
    doc_block = np.uint32(cell) // np.uint32(blocks)
    first_document, first_row = Index(grid.doc_starts[doc_block]), Index(grid.row_starts[cell - doc_block * blocks])
    for step in range(VECTOR + _AHEAD + _AHEAD):
        packed = Index(grid.tokens[token + step])
        streams.word_places[stream * WINDOW + step] = (first_row + (packed & mask)) * VECTOR
        streams.doc_places[stream * WINDOW + step] = (first_document + (packed >> grid.shift)) * width
    fill_uniforms(streams.uniforms, stream * UNIFORMS, key, grid.first_token + token)


@inline
def _score(counts: Counts, weights: Weights, streams: Streams, stream: Any, step: Any, vectors: Any) -> None:
    """Leave the running sums of a token's weights. Later rows are fetched meanwhile, as a burst would stall."""
    token, width, running = stream * WINDOW + step, vectors * VECTOR, zeros()
    word, later_word = streams.word_places[token], streams.word_places[token + _AHEAD]
    document, later_document = streams.doc_places[token], streams.doc_places[token + _AHEAD]
    for vector in range(vectors):
        at = vector * VECTOR
        prefetch(counts.word_topic, later_word + at)
        if not vector & ONE:
            prefetch(counts.doc_topic, later_document + at)
        if vector == vectors - ONE and weights.n_topics <= width - HALF:  # the other half is padding
            scores = widened(
                (floats(load_half(counts.word_topic, word + at)) + weights.beta)
                * (floats(load_half(counts.doc_topic, document + at)) + load_half(weights.alpha, at))
                * load_half(streams.inverses, stream * width + at)
            )
        else:
            scores = (
                (floats(load(counts.word_topic, word + at)) + weights.beta)
                * (floats(load(counts.doc_topic, document + at)) + load(weights.alpha, at))
                * load(streams.inverses, stream * width + at)
            )
        running = running + scores if vector else scores
        store(streams.running, stream * width + at, running)


@inline
def _step(counts: Counts, weights: Weights, streams: Streams, active: Any, step: Any, vectors: Any) -> None:
    """Resample the token `step` places past each active stream's cursor."""
    width = vectors * VECTOR
    for stream in range(active):
        token, topic = stream * WINDOW + step, Index(counts.assignments[streams.cursors[stream] + step])
        counts.word_topic[streams.word_places[token] + topic] -= 1
        counts.doc_topic[streams.doc_places[token] + topic] -= worth(weights.unit)
        move_total(streams, weights, stream * width + topic, -1)

    for stream in range(active):
        _score(counts, weights, streams, stream, step, vectors)

    if active == _ALL:
        store(streams.picks, ZERO, pick_lanes(streams.running, width, streams.uniforms, step))
    else:
        for stream in range(active):
            running = load(streams.running, stream * width + width - VECTOR)
            streams.picks[stream] = pick_lane(running, streams.uniforms[stream * UNIFORMS + step])

    for stream in range(active):
        lane, uniform = Index(streams.picks[stream]), streams.uniforms[stream * UNIFORMS + VECTOR + step]
        topic = pick_place(streams.running, stream * width, lane, vectors, uniform, VECTOR)
        # Rounding in the prefix sum can pick a lane of padding about once in 10⁷ draws.
        streams.picks[stream] = min(topic, weights.n_topics - ONE)

    for stream in range(active):
        token, topic = stream * WINDOW + step, Index(streams.picks[stream])
        counts.assignments[streams.cursors[stream] + step] = topic
        counts.word_topic[streams.word_places[token] + topic] += 1
        counts.doc_topic[streams.doc_places[token] + topic] += worth(weights.unit)
        move_total(streams, weights, stream * width + topic, 1)


@inline
def sample_dense(
    grid: Grid, counts: Counts, weights: Weights, streams: Streams, cells: Any, vectors: Any, key: Index
) -> None:
    """Resample the tokens of some cells, which come longest first, as a stream each."""
    active = Index(len(cells))
    for stream in range(active):
        streams.cursors[stream] = grid.cell_starts[cells[stream]]
    while active:
        left = grid.cell_starts[cells[active - ONE] + 1] - streams.cursors[active - ONE]
        if left == ZERO:
            active -= ONE
            continue
        steps = min(left, VECTOR)
        for stream in range(active):
            _unpack(grid, counts, streams, stream, Index(cells[stream]), vectors * VECTOR, key)
        for step in range(steps):
            if active == _ALL:  # as a constant, which unrolls the loops over streams
                _step(counts, weights, streams, _ALL, step, vectors)
            else:
                _step(counts, weights, streams, active, step, vectors)
        for stream in range(active):
            streams.cursors[stream] += steps

"""The sparse kernel: score only the topics that the word has.

With f_k = (n_dk + α_k) / (n_k + Vβ), the conditional splits into two buckets, as in Yao, Mimno and
McCallum, "Efficient methods for topic model inference on streaming document collections" (2009):

    p(z_i = k | rest) ∝ n_wk f_k + β f_k

f and its sum are made once for each visit to a document and then kept up to date. The first bucket
is scored over the word's list. The second is scored only when the draw lands in it, a few times in
a hundred, which is also the only way that a list grows. Frequent words would have long lists, and
keep full rows instead. Lists stay sorted, so the draw depends on the assignments alone and not on
their history: that is what makes resuming exact.

More than half of the tokens keep their topic. So the present topic is taken out of both buckets
and made a third, and a draw that lands there changes no count. The next token then depends on
nothing that this one computed, and the processor overlaps the two without being given streams.
Lists are short, so their weights lie in eight lanes, not sixteen.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline
from latentia.core.cumulative import half_sums
from latentia.core.random import high_uniform, low_uniform, random_bits
from latentia.core.vector import (
    HALF,
    ONE,
    VECTOR,
    ZERO,
    Index,
    count,
    first,
    floats,
    gather_half,
    half_zeros,
    load,
    load_half,
    prefetch,
    store,
    total,
    zeros,
)
from latentia.topics.sampler.dense import move_total, worth
from latentia.topics.sampler.draw import pick_lane, pick_place
from latentia.topics.sampler.state import COUNT_MASK, TOPIC_SHIFT, Counts, Grid, Streams, Weights

_AHEAD = Index(4)  # how many tokens early a word's row is fetched
_FEW_ROWS = Index(6)  # up to here, comparing every running sum of a lane is quicker than bisection


@inline
def add_listed(table: IntArray, word: Any, topic: Any, width: Any) -> None:
    """Count one more token of `topic` in the list that starts at `word`."""
    entry = np.int32(topic) << TOPIC_SHIFT
    while table[word] < entry:
        word += ONE
    if table[word] >> TOPIC_SHIFT == np.int32(topic):
        table[word] += 1
        return
    entry += 1
    while entry >> TOPIC_SHIFT != np.int32(width):
        table[word], entry = entry, table[word]
        word += ONE


@inline
def _drop_if_empty(table: IntArray, place: Any, width: Any) -> None:
    if table[place] & COUNT_MASK == 0:
        while table[place] >> TOPIC_SHIFT != np.int32(width):
            table[place] = table[place + ONE]
            place += ONE


@inline
def _enter_document(counts: Counts, weights: Weights, streams: Streams, document: Any, vectors: Any) -> Any:
    """Make the document's factors, and return their sum."""
    sums = zeros()
    for vector in range(vectors):
        at = vector * VECTOR
        factors = (floats(load(counts.doc_topic, document + at)) + load(weights.alpha, at)) * load(streams.inverses, at)
        store(streams.factors, at, factors)
        sums = sums + factors
    return np.float64(total(sums))


@inline
def _fetch_documents(counts: Counts, fetched: Any, document: Any, vectors: Any) -> Any:
    """Fetch a little more of the next documents' rows, and say how far. Whole rows would stall the processor."""
    width, line = vectors * VECTOR, VECTOR + VECTOR
    lines = vectors // Index(8) + ONE
    start = min(max(fetched, document + width), document + Index(4) * width)
    for step in range(lines):
        prefetch(counts.doc_topic, start + step * line)
    return start + lines * line


@inline
def _score_list(table: IntArray, streams: Streams, word: Any, topic: Any, width: Any) -> Any:
    """Leave the running sums of a list's weights. Return the last of them, their number and the place of `topic`."""
    running, at, place = half_zeros(), ZERO, word
    while True:
        for _ in range(2):
            entries = load_half(table, word + at)
            place += count(entries < np.int32(topic) << TOPIC_SHIFT)
            running = running + floats(entries & COUNT_MASK) * gather_half(streams.factors, table, word + at)
            store(streams.running, at, running)
            at += HALF
        if table[word + at - ONE] >> TOPIC_SHIFT == np.int32(width) or at == width:
            return running, at, place


@inline
def _score_row(table: IntArray, streams: Streams, word: Any, vectors: Any) -> Any:
    """Leave the running sums of a full row's weights, and return the last of them."""
    running = half_zeros()
    for half in range(vectors + vectors):
        at = half * HALF
        running = running + floats(load_half(table, word + at)) * load_half(streams.factors, at)
        store(streams.running, at, running)
    return running


@inline
def _pick_scored(running: FloatArray, lane: Any, scored: Any, uniform: np.float32) -> Any:
    """Pick one of the weights that lie in a lane."""
    if scored > _FEW_ROWS * HALF:
        return pick_place(running, ZERO, lane, scored // HALF, uniform, HALF)
    final = scored - HALF + lane
    target, place = running[final] * uniform, lane
    for row in range(_FEW_ROWS - ONE):
        place += Index(running[min(lane + row * HALF, final)] <= target) * HALF
    return min(place, final)


@inline
def _draw_smoothing(streams: Streams, topic: Any, bits: Index, vectors: Any) -> Any:
    """Draw any topic but this one, in proportion to its factor."""
    streams.factors[topic] = 0
    running = zeros()
    for vector in range(vectors):
        running = running + load(streams.factors, vector * VECTOR)
        store(streams.running, vector * VECTOR, running)
    return pick_place(streams.running, ZERO, pick_lane(running, high_uniform(bits)), vectors, low_uniform(bits), VECTOR)


@inline
def sample_sparse(
    grid: Grid, counts: Counts, weights: Weights, streams: Streams, cell: Any, vectors: Any, key: Index
) -> None:
    """Resample the tokens of one cell, in the working space of the first stream."""
    width, table, factors, beta = vectors * VECTOR, counts.word_topic, streams.factors, weights.beta
    doc_block, block = divmod(cell, len(grid.schedule))
    first_document, first_row = Index(grid.doc_starts[doc_block]), Index(grid.row_starts[block])
    first_listed, mask = Index(grid.first_listed[block]) * VECTOR, (ONE << grid.shift) - ONE
    entered, fetched, factor_sum = ~ZERO, ZERO, 0.0
    for token in range(grid.cell_starts[cell], grid.cell_starts[cell + 1]):
        word = (first_row + (Index(grid.tokens[token + _AHEAD]) & mask)) * VECTOR
        prefetch(table, word)
        prefetch(table, word + VECTOR)
        packed, old = Index(grid.tokens[token]), Index(counts.assignments[token])
        word, document = (first_row + (packed & mask)) * VECTOR, (first_document + (packed >> grid.shift)) * width
        if document != entered:
            entered, factor_sum = document, _enter_document(counts, weights, streams, document, vectors)
        fetched = _fetch_documents(counts, fetched, document, vectors)

        in_document = np.int32(counts.doc_topic[document + old] - worth(weights.unit))
        inverse = np.float32(1) / (np.float32(streams.totals[old] - 1) + weights.beta_sum)
        with_token, without = factors[old], (np.float32(in_document) + weights.alpha[old]) * inverse
        factors[old] = 0
        listed = word >= first_listed
        if listed:
            running, scored, was = _score_list(table, streams, word, old, width)
            in_word = table[was] & COUNT_MASK
        else:
            running, scored, was = _score_row(table, streams, word, vectors), width, word + old
            in_word = table[was]
        factors[old] = with_token

        others = factor_sum - np.float64(with_token)
        smoothing, staying = np.float32(others) * beta, (np.float32(np.int32(in_word - 1)) + beta) * without
        sums, whole = half_sums(running)
        bits = random_bits(key, grid.first_token + token)
        target = whole * high_uniform(bits) + (smoothing + staying) * high_uniform(bits)
        lane = count(sums <= target)
        streams.picks[0] = lane  # which has it worked out while the branch is still in doubt
        if first(target) >= first(whole) + smoothing:
            continue

        table[was] -= 1
        counts.doc_topic[document + old] = in_document
        streams.totals[old] -= 1
        streams.inverses[old] = inverse
        place = _pick_scored(streams.running, lane, scored, low_uniform(bits)) if lane < HALF else ZERO
        # Rounding can pick a lane with no weight; that goes to the smoothing bucket too.
        if lane < HALF and streams.running[place] > 0:
            topic = Index(table[word + place] >> TOPIC_SHIFT) if listed else place
            table[word + place] += 1
            if in_word == 1 and listed:
                _drop_if_empty(table, was, width)
        else:
            bits = random_bits(~key, grid.first_token + token)
            topic = min(_draw_smoothing(streams, old, bits, vectors), weights.n_topics - ONE)
            if listed:
                _drop_if_empty(table, was, width)
                add_listed(table, word, topic, width)
            else:
                table[word + topic] += 1
        counts.assignments[token], factors[old] = topic, without
        in_document = np.int32(counts.doc_topic[document + topic] + worth(weights.unit))
        counts.doc_topic[document + topic] = in_document
        factor = (np.float32(in_document) + weights.alpha[topic]) * move_total(streams, weights, topic, 1)
        factor_sum = others + np.float64(without) + (np.float64(factor) - np.float64(factors[topic]))
        factors[topic] = factor

"""The sparse kernel: score only the topics that the word has.

With f_k = (n_dk + α_k) / (n_k + Vβ), the conditional splits into two buckets, as in Yao, Mimno and
McCallum, "Efficient methods for topic model inference on streaming document collections" (2009):

    p(z_i = k | rest) ∝ n_wk f_k + β f_k

f and its sum are made once for each visit to a document and then kept up to date. The first bucket
is scored over the word's list. The second is scored only when the draw lands in it, a few times in
a hundred, which is also the only way that a list grows. Frequent words would have long lists, and
keep full rows instead. Lists stay sorted, so the draw depends on the assignments alone and not on
their history: that is what makes resuming exact. Phases interleave as in the dense kernel.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.compile import inline, unrolled
from latentia.core.random import high_uniform, random_bits
from latentia.core.vector import (
    ONE,
    VECTOR,
    ZERO,
    Index,
    count,
    floats,
    gather,
    last,
    load,
    prefetch,
    prefix_sum,
    store,
    zeros,
)
from latentia.topics.sampler.dense import move_total
from latentia.topics.sampler.draw import lane_uniform, pick_lane, pick_place, place_uniform
from latentia.topics.sampler.state import AHEAD, COUNT_MASK, TOPIC_SHIFT, WINDOW, Counts, Grid, Streams, Weights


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
def _enter_document(
    counts: Counts, weights: Weights, streams: Streams, stream: Any, document: Any, vectors: Any
) -> None:
    width = vectors * VECTOR
    total = zeros()
    for vector in range(vectors):
        at = vector * VECTOR
        factors = floats(load(counts.doc_topic, document + at)) + load(weights.alpha, at)
        factors = factors * load(streams.inverses, stream * width + at)
        store(streams.factors, stream * (width + VECTOR) + at, factors)
        total = total + factors
    streams.factor_sums[stream] = last(prefix_sum(total))
    streams.documents[stream] = document


@unrolled
def _fetch_documents(counts: Counts, streams: Streams, stream: Any, document: Any, vectors: Any) -> None:
    """Fetch a little more of the next documents' rows. Whole rows at once would stall the processor."""
    width, line = vectors * VECTOR, VECTOR + VECTOR
    lines = vectors // Index(8) + ONE
    start = min(max(streams.fetched[stream], document + width), document + Index(4) * width)
    for step in range(lines):
        prefetch(counts.doc_topic, start + step * line)
    streams.fetched[stream] = start + lines * line


@inline
def _move(counts: Counts, weights: Weights, streams: Streams, stream: Any, topic: Any, change: int, width: Any) -> None:
    """Add or remove a token in everything but its word's counts."""
    place = streams.documents[stream] + topic
    in_document = np.int32(counts.doc_topic[place]) + change
    counts.doc_topic[place] = in_document
    inverse = move_total(streams, weights, stream * width + topic, change)
    factor = (np.float32(in_document) + weights.alpha[topic]) * inverse
    place = stream * (width + VECTOR) + topic
    streams.factor_sums[stream] += np.float64(factor) - np.float64(streams.factors[place])
    streams.factors[place] = factor


@inline
def _draw_smoothing(streams: Streams, stream: Any, step: Any, uniform: np.float32, vectors: Any) -> Any:
    width = vectors * VECTOR
    running = zeros()
    for vector in range(vectors):
        running = running + load(streams.factors, stream * (width + VECTOR) + vector * VECTOR)
        store(streams.running, stream * width + vector * VECTOR, running)
    lane = pick_lane(running, uniform, np.float32(-0.0))
    return pick_place(streams.running, stream * width, lane, vectors, place_uniform(streams, stream, step))


@unrolled
def step_sparse(
    grid: Grid,
    counts: Counts,
    weights: Weights,
    streams: Streams,
    active: Any,
    step: Any,
    vectors: Any,
    key: Index,
) -> None:
    """Resample the token `step` places past each active stream's cursor."""
    width, table = vectors * VECTOR, counts.word_topic
    for stream in range(active):
        token = streams.cursors[stream] + step
        document, topic = streams.doc_places[stream * WINDOW + step], Index(counts.assignments[token])
        if document != streams.documents[stream]:
            _enter_document(counts, weights, streams, stream, document, vectors)
        _fetch_documents(counts, streams, stream, document, vectors)
        _move(counts, weights, streams, stream, topic, -1, width)
        place = streams.word_places[stream * WINDOW + step]
        if place < streams.first_listed[stream]:
            place += topic
        else:
            passed = VECTOR
            while passed == VECTOR:
                passed = count(load(table, place) < np.int32(topic) << TOPIC_SHIFT)
                place += passed
        table[place] -= 1
        streams.places[stream] = place

    for stream in range(active):
        word, factors, at = streams.word_places[stream * WINDOW + step], stream * (width + VECTOR), ZERO
        running = zeros()
        if word < streams.first_listed[stream]:
            for _ in range(vectors):
                running = running + floats(load(table, word + at)) * load(streams.factors, factors + at)
                store(streams.running, stream * width + at, running)
                at += VECTOR
        else:
            while True:
                in_word = floats(load(table, word + at) & COUNT_MASK)
                running = running + in_word * gather(streams.factors, factors, table, word + at)
                store(streams.running, stream * width + at, running)
                at += VECTOR
                if table[word + at - ONE] >> TOPIC_SHIFT == np.int32(width) or at == width:
                    break
        streams.lengths[stream] = at // VECTOR
        smoothing = np.float32(streams.factor_sums[stream]) * weights.beta
        streams.picks[stream] = pick_lane(running, lane_uniform(streams, stream, step), smoothing)

    for stream in range(active):
        token = streams.cursors[stream] + step
        word, lane = streams.word_places[stream * WINDOW + step], streams.picks[stream]
        listed = word >= streams.first_listed[stream]
        place, uniform = ZERO, place_uniform(streams, stream, step)
        if lane < VECTOR:
            place = pick_place(streams.running, stream * width, lane, streams.lengths[stream], uniform)
        # Rounding can pick a lane with no weight; that goes to the smoothing bucket too.
        if lane < VECTOR and streams.running[stream * width + place] > 0:
            topic = Index(table[word + place] >> TOPIC_SHIFT) if listed else place
            table[word + place] += 1
        else:
            uniform = high_uniform(random_bits(~key, grid.first_token + token))
            topic = min(_draw_smoothing(streams, stream, step, uniform, vectors), weights.n_topics - ONE)
            if listed:
                _drop_if_empty(table, streams.places[stream], width)
                add_listed(table, word, topic, width)
                streams.places[stream] = word  # the first entry has a count: nothing left to drop
            else:
                table[word + topic] += 1
        if listed:
            _drop_if_empty(table, streams.places[stream], width)
        counts.assignments[token] = topic
        _move(counts, weights, streams, stream, topic, 1, width)
        word = streams.word_places[stream * WINDOW + step + AHEAD]
        prefetch(table, word)
        prefetch(table, word + VECTOR)

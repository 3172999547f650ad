"""The dense kernel: score every topic, sixteen at a time.

    p(z_i = k | rest) ∝ (n_wk + β) × (n_dk + α_k) / (n_k + Vβ), counted without token i

One token's removal, scoring and draw each wait for the one before, which leaves most of the
processor idle. So each phase runs over all streams before the next phase begins. Streams share no
counts, so how many there are never changes the result. Cost: O(topics / 16) a token.
"""

from typing import Any

import numpy as np

from latentia.core.compile import inline, unrolled
from latentia.core.vector import ONE, VECTOR, Index, floats, load, prefetch, store, zeros
from latentia.topics.sampler.draw import lane_uniform, pick_lane, pick_place, place_uniform
from latentia.topics.sampler.state import AHEAD, WINDOW, Counts, Streams, Weights


@inline
def move_total(streams: Streams, weights: Weights, place: Any, change: int) -> Any:
    """Change a stream's total for one topic, and return the new reciprocal."""
    total = streams.totals[place] + change
    streams.totals[place] = total
    inverse = np.float32(1) / (np.float32(total) + weights.beta_sum)
    streams.inverses[place] = inverse
    return inverse


@unrolled
def step_dense(counts: Counts, weights: Weights, streams: Streams, active: Any, step: Any, vectors: Any) -> None:
    """Resample the token `step` places past each active stream's cursor."""
    width = vectors * VECTOR
    for stream in range(active):
        token, topic = stream * WINDOW + step, Index(counts.assignments[streams.cursors[stream] + step])
        counts.word_topic[streams.word_places[token] + topic] -= 1
        counts.doc_topic[streams.doc_places[token] + topic] -= 1
        move_total(streams, weights, stream * width + topic, -1)

    for stream in range(active):
        token = stream * WINDOW + step
        word, document = streams.word_places[token], streams.doc_places[token]
        running = zeros()
        for vector in range(vectors):
            at = vector * VECTOR
            scores = (
                (floats(load(counts.word_topic, word + at)) + weights.beta)
                * (floats(load(counts.doc_topic, document + at)) + load(weights.alpha, at))
                * load(streams.inverses, stream * width + at)
            )
            running = running + scores if vector else scores
            store(streams.running, stream * width + at, running)

    for stream in range(active):
        running = load(streams.running, stream * width + width - VECTOR)
        # Adding -0.0 is the one addition that the compiler may drop.
        streams.picks[stream] = pick_lane(running, lane_uniform(streams, stream, step), np.float32(-0.0))

    for stream in range(active):
        lane, uniform = streams.picks[stream], place_uniform(streams, stream, step)
        topic = pick_place(streams.running, stream * width, lane, vectors, uniform)
        # Rounding in the prefix sum can pick a lane of padding about once in 10⁷ draws.
        streams.picks[stream] = min(topic, weights.n_topics - ONE)

    for stream in range(active):
        token, topic = stream * WINDOW + step, streams.picks[stream]
        counts.assignments[streams.cursors[stream] + step] = topic
        counts.word_topic[streams.word_places[token] + topic] += 1
        counts.doc_topic[streams.doc_places[token] + topic] += 1
        move_total(streams, weights, stream * width + topic, 1)
        word, document = streams.word_places[token + AHEAD], streams.doc_places[token + AHEAD]
        for vector in range(vectors):
            prefetch(counts.word_topic, word + vector * VECTOR)
        for line in range((vectors + ONE) >> ONE):
            prefetch(counts.doc_topic, document + (line + line) * VECTOR)

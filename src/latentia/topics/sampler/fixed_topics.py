"""Regressing the passages' priors on covariates after a fit, with the topics held fixed.

    p(z_i = k | rest) ∝ φ_kw × (n_dk + α_dk), counted without token i

Sweeps of this alternate with draws of λ, from a copy of the chain's last state. Passages share no counts, so
threads need no grid. Cost: O(topics / 16) a token.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.random import high_uniform, low_uniform, random_bits, stream_key
from latentia.core.vector import ONE, VECTOR, ZERO, Index, aligned_zeros, load, padded, prefetch, store, zeros
from latentia.text.prepared import Passages
from latentia.topics.sampler.coefficients import CoefficientSampler, draw_tables
from latentia.topics.sampler.document_priors import DocumentPrior, PriorRows, PriorTable, fill_prior
from latentia.topics.sampler.draw import pick_lane, pick_place
from latentia.topics.sampler.layout import Part
from latentia.topics.sampler.sums import add_documents

_BLOCKS = 32
_AHEAD = 2  # how many tokens early a word's row is fetched
_FIRST_DRAWS = 6  # of λ, before any token moves
_LEAST_SWEEPS, _MOST_SWEEPS = 9, 240
_DRAWS_IN_ALL, _DRAWS_A_PASSAGE = 4_000_000, 600  # tokens × sweeps
_TOKENS, _COEFFICIENTS = 22, 23  # what the random streams are for


class FixedSamples(NamedTuple):
    """What the samples have in sum."""

    documents: FloatArray  # (2, documents, topics): the counts, and their squares
    coefficients: FloatArray  # (samples, columns, topics)


class _Tokens(NamedTuple):
    words: IntArray
    offsets: IntArray
    topics: IntArray
    phi: FloatArray  # (words × width,)


@kernel
def _sweep(
    tokens: _Tokens, prior: PriorRows, table: IntArray, edges: IntArray, key: Index, alpha: FloatArray, work: FloatArray
) -> None:
    """`work` has two rows: the running sums of a token's weights, and then n_dk + α_dk."""
    width = Index(len(alpha))
    for passage in range(edges[0], edges[-1]):
        counts = table[passage]
        fill_prior(prior, passage, alpha)
        for topic in range(Index(prior.n_topics)):
            work[width + topic] = counts[topic] + alpha[topic]
        for token in range(tokens.offsets[passage], tokens.offsets[passage + 1]):
            old, word, running = Index(tokens.topics[token]), Index(tokens.words[token]) * width, zeros()
            later = Index(tokens.words[min(token + _AHEAD, len(tokens.words) - 1)]) * width
            counts[old] -= 1
            work[width + old] = counts[old] + alpha[old]
            for at in range(ZERO, width, VECTOR):
                prefetch(tokens.phi, later + at)
                running = running + load(tokens.phi, word + at) * load(work, width + at)
                store(work, at, running)
            bits = random_bits(key, token)
            lane = Index(pick_lane(running, high_uniform(bits)))
            new = min(
                pick_place(work, ZERO, lane, width // VECTOR, low_uniform(bits), VECTOR), Index(prior.n_topics) - ONE
            )
            counts[new] += 1
            work[width + new] = counts[new] + alpha[new]
            tokens.topics[token] = new


def sweeps_needed(lengths: IntArray) -> int:
    """Return how many sweeps to make. A short passage leans on its prior, so that the two take longer to settle."""
    wanted = max(_DRAWS_IN_ALL, _DRAWS_A_PASSAGE * np.count_nonzero(lengths)) // lengths.sum()
    return int(np.clip(wanted, _LEAST_SWEEPS, _MOST_SWEEPS))


def _count(topics: IntArray, lengths: IntArray, width: int) -> IntArray:
    table = np.zeros((len(lengths), width), np.int32)
    np.add.at(table.ravel(), np.repeat(np.arange(len(lengths)) * width, lengths) + topics, np.int32(1))
    return table


def sample_with_fixed_topics(
    phi: FloatArray,
    words: IntArray,
    passages: Passages,
    assignments: IntArray,
    prior: DocumentPrior,
    *,
    seed: int,
    threads: int,
) -> FixedSamples:
    """Sample the tokens' topics and λ, starting from these. The first third of the sweeps is burn-in."""
    assert prior.features
    n_topics, n_words = phi.shape
    width, lengths = padded(n_topics), np.diff(passages.offsets)
    by_word = aligned_zeros(n_words * width, np.float32)
    by_word.reshape(n_words, width)[:, :n_topics] = (phi / phi.max(axis=0)).T  # scaled clear of underflow
    tokens = _Tokens(np.require(words, np.int32, ["C", "W"]), passages.offsets, assignments.astype(np.uint16), by_word)
    counts = _count(assignments, lengths, width)
    table = PriorTable(counts, Part.whole(words, passages.offsets, _BLOCKS), 0, min(threads, _BLOCKS))
    table.set_prior(prior)
    sampler = CoefficientSampler(prior.features, lengths, prior.guide is None, threads)
    sums = np.zeros((2, len(passages.of_document) - 1, n_topics), np.float32)
    draws = []

    def sweep(key: np.uint64) -> None:
        table.over_blocks(
            lambda _, edges, alpha: _sweep(
                tokens, table.rows, counts, edges, key, alpha, aligned_zeros(2 * width, np.float32)
            )
        )

    n_sweeps = sweeps_needed(lengths)
    for step in range(_FIRST_DRAWS + n_sweeps):
        drawn = sampler.draw(prior, lambda key: [draw_tables(table, key)], stream_key(seed, _COEFFICIENTS, step))
        prior = prior._replace(coefficients=drawn)
        table.set_coefficients(drawn)
        if step >= _FIRST_DRAWS:
            sweep(stream_key(seed, _TOKENS, step))
        if step >= _FIRST_DRAWS + n_sweeps // 3:
            add_documents(counts, passages.of_document, np.zeros(width, np.float32), sums)
            draws.append(drawn)
    return FixedSamples(sums, np.array(draws))

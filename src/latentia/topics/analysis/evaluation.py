"""How well a model predicts documents that it was not fitted on.

Both estimators are from Wallach, Murray, Salakhutdinov and Mimno, "Evaluation methods for topic
models" (2009), and neither sees a word before scoring it.

*Document completion* infers a passage's topic shares from a random half of its tokens, and scores
the other half.

*Left-to-right* multiplies p(w_n | w_1 … w_n−1) along the passage, averaging each factor over
particles that hold topics for the earlier tokens. Here the particles are weighted and resampled,
which the paper's are not, so the estimate converges to the true probability; and each step redraws
a few earlier topics instead of all, so the cost is O(tokens × particles × topics).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.errors import InputError, whole_number
from latentia.core.random import random_bits, stream_key, uniform
from latentia.core.threads import thread_map
from latentia.text.tokens import Tokens
from latentia.topics.analysis.inference import batches, expected_counts

PARTICLES = 30
_REDRAWN = 3  # earlier tokens at each step
_HALVES, _PARTICLES = 10, 11  # what a random stream is for


class Scores(NamedTuple):
    """What was scored in each passage."""

    log_likelihoods: FloatArray
    n_tokens: IntArray

    @property
    def perplexity(self) -> float:
        """The inverse of a token's mean probability, on the log scale."""
        return math.exp(-self.log_likelihoods.sum() / self.n_tokens.sum())


@kernel
def _choose_halves(offsets: IntArray, key: np.uint64, scored: BoolArray) -> None:
    for passage in range(len(offsets) - 1):
        start, length = offsets[passage], offsets[passage + 1] - offsets[passage]
        wanted, own_key = length // 2, random_bits(key, length)
        for place in range(length):
            if uniform(random_bits(own_key, place)) * (length - place) < wanted:
                scored[start + place] = True
                wanted -= 1


def split_halves(passages: Tokens, seed: int) -> tuple[Tokens, Tokens]:
    """Return the tokens to infer from and those to score.

    The split is random, not by turns: in a bag of words, turns would put every repeated word in both halves.
    """
    scored = np.zeros(len(passages.words), bool)
    _choose_halves(passages.offsets, stream_key(seed, _HALVES), scored)
    return passages.keep(~scored), passages.keep(scored)


@kernel
def _score(words: IntArray, offsets: IntArray, by_word: FloatArray, theta: FloatArray, scores: FloatArray) -> None:
    for passage in range(len(scores)):
        for token in range(offsets[passage], offsets[passage + 1]):
            probability = 0.0
            for topic in range(theta.shape[1]):
                probability += theta[passage, topic] * by_word[words[token], topic]
            scores[passage] += math.log(probability)


def complete_documents(phi: FloatArray, alpha: FloatArray, passages: Tokens, seed: int, threads: int) -> Scores:
    """Score half of each passage, given the other half."""
    seen, scored = split_halves(passages, seed)
    if not len(scored.words):
        raise InputError("No document has two words that the model knows, so there is nothing to score.")
    theta = expected_counts(phi, alpha, seen, threads) + alpha
    theta /= theta.sum(axis=1, keepdims=True)
    scores = np.zeros(len(theta))
    _score(scored.words, scored.offsets, np.ascontiguousarray(phi.T), theta, scores)
    return Scores(scores, np.diff(scored.offsets))


class _Particles(NamedTuple):
    topics: IntArray  # (particles, tokens)
    counts: FloatArray  # (particles, topics): n_k + α_k
    weights: FloatArray  # they add up to one between steps
    children: IntArray
    running: FloatArray  # (topics,)


@inline
def _draw(particles: _Particles, particle: int, place: Any, phi: FloatArray, bits: np.uint64) -> float:
    """Give one token a topic from its conditional, and return the conditional's sum."""
    counts, total = particles.counts[particle], 0.0
    for topic in range(len(counts)):
        total += counts[topic] * phi[topic]
        particles.running[topic] = total
    target, chosen = uniform(bits) * total, 0
    for topic in range(len(counts) - 1):
        chosen += int(particles.running[topic] <= target)
    particles.topics[particle, place] = chosen
    counts[chosen] += 1
    return total


@inline
def _resample(particles: _Particles, n_placed: int, bits: np.uint64) -> None:
    """Replace light particles by copies of heavy ones, by systematic resampling."""
    size, reach, given = len(particles.weights), uniform(bits), 0
    for particle in range(size):
        reach += size * particles.weights[particle]
        particles.children[particle] = (min(int(reach), size) if particle < size - 1 else size) - given
        given += particles.children[particle]
    parent = 0
    for particle in range(size):
        particles.weights[particle] = 1 / size
        if particles.children[particle] == 0:
            while particles.children[parent] < 2:
                parent += 1
            particles.children[parent] -= 1
            for place in range(n_placed):
                particles.topics[particle, place] = particles.topics[parent, place]
            for topic in range(particles.counts.shape[1]):
                particles.counts[particle, topic] = particles.counts[parent, topic]


@kernel
def _filter(words: IntArray, by_word: FloatArray, alpha: FloatArray, key: np.uint64, particles: _Particles) -> float:
    size, score, prior = len(particles.weights), 0.0, 0.0
    particles.weights[:] = 1 / size
    for topic in range(len(alpha)):
        particles.counts[:, topic] = alpha[topic]
        prior += alpha[topic]
    for place in range(len(words)):
        step_key, probability, squares = random_bits(key, place), 0.0, 0.0
        for particle in range(size):
            own_key = random_bits(step_key, particle)
            for turn in range(min(place, _REDRAWN)):
                earlier = int(uniform(random_bits(own_key, 2 * turn + 1)) * place)
                particles.counts[particle, particles.topics[particle, earlier]] -= 1
                _draw(particles, particle, earlier, by_word[words[earlier]], random_bits(own_key, 2 * turn + 2))
            total = _draw(particles, particle, place, by_word[words[place]], random_bits(own_key, 0))
            particles.weights[particle] *= total / (place + prior)
            probability += particles.weights[particle]
        score += math.log(probability)
        for particle in range(size):
            particles.weights[particle] /= probability
            squares += particles.weights[particle] ** 2
        if squares * size > 2:  # fewer than half of the particles count
            _resample(particles, place + 1, random_bits(step_key, size))
    return score


def left_to_right(
    phi: FloatArray, alpha: FloatArray, passages: Tokens, seed: int, threads: int, n_particles: int = PARTICLES
) -> Scores:
    """Estimate log p(words) of each passage."""
    size, lengths = whole_number(n_particles, "n_particles", 1, 1_000_000), np.diff(passages.offsets)
    by_word, key, scores = np.ascontiguousarray(phi.T), stream_key(seed, _PARTICLES), np.zeros(len(lengths))

    def score(batch: range) -> None:
        topics = np.zeros((size, lengths[batch.start : batch.stop].max()), np.uint16)
        particles = _Particles(
            topics, np.zeros((size, len(phi))), np.zeros(size), np.zeros(size, np.int64), alpha.copy()
        )
        for passage in batch:
            words = passages.words[passages.offsets[passage] : passages.offsets[passage + 1]]
            scores[passage] = _filter(words, by_word, alpha, key ^ np.uint64(words.sum()), particles)

    thread_map(score, batches(passages.offsets, size * len(phi) // 8 + 1), threads)
    return Scores(scores, lengths)

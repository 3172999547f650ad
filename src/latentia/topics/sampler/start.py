"""Where a chain starts.

From a random start, a chain often puts two themes into one topic and splits a third between two,
and no number of sweeps mends that. The *warm start* samples more topics than are wanted for a few
sweeps, so that every theme has room, and then merges the most similar until the number is right.
Its priors grow with each sweep, which dissolves the topics that little holds together. Those are then
the ones that are merged away, and the rest are more coherent. A small true topic can dissolve too,
so where topics are few and each counts, some sweeps under small priors let it form again first.
"""

from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.random import random_bits, stream_key, uniform
from latentia.core.vector import Index
from latentia.topics.sampler.chain import REVIEW_EVERY, Chain
from latentia.topics.sampler.layout import topic_type
from latentia.topics.sampler.plan import Plan, State

WARM_UP_TO = 300  # topics; with more, one misplaced topic matters little
_WARM_SWEEPS = 30
_REFORMING_UP_TO = 40  # topics; with more, what forms again is mostly incoherent
_GROWING_SWEEPS, _REFORMING_SWEEPS = 24, 16  # of a start that has both
_MOST_EXTRA = 60  # topics
_LEAST_BETA = 0.1  # for a plan that names none
_ALPHA_PART, _LEAST_LOOSE_ALPHA, _MOST_ALPHA = 0.2, 0.1, 2.0
_BETA_PART, _LEAST_LOOSE_BETA, _MOST_BETA = 0.13, 0.01, 0.1
_WARM_LOOSENESS = 2, 6  # where the warm start's priors begin, and what they grow to
_SAMPLED_SWEEPS = 150  # in a short chain, a longer average predicts better than a longer burn-in
_COMPARED = 10_000  # the most words, and the most passages, by which topics are compared
_SCALE = 2.0**20
_START = 0  # what the random stream is for


@kernel
def _draw(key: Index, words: IntArray, offsets: IntArray, seeded: IntArray, n_topics: int, topics: IntArray) -> None:
    for passage in range(len(offsets) - 1):
        start, length = offsets[passage], offsets[passage + 1] - offsets[passage]
        chosen, n_seeds = start, 0
        for token in range(start, start + length):
            if seeded[words[token]] >= 0:
                n_seeds += 1
                if uniform(random_bits(~key, token)) * n_seeds < 1:  # any of them, with equal chance
                    chosen = token
        for token in range(start, start + length):
            draw = uniform(random_bits(key, token)) * (2 if n_seeds else 1)
            topics[token] = int(draw * n_topics) if draw < 1 else seeded[words[chosen]]


def random_topics(words: IntArray, offsets: IntArray, n_words: int, plan: Plan) -> IntArray:
    """Return a random topic for each token. Half of a passage that has a seed word goes to that word's topic."""
    seeded, topics = np.full(n_words, -1), np.empty(len(words), topic_type(plan.n_topics))
    seeded[plan.anchors[:, 0]] = plan.anchors[:, 1]
    _draw(stream_key(plan.seed, _START, plan.chain), words, offsets, seeded, plan.n_topics, topics)
    return topics


def loose_priors(
    words: IntArray, offsets: IntArray, n_words: int, n_topics: int, looseness: int = 1
) -> tuple[float, float]:
    """Return an α and a β to start from, each of which adds up to a fixed part of the counts that it smooths.

    Small priors tie words and passages to their first topics, before those mean anything. Under much larger
    ones, small topics lose all their tokens. `looseness` multiplies the parts and the upper bounds.
    """
    n_passages = int(np.count_nonzero(np.diff(offsets)))
    alpha = max(_LEAST_LOOSE_ALPHA, looseness * min(_ALPHA_PART * len(words) / (n_topics * n_passages), _MOST_ALPHA))
    beta = max(_LEAST_LOOSE_BETA, looseness * min(_BETA_PART * len(words) / (n_topics * n_words), _MOST_BETA))
    return float(f"{alpha:.2g}"), float(f"{beta:.2g}")


def _roomy_size(n_topics: int) -> int:
    return n_topics + min(n_topics, _MOST_EXTRA)


def with_warm_start(words: IntArray, offsets: IntArray, n_words: int, plan: Plan) -> Plan:
    """Return a new chain's plan with a warm start, if it suits one. Its topics are then formed when it begins."""
    if not (plan.learn_priors and 1 < plan.n_topics <= WARM_UP_TO):
        return plan
    size = _roomy_size(plan.n_topics)
    first, last = (loose_priors(words, offsets, n_words, size, looseness) for looseness in _WARM_LOOSENESS)
    return plan._replace(
        warm_start=True,
        warm_priors=first,
        last_warm_priors=last,
        learn_alpha_from=REVIEW_EVERY,
        sampled_sweeps=_SAMPLED_SWEEPS,
    )


def roomy_start(words: IntArray, offsets: IntArray, n_words: int, plan: Plan, state: State) -> tuple[Plan, State]:
    """Return the plan and the state of the chain with extra topics that the warm start runs."""
    roomy = plan._replace(n_topics=_roomy_size(plan.n_topics), sparse=False, learn_priors=False)
    alpha, beta = plan.warm_priors or (state.alpha.mean(), max(state.beta, _LEAST_BETA))
    return roomy, State(random_topics(words, offsets, n_words, roomy), np.full(roomy.n_topics, alpha), beta)


def reforms_topics(plan: Plan) -> bool:
    """Whether a plan's warm start ends under small priors."""
    return plan.last_warm_priors is not None and plan.n_topics <= _REFORMING_UP_TO


def count_warm_sweeps(plan: Plan) -> int:
    """Return the length of a plan's warm start."""
    return _GROWING_SWEEPS + _REFORMING_SWEEPS if reforms_topics(plan) else _WARM_SWEEPS


def warm_sweeps(chain: Chain, plan: Plan) -> Iterator[None]:
    """Make the sweeps of the chain with extra topics, pausing often. Its priors grow by a constant factor."""
    first = chain.alpha[0], chain.beta
    growth = np.divide(plan.last_warm_priors or first, first)
    n_growing = _GROWING_SWEEPS if reforms_topics(plan) else _WARM_SWEEPS
    for sweep in range(count_warm_sweeps(plan)):
        if sweep < n_growing:
            alpha, chain.beta = (first * growth ** (sweep / (n_growing - 1))).tolist()
        else:
            alpha, chain.beta = max(first[0] / 2, _LEAST_LOOSE_ALPHA), first[1]
        chain.alpha = np.full(chain.plan.n_topics, alpha)
        yield from chain.advance(sweep + 1)


def _profiles(counts: IntArray) -> FloatArray:
    """Return the roots of topics' shares as whole numbers, whose products add up the same in any order."""
    return np.rint(_SCALE * np.sqrt(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)))


def merged_topics(chain: Chain, n_topics: int) -> IntArray:
    """Return the chain's assignments with its topics merged, the cheapest pair first.

    Merging costs n_i n_j / (n_i + n_j) × (1 − overlap in words) × (1 − overlap in passages), with
    overlaps as Bhattacharyya coefficients: small topics go first, and those alike on either side.
    Seeded topics keep their numbers, and are never merged with each other.
    """
    size, frequent = chain.plan.n_topics, np.argsort(-chain.frequencies, kind="stable")[:_COMPARED]
    by_word, by_passage = zip(
        *chain.team.each("excerpts", frequent, len(chain.whole.offsets) // _COMPARED + 1), strict=True
    )
    sides, masses = (np.sum(by_word, axis=0), np.hstack(by_passage)), chain.totals()[:size] + 1.0
    profiles = list(map(_profiles, sides))
    apart = _SCALE**2 - np.array([profile @ profile.T for profile in profiles])
    seeded, into = np.isin(np.arange(size), chain.plan.anchors[:, 1]), np.arange(size)
    barred = np.outer(seeded, seeded) | np.eye(size, dtype=bool)
    for _ in range(size - n_topics):
        costs = apart[0] * apart[1] * np.outer(masses, masses) / np.add.outer(masses, masses)
        pair = divmod(int(np.where(barred, np.inf, costs).argmin()), size)
        kept, gone = pair[::-1] if seeded[pair[1]] else pair
        masses[kept] += masses[gone]
        for counts, profile, distances in zip(sides, profiles, apart, strict=True):
            counts[kept] += counts[gone]
            profile[kept] = _profiles(counts[kept])
            distances[kept] = distances[:, kept] = _SCALE**2 - profile @ profile[kept]
        barred[gone] = barred[:, gone] = True
        into[into == gone] = kept
    numbers = np.arange(size, dtype=np.uint16)
    numbers[np.unique(into[into >= n_topics])] = np.setdiff1d(np.arange(n_topics), into)
    topics = chain.state().assignments
    for first in range(0, len(topics), 1 << 20):  # in place, as memory peaks here
        topics[first : first + (1 << 20)] = numbers[into][topics[first : first + (1 << 20)]]
    return topics

"""The passes for two to four states, which is what most models have.

A step waits for the one before it, and with so few states that wait is all that it costs. Plain numbers in
registers halve it, as they need no shuffling between lanes. `k` is a constant wherever these are inlined, so
the work for states that do not exist folds away. The floors and checks are those of `scaled`.
"""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import fused, inline
from latentia.core.elementary import restorer
from latentia.core.vector import DOUBLES, ONE, ZERO, Index
from latentia.hmm.kernels.arrays import (
    FLOOR,
    LEAST_OVERLAP,
    LEAST_SHARE,
    LEAST_SUM,
    SMALL,
    Chain,
    Evidence,
    Work,
    unscaled_log,
)

Four = tuple[float, float, float, float]
Square = tuple[Four, Four, Four, Four]

_TWO, _THREE = Index(2), Index(3)


@inline
def _read(table: FloatArray, at: np.uint64, k: int) -> Four:
    return table[at], table[at + ONE], table[at + _TWO] if k > 2 else 0.0, table[at + _THREE] if k > 3 else 0.0


@inline
def _write(table: FloatArray, at: np.uint64, values: Four, k: int) -> None:
    table[at], table[at + ONE] = values[0], values[1]
    if k > 2:
        table[at + _TWO] = values[2]
    if k > 3:
        table[at + _THREE] = values[3]


@inline
def _square(rows: FloatArray, k: int) -> Square:
    return _read(rows[0], ZERO, k), _read(rows[1], ZERO, k), _read(rows[2], ZERO, k), _read(rows[3], ZERO, k)


@inline
def _all(x: float) -> Four:
    return x, x, x, x


@fused
def _times(a: Four, b: Four) -> Four:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@fused
def _plus(a: Four, b: Four) -> Four:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@fused
def _sum(a: Four, k: int) -> float:
    return a[0] + a[1] if k == 2 else a[0] + a[1] + (a[2] if k == 3 else a[2] + a[3])


@inline
def _product(rows: Square, a: Four, k: int) -> Four:
    first, second = _sum(_times(rows[0], a), k), _sum(_times(rows[1], a), k)
    return first, second, _sum(_times(rows[2], a), k), _sum(_times(rows[3], a), k)


@inline
def _add_outer(sums: Square, a: Four, b: Four) -> Square:
    first, second = _plus(sums[0], _times(_all(a[0]), b)), _plus(sums[1], _times(_all(a[1]), b))
    return first, second, _plus(sums[2], _times(_all(a[2]), b)), _plus(sums[3], _times(_all(a[3]), b))


@inline
def _above(a: Four, least: float) -> Four:
    first, second = a[0] if a[0] > least else 0.0, a[1] if a[1] > least else 0.0
    return first, second, a[2] if a[2] > least else 0.0, a[3] if a[3] > least else 0.0


@inline
def _forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, k: int) -> bool:
    stride, shift, into = Index(evidence.logs.shape[1]), Index(which * k), _square(chain.back[which], k)
    expected, likelihood, mass, doublings = _read(chain.start[which], ZERO, k), 0.0, 1.0, 0
    for step in range(Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])):
        row = Index(evidence.rows[step])
        alpha = _plus(_times(expected, _read(evidence.scaled, row * stride + shift, k)), _all(FLOOR))
        if len(work.states):
            _write(work.states, step * Index(k), alpha, k)
        likelihood, mass = likelihood + evidence.tops[row, Index(which)], _sum(alpha, k)
        if mass < SMALL:
            if mass < LEAST_SUM:
                return False
            factor, exponent = restorer(mass)
            alpha, mass, doublings = _times(alpha, _all(factor)), mass * factor, doublings + exponent
        expected = _product(into, alpha, k)
    work.likelihoods[sequence] = likelihood + unscaled_log(mass, doublings)
    return True


@inline
def _backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, k: int) -> bool:
    stride, shift, out_of = Index(evidence.logs.shape[1]), Index(which * k), _square(chain.forth[which], k)
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    beta, ahead, factor = _all(1.0), _all(0.0), 1.0
    moves = ahead, ahead, ahead, ahead
    for done in range(last - first):
        step = last - ONE - done
        alpha = _read(work.states, step * Index(k), k)
        both = _times(alpha, beta)
        overlap = _sum(both, k)
        if overlap < LEAST_OVERLAP * factor:
            return False
        share = _all(1 / overlap)
        _write(work.states, step * Index(k), _times(_above(both, LEAST_SHARE * factor), share), k)
        if len(work.moves):
            moves = _add_outer(moves, _times(alpha, share), ahead)
        seen = _read(evidence.scaled, Index(evidence.rows[step]) * stride + shift, k)
        ahead, factor = _plus(_times(beta, seen), _all(FLOOR)), 1.0
        mass = _sum(ahead, k)
        if mass < SMALL:
            factor = work.vectors[1, 0] = 1 / mass  # the store keeps this a branch, so that the next step need not wait
            ahead = _times(ahead, _all(factor))
        beta = _product(out_of, ahead, k)
    for state in range(k if len(work.moves) else 0):
        _write(work.pending[state], ZERO, moves[state], k)
    return True


@inline
def both_ways(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, k: int) -> bool:
    """Run forward-backward on one sequence, and say whether the result can be trusted."""
    done = _forward(chain, evidence, which, sequence, work, k)
    return done and (not len(work.states) or _backward(chain, evidence, which, sequence, work, k))


@inline
def _best(scores: Four, moves: Four, k: int, pointers: IntArray, at: np.uint64) -> float:
    ways = _plus(scores, moves)
    best, origin = ways[1] if ways[1] > ways[0] else ways[0], int(ways[1] > ways[0])
    for state in range(2, k):
        best, origin = ways[state] if ways[state] > best else best, max(origin, state * int(ways[state] > best))
    pointers[at] = origin
    return best


@inline
def best_steps(logs: Chain, evidence: Evidence, which: int, sequence: int, pointers: IntArray, k: int) -> Four:
    """Write Viterbi's pointers for one sequence, and return its last scores."""
    stride, shift, into = Index(evidence.logs.shape[1]), Index(which * k), _square(logs.back[which], k)
    first = Index(evidence.offsets[sequence])
    seen = _read(evidence.scaled, Index(evidence.rows[first]) * stride + shift, k)
    scores = _plus(_read(logs.start[which], ZERO, k), seen)
    for step in range(first + ONE, Index(evidence.offsets[sequence + 1])):
        at = step * DOUBLES
        best = (
            _best(scores, into[0], k, pointers, at),
            _best(scores, into[1], k, pointers, at + ONE),
            _best(scores, into[2], k, pointers, at + _TWO) if k > 2 else 0.0,
            _best(scores, into[3], k, pointers, at + _THREE) if k > 3 else 0.0,
        )
        scores = _plus(best, _read(evidence.scaled, Index(evidence.rows[step]) * stride + shift, k))
    return scores

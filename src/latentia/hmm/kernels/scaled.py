"""Forward-backward in ordinary arithmetic, with a proof for each sequence that nothing underflowed.

α and β are rescaled only when they grow small, so no division lies between one step and the next.
Every entry also gets FLOOR added. That keeps slow subnormal numbers away, and makes α and β upper
bounds: what was added at step t is at most FLOOR / Σ_i α_t(i) β_t(i) of the likelihood. Where that is not
negligible, the sequence is done again on logarithms.
"""

import math

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import DOUBLES, ONE, ZERO, Index, filled, load, store, total
from latentia.hmm.kernels.arrays import BATCH, FLOOR, Chain, Evidence, Work
from latentia.hmm.kernels.exact import exact_backward, exact_forward

_SMALL, _LEAST_SUM, _LEAST_OVERLAP = 1e-9, 1e-70, 1e-100
_NOTHING = 1e-100  # a filtered posterior below this may be the floor's alone
_TWO, _THREE, _FOUR, _BATCH = Index(2), Index(3), Index(4), Index(BATCH)


@inline
def _product(vector: FloatArray, matrix: FloatArray, k: np.uint64, lane: np.uint64 | int) -> FloatArray:
    """Return eight entries of vector × matrix. Four sums run at once, since each addition waits for the last."""
    width = Index(len(matrix))
    first, second = load(matrix, lane) * vector[0], load(matrix, width + lane) * vector[1]
    third, fourth = load(matrix, _TWO * width + lane) * vector[2], load(matrix, _THREE * width + lane) * vector[3]
    for i in range(_FOUR, k, _FOUR):
        at = i * width + lane
        first = first + load(matrix, at) * vector[i]
        second = second + load(matrix, at + width) * vector[i + ONE]
        third = third + load(matrix, at + _TWO * width) * vector[i + _TWO]
        fourth = fourth + load(matrix, at + _THREE * width) * vector[i + _THREE]
    return (first + second) + (third + fourth)


@inline
def _forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> bool:
    k, width, stride = Index(chain.k), Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    now, before, forth, states = work.vectors[0], work.vectors[1], chain.forth[which], work.states
    likelihood, factor, mass = 0.0, 1.0, 1.0
    for step in range(first, last):
        row, sums = Index(evidence.rows[step]), filled(0.0)
        for lane in range(ZERO, width, DOUBLES):
            expected = _product(before, forth, k, lane) if step > first else load(chain.start[which], lane)
            own = expected * (load(evidence.scaled, row * stride + Index(which) * k + lane) * factor) + FLOOR
            store(now, lane, own)
            sums = sums + own
            if len(states) and step + DOUBLES < last:  # what spills over is overwritten by the next steps
                store(states, step * k + lane, own)
        if len(states) and step + DOUBLES >= last:
            for state in range(k):
                states[step * k + state] = now[state]
        mass, factor = total(sums), 1.0
        likelihood += evidence.tops[row, which]
        if len(work.filtered):
            for state in range(k):
                work.filtered[step * k + state] = now[state] / mass if now[state] > _NOTHING * mass else 0.0
        if mass < _SMALL:
            if mass < _LEAST_SUM:
                return False
            likelihood, factor = likelihood + math.log(mass), 1 / mass
        now, before = before, now
    work.likelihoods[sequence] = likelihood + math.log(mass * factor)
    return True


@inline
def _add_moves(work: Work, k: np.uint64, size: np.uint64) -> None:
    """Add the outer products of a batch of α and of what lay ahead, so that the table is passed over once for all."""
    width, rows = Index(work.pending.shape[1]), work.vectors
    for i in range(k):
        for lane in range(ZERO, width, DOUBLES):
            sums = load(work.pending, i * width + lane)
            for at in range(_TWO, _TWO + size):
                sums = sums + load(rows, at * width + lane) * rows[at + _BATCH, i]
            store(work.pending, i * width + lane, sums)


@inline
def _backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> bool:
    k, width, stride = Index(chain.k), Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    ahead, both, back, states = work.vectors[0], work.vectors[1], chain.back[which], work.states
    fresh, kept = work.vectors[2 * BATCH + 2], work.vectors[2 * BATCH + 3]
    factor, size = 1.0, ZERO
    for done in range(last - first):
        step = last - ONE - done
        row, overlaps, sums = Index(evidence.rows[step]), filled(0.0), filled(0.0)
        for lane in range(ZERO, width, DOUBLES):
            beta = _product(ahead, back, k, lane) * factor if done else load(kept, lane)
            alpha = load(states, step * k + lane)  # lanes past k hold other steps, and meet zeros
            following = beta * load(evidence.scaled, row * stride + Index(which) * k + lane) + FLOOR
            store(fresh, lane, following)
            store(both, lane, alpha * beta)
            if len(work.moves):
                store(work.vectors, (_TWO + _BATCH + size) * width + lane, alpha)
            overlaps, sums = overlaps + alpha * beta, sums + following
        overlap = total(overlaps)
        if overlap < _LEAST_OVERLAP * factor:
            return False
        share = 1 / overlap
        for state in range(k):
            states[step * k + state] = both[state] * share if both[state] > 1e-130 * factor else 0.0
        if len(work.moves) and done:
            for lane in range(ZERO, width, DOUBLES):
                store(work.vectors, (_TWO + size) * width + lane, load(ahead, lane) * (share * factor))
            size += ONE
            if size == _BATCH or step == first:
                _add_moves(work, k, size)
                size = ZERO
        mass = total(sums)
        factor = 1 / mass if mass < _SMALL else 1.0
        ahead, fresh = fresh, ahead
    return True


@kernel
def smooth(chain: Chain, evidence: Evidence, which: int, first: int, last: int, work: Work) -> None:
    """Run forward-backward on these sequences. Without room for the states, the chain must be dense."""
    k, ones = chain.k, work.vectors[2 * BATCH + 3]
    ones[:k] = 1
    for sequence in range(first, last):
        done = (chain.dense or not len(work.filtered)) and _forward(chain, evidence, which, sequence, work)
        if done and len(work.states):
            done = _backward(chain, evidence, which, sequence, work)
        for i in range(k if len(work.moves) else 0):
            for j in range(k):
                work.moves[i, j] += work.pending[i, j] * chain.forth[which, i, j] if done else 0.0
                work.pending[i, j] = 0
        if not done:
            if exact_forward(chain, evidence, which, sequence, work) < 0 and len(work.states):
                exact_backward(chain, evidence, which, sequence, work)
            elif len(work.states):
                work.states[evidence.offsets[sequence] * k : evidence.offsets[sequence + 1] * k] = 0
            work.vectors[:4] = 0  # no infinity may stay where it could meet a zero


@kernel
def gather(evidence: Evidence, which: int, work: Work, shares: FloatArray, counts: FloatArray) -> None:
    """Add a start's posteriors to the shares of the steps' rows, and its first states and moves to its counts."""
    k = Index(counts.shape[2])
    for step in range(Index(len(evidence.rows))):
        row = Index(evidence.rows[step])
        for state in range(k):
            shares[row, Index(which) * k + state] += work.states[step * k + state]
    for sequence in range(len(evidence.offsets) - 1):
        for state in range(k):
            counts[0, which, state] += work.states[Index(evidence.offsets[sequence]) * k + state]
    for i in range(k):
        for state in range(k):
            counts[ONE + i, which, state], work.moves[i, state] = work.moves[i, state], 0


@kernel
def expect_starts(
    chain: Chain,
    evidence: Evidence,
    span: tuple[int, int],
    work: Work,
    shares: FloatArray,
    counts: FloatArray,
    objectives: FloatArray,
) -> None:
    """Take the E step of a span of starts."""
    for which in range(span[0], span[1]):
        smooth(chain, evidence, which, np.int64(0), len(evidence.offsets) - 1, work)  # type: ignore[arg-type]
        gather(evidence, which, work, shares, counts)
        for likelihood in work.likelihoods:
            objectives[which] += likelihood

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
from latentia.core.elementary import restorer
from latentia.core.vector import (
    DOUBLES,
    ONE,
    ZERO,
    Index,
    filled,
    first_lanes,
    load,
    multiply_add,
    repeated,
    store,
    store_where,
    total,
    where,
)
from latentia.hmm.kernels import few
from latentia.hmm.kernels.arrays import (
    BATCH,
    FLOOR,
    LEAST_OVERLAP,
    LEAST_SHARE,
    LEAST_SUM,
    SMALL,
    Chain,
    Evidence,
    Work,
    pack_rows,
)
from latentia.hmm.kernels.exact import exact_backward, exact_forward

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
        first = multiply_add(load(matrix, at), filled(vector[i]), first)
        second = multiply_add(load(matrix, at + width), filled(vector[i + ONE]), second)
        third = multiply_add(load(matrix, at + _TWO * width), filled(vector[i + _TWO]), third)
        fourth = multiply_add(load(matrix, at + _THREE * width), filled(vector[i + _THREE]), fourth)
    return (first + second) + (third + fourth)


@inline
def _four(vector: FloatArray, matrix: FloatArray, i: int) -> FloatArray:
    at = Index(i) * DOUBLES
    low = load(matrix, at) * repeated(vector, i)
    low = multiply_add(load(matrix, at + DOUBLES), repeated(vector, i + 1), low)
    at += _TWO * DOUBLES
    high = load(matrix, at) * repeated(vector, i + 2)
    return low + multiply_add(load(matrix, at + DOUBLES), repeated(vector, i + 3), high)


@inline
def _narrow_product(vector: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return vector × matrix for up to eight states, which stay in a register from one step to the next."""
    return _four(vector, matrix, 0) + _four(vector, matrix, 4)


@inline
def _forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, narrow: bool) -> bool:
    k, width, stride = Index(chain.k), DOUBLES if narrow else Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    now, before, forth, states = work.vectors[0], work.vectors[1], chain.forth[which], work.states
    likelihood, factor, mass, doublings, alpha_lanes = 0.0, 1.0, 1.0, 0, filled(0.0)
    for step in range(first, last):
        row, sums = Index(evidence.rows[step]), filled(0.0)
        for lane in range(ZERO, width, DOUBLES):
            if step == first:
                expected = load(chain.start[which], lane)
            else:
                expected = _narrow_product(alpha_lanes, forth) if narrow else _product(before, forth, k, lane)
            seen = load(evidence.scaled, row * stride + Index(which) * k + lane) * factor
            alpha_lanes = multiply_add(expected, seen, filled(FLOOR))
            store(now, lane, alpha_lanes)
            sums = sums + alpha_lanes
            if len(states) and step + DOUBLES < last:  # what spills over is overwritten by the next steps
                store(states, step * k + lane, alpha_lanes)
            elif len(states):
                store_where(states, step * k + lane, alpha_lanes, first_lanes(k - lane))
        mass, factor = total(sums), 1.0
        likelihood += evidence.tops[row, which]
        if len(work.filtered):
            for state in range(k):
                work.filtered[step * k + state] = now[state] / mass if now[state] > _NOTHING * mass else 0.0
        if mass < SMALL:
            if mass < LEAST_SUM:
                return False
            factor, exponent = restorer(mass)
            doublings += exponent
        now, before = before, now
    work.likelihoods[sequence] = likelihood + (math.log(mass * factor) - doublings * math.log(2))
    return True


@inline
def _add_moves(work: Work, k: np.uint64, first: np.uint64, size: np.uint64) -> None:
    """Add the outer products of a batch of α and of what lay ahead, so that the table is passed over once for all."""
    width, rows = Index(work.pending.shape[1]), work.vectors
    for i in range(ZERO, k, _TWO):
        for lane in range(ZERO, width, DOUBLES):
            even, odd = load(work.pending, i * width + lane), load(work.pending, (i + ONE) * width + lane)
            for at in range(_TWO + first, _TWO + size):
                ahead = load(rows, at * width + lane)
                even = multiply_add(ahead, filled(rows[at + _BATCH, i]), even)
                odd = multiply_add(ahead, filled(rows[at + _BATCH, i + ONE]), odd)
            store(work.pending, i * width + lane, even)
            store(work.pending, (i + ONE) * width + lane, odd)


@inline
def _backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, narrow: bool) -> bool:
    k, width, stride = Index(chain.k), DOUBLES if narrow else Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    ahead, both, back, states = work.vectors[0], work.vectors[1], chain.back[which], work.states
    fresh, kept, rows, factor = work.vectors[2 * BATCH + 2], work.vectors[2 * BATCH + 3], work.vectors, 1.0
    following, found = filled(0.0), work.vectors[2 * BATCH + 4 :]
    for done in range(ZERO, last - first, _BATCH):
        size = min(_BATCH, last - first - done)
        for at in range(size):  # a load that overlaps a recent store stalls, so a batch's α are fetched beforehand
            for lane in range(ZERO, width, DOUBLES):
                alpha = where(first_lanes(k - lane), load(states, (last - ONE - done - at) * k + lane), filled(0.0))
                store(rows, (_TWO + _BATCH + at) * width + lane, alpha)
        for at in range(size):
            step = last - ONE - done - at
            row, overlaps, sums = Index(evidence.rows[step]), filled(0.0), filled(0.0)
            for lane in range(ZERO, width, DOUBLES):
                if done + at == 0:
                    beta = load(kept, lane)
                else:
                    beta = (_narrow_product(following, back) if narrow else _product(ahead, back, k, lane)) * factor
                joint = load(rows, (_TWO + _BATCH + at) * width + lane) * beta
                seen = load(evidence.scaled, row * stride + Index(which) * k + lane)
                following = multiply_add(beta, seen, filled(FLOOR))
                store(fresh, lane, following)
                store(both, lane, joint)
                overlaps, sums = overlaps + joint, sums + following
            overlap = total(overlaps)
            if overlap < LEAST_OVERLAP * factor:
                return False
            share = 1 / overlap
            for lane in range(ZERO, width, DOUBLES):
                joint = where(filled(LEAST_SHARE * factor) < load(both, lane), load(both, lane) * share, filled(0.0))
                store(found, (size - ONE - at) * width + lane, joint)
                store(rows, (_TWO + at) * width + lane, load(ahead, lane) * (share * factor))
            mass, factor = total(sums), 1.0
            if mass < SMALL:
                factor = both[0] = 1 / mass  # the store keeps this a branch, so that the next step need not wait
            ahead, fresh = fresh, ahead
        pack_rows(found, width, size, states, (last - done - size) * k, k)
        if len(work.moves):
            _add_moves(work, k, ZERO if done else ONE, size)
    return True


@inline
def _both_ways(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, narrow: bool) -> bool:
    done = _forward(chain, evidence, which, sequence, work, narrow)
    return done and (not len(work.states) or _backward(chain, evidence, which, sequence, work, narrow))


@kernel
def smooth(chain: Chain, evidence: Evidence, which: int, first: int, last: int, work: Work) -> None:
    """Run forward-backward on these sequences. Without room for the states, the chain must be dense."""
    k, ones = chain.k, work.vectors[2 * BATCH + 3]
    ones[:k] = 1
    for sequence in range(first, last):
        if not chain.dense and len(work.filtered):
            done = False
        elif k == 2 and not len(work.filtered):
            done = few.both_ways(chain, evidence, which, sequence, work, 2)
        elif k == 3 and not len(work.filtered):
            done = few.both_ways(chain, evidence, which, sequence, work, 3)
        elif k == 4 and not len(work.filtered):
            done = few.both_ways(chain, evidence, which, sequence, work, 4)
        elif k <= DOUBLES:
            done = _both_ways(chain, evidence, which, sequence, work, True)
        else:
            done = _both_ways(chain, evidence, which, sequence, work, False)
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
    """Add a start's posteriors to any shares of the steps' rows, and its first states and moves to its counts."""
    k = Index(counts.shape[2])
    for step in range(Index(len(evidence.rows) if len(shares) else 0)):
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

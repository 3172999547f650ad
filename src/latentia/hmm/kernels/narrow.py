"""The passes for up to eight states, which stay in one vector from one step to the next.

`size` is a constant wherever these are inlined, and is at least the number of states. The rows of the transition
matrix past it fold away. The floors and checks are those of `scaled`.
"""

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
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
from latentia.hmm.kernels.arrays import (
    BATCH,
    FLOOR,
    LEAST_OVERLAP,
    LEAST_SHARE,
    SMALL,
    Chain,
    Evidence,
    Work,
    add_moves,
    rescaling,
    unscaled_log,
    write_filtered,
)

_TWO, _BATCH = Index(2), Index(BATCH)


@inline
def _pair(vector: FloatArray, matrix: FloatArray, i: int, size: int) -> FloatArray:
    found = load(matrix, Index(i) * DOUBLES) * repeated(vector, i)
    if i + 1 < size:
        found = multiply_add(load(matrix, Index(i + 1) * DOUBLES), repeated(vector, i + 1), found)
    return found


@inline
def _product(vector: FloatArray, matrix: FloatArray, size: int) -> FloatArray:
    """Return vector × matrix, as a tree of sums, since each addition waits for the last."""
    zero = size * 0  # not a literal, so that `_pair` is compiled once
    high = _pair(vector, matrix, zero + 4, size)
    if size > 6:
        high = high + _pair(vector, matrix, zero + 6, size)
    return (_pair(vector, matrix, zero, size) + _pair(vector, matrix, zero + 2, size)) + high


@inline
def _forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, size: int) -> bool:
    k, stride = Index(chain.k), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    forth, states = chain.forth[which], work.states
    expected = load(chain.start[which], ZERO)
    likelihood, factor, mass, doublings = 0.0, 1.0, 1.0, 0
    for step in range(first, last):
        row = Index(evidence.rows[step])
        seen = load(evidence.scaled, row * stride + Index(which) * k) * factor
        alpha = multiply_add(expected, seen, filled(FLOOR))
        expected = _product(alpha, forth, size)
        if len(states) and step + DOUBLES < last:  # what spills over is overwritten by the next steps
            store(states, step * k, alpha)
        elif len(states):
            store_where(states, step * k, alpha, first_lanes(k))
        mass = total(alpha)
        likelihood += evidence.tops[row, Index(which)]
        if len(work.filtered):
            write_filtered(work, step * k, k, mass)
        is_lost, factor, doublings = rescaling(mass, doublings)
        if is_lost:
            return False
    work.likelihoods[sequence] = likelihood + unscaled_log(mass * factor, doublings)
    return True


@inline
def _backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, size: int) -> bool:
    """A batch's posteriors replace its α only at its end: a load that overlaps a recent store stalls."""
    k, stride = Index(chain.k), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    back, states, rows, found = chain.back[which], work.states, work.vectors, work.vectors[2 * BATCH + 4 :]
    beta, ahead, factor = where(first_lanes(k), filled(1.0), filled(0.0)), filled(0.0), 1.0
    for done in range(ZERO, last - first, _BATCH):
        length = min(_BATCH, last - first - done)
        for at in range(length):
            step = last - ONE - done - at
            alpha = where(first_lanes(k), load(states, step * k), filled(0.0))
            joint = alpha * beta
            overlap = total(joint)
            if overlap < LEAST_OVERLAP * factor:
                return False
            share = 1 / overlap
            posterior = where(filled(LEAST_SHARE * factor) < joint, joint * share, filled(0.0))
            store(found, (length - ONE - at) * DOUBLES, posterior)
            if len(work.moves):
                store(rows, (_TWO + _BATCH + at) * DOUBLES, alpha)
                store(rows, (_TWO + at) * DOUBLES, ahead * share)
            seen = load(evidence.scaled, Index(evidence.rows[step]) * stride + Index(which) * k)
            ahead = multiply_add(beta, seen, filled(FLOOR))
            beta = _product(ahead, back, size)
            mass, factor = total(ahead), 1.0
            if mass < SMALL:
                factor = rows[0, 0] = 1 / mass  # the store keeps this a branch, so that the next step need not wait
                ahead, beta = ahead * factor, beta * factor
        begin = (last - done - length) * k
        for at in range(length):
            if (length - at) * k < DOUBLES:
                store_where(states, begin + at * k, load(found, at * DOUBLES), first_lanes(k))
            else:
                store(states, begin + at * k, load(found, at * DOUBLES))
        if len(work.moves):
            add_moves(work, k, ZERO if done else ONE, length)
    return True


@inline
def both_ways(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work, size: int) -> bool:
    """Run forward-backward on one sequence, and say whether the result can be trusted."""
    done = _forward(chain, evidence, which, sequence, work, size)
    return done and (not len(work.states) or _backward(chain, evidence, which, sequence, work, size))

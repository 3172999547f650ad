"""The passes for any number of states, eight at a time. The floors and checks are those of `scaled`."""

import numpy as np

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
    pack_rows,
    rescaling,
    unscaled_log,
    write_filtered,
)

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
def _forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> bool:
    k, width, stride = Index(chain.k), Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    now, before, forth, states = work.vectors[0], work.vectors[1], chain.forth[which], work.states
    likelihood, factor, mass, doublings = 0.0, 1.0, 1.0, 0
    for step in range(first, last):
        row, sums = Index(evidence.rows[step]), filled(0.0)
        for lane in range(ZERO, width, DOUBLES):
            expected = load(chain.start[which], lane) if step == first else _product(before, forth, k, lane)
            seen = load(evidence.scaled, row * stride + Index(which) * k + lane) * factor
            alpha = multiply_add(expected, seen, filled(FLOOR))
            store(now, lane, alpha)
            sums = sums + alpha
            if len(states) and step + DOUBLES < last:  # what spills over is overwritten by the next steps
                store(states, step * k + lane, alpha)
            elif len(states):
                store_where(states, step * k + lane, alpha, first_lanes(k - lane))
        mass = total(sums)
        likelihood += evidence.tops[row, which]
        if len(work.filtered):
            write_filtered(work, step * k, k, mass)
        is_lost, factor, doublings = rescaling(mass, doublings)
        if is_lost:
            return False
        now, before = before, now
    work.likelihoods[sequence] = likelihood + unscaled_log(mass * factor, doublings)
    return True


@inline
def _backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> bool:
    k, width, stride = Index(chain.k), Index(chain.start.shape[1]), Index(evidence.logs.shape[1])
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    ahead, both, back, states = work.vectors[0], work.vectors[1], chain.back[which], work.states
    fresh, found, rows, factor = work.vectors[2 * BATCH + 2], work.vectors[2 * BATCH + 4 :], work.vectors, 1.0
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
                    beta = where(first_lanes(k - lane), filled(1.0), filled(0.0))
                else:
                    beta = _product(ahead, back, k, lane) * factor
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
            add_moves(work, k, ZERO if done else ONE, size)
    return True


@inline
def both_ways(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> bool:
    """Run forward-backward on one sequence, and say whether the result can be trusted."""
    done = _forward(chain, evidence, which, sequence, work)
    return done and (not len(work.states) or _backward(chain, evidence, which, sequence, work))

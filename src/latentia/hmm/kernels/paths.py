"""Viterbi's most probable path, eight states at a time. Of equal predecessors the first is taken."""

import functools
from collections.abc import Callable

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import DOUBLES, ONE, ZERO, Index, filled, load, repeated, store, store_whole, where
from latentia.hmm.kernels import few
from latentia.hmm.kernels.arrays import Chain, Evidence, Layout, Work, trace_back

PathFinder = Callable[[Chain, Evidence, int, tuple[int, int], Work, IntArray, IntArray], None]


@inline
def _best(scores: FloatArray, moves: FloatArray, k: np.uint64, lane: np.uint64 | int) -> tuple[FloatArray, FloatArray]:
    """Return the best way into eight states, and where it comes from. The two halves are searched at once."""
    width, half = Index(len(moves)), (k + ONE) >> ONE
    low, high = load(moves, lane) + scores[0], load(moves, half * width + lane) + scores[half]
    number = from_low = from_high = filled(0.0)
    for i in range(ONE, half):
        number = number + 1.0
        first, second = (
            load(moves, i * width + lane) + scores[i],
            load(moves, (half + i) * width + lane) + scores[half + i],
        )
        from_low, low = where(low < first, number, from_low), where(low < first, first, low)
        from_high, high = where(high < second, number, from_high), where(high < second, second, high)
    return where(low < high, high, low), where(low < high, from_high + np.float64(half), from_low)


@inline
def _pair(scores: FloatArray, moves: FloatArray, i: int) -> tuple[FloatArray, FloatArray]:
    low = load(moves, Index(i) * DOUBLES) + repeated(scores, i)
    return _better(
        (low, filled(i + 0.0)), (load(moves, Index(i + 1) * DOUBLES) + repeated(scores, i + 1), filled(i + 1.0))
    )


@inline
def _better(low: tuple[FloatArray, FloatArray], high: tuple[FloatArray, FloatArray]) -> tuple[FloatArray, FloatArray]:
    return where(low[0] < high[0], high[0], low[0]), where(low[0] < high[0], high[1], low[1])


@inline
def _narrow_steps(logs: Chain, evidence: Evidence, which: int, sequence: int, pointers: IntArray) -> FloatArray:
    """Return the last scores of up to eight states, which stay in a register from one step to the next."""
    k, stride, moves = Index(logs.k), Index(evidence.logs.shape[1]), logs.forth[which]
    first, shift = Index(evidence.offsets[sequence]), Index(which) * k
    zero = which * 0  # not a literal, so that `_pair` is compiled once
    scores = load(logs.start[which], ZERO) + load(evidence.scaled, Index(evidence.rows[first]) * stride + shift)
    for step in range(first + ONE, Index(evidence.offsets[sequence + 1])):
        best = _better(_pair(scores, moves, zero), _pair(scores, moves, zero + 2))
        best = _better(best, _better(_pair(scores, moves, zero + 4), _pair(scores, moves, zero + 6)))
        scores = best[0] + load(evidence.scaled, Index(evidence.rows[step]) * stride + shift)
        store_whole(pointers, step * DOUBLES, best[1])
    return scores


@inline
def _wide_steps(logs: Chain, evidence: Evidence, which: int, sequence: int, work: Work, pointers: IntArray) -> None:
    """Write the pointers of any number of states, and leave the last scores in the second vector."""
    k, width, stride = Index(logs.k), Index(logs.start.shape[1]), Index(evidence.logs.shape[1])
    now, before, moves = work.vectors[0], work.vectors[1], logs.forth[which]
    first = Index(evidence.offsets[sequence])
    for step in range(first, Index(evidence.offsets[sequence + 1])):
        at = Index(evidence.rows[step]) * stride + Index(which) * k
        for lane in range(ZERO, width, DOUBLES):
            best, origin = (
                _best(before, moves, k, lane) if step > first else (load(logs.start[which], lane), filled(0.0))
            )
            store(now, lane, best + load(evidence.scaled, at + lane))
            store_whole(pointers, step * width + lane, origin)
        now, before = before, now
    for state in range(k):
        work.vectors[1, state] = before[state]


@functools.cache
def path_finder(layout: Layout) -> PathFinder:
    """Return the kernel that writes the paths of a span of sequences, and their log-probabilities.

    Its evidence has the flat logarithms in `scaled`.
    """
    is_few, is_narrow, size = layout

    @kernel
    def best_paths(
        logs: Chain,
        evidence: Evidence,
        which: int,
        span: tuple[int, int],
        work: Work,
        pointers: IntArray,
        path: IntArray,
    ) -> None:
        for sequence in range(span[0], span[1]):
            scores = work.vectors[1]
            if is_few:
                scores[0], scores[1], scores[2], scores[3] = few.best_steps(
                    logs, evidence, which, sequence, pointers, size
                )
            elif is_narrow:
                store(scores, ZERO, _narrow_steps(logs, evidence, which, sequence, pointers))
            else:
                _wide_steps(logs, evidence, which, sequence, work, pointers)
            work.likelihoods[sequence] = trace_back(logs, evidence, sequence, scores, pointers, path)

    return best_paths

"""The passes of one chain whose transition matrix changes from step to step. The floors are those of `scaled`."""

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.compile import inline, kernel
from latentia.hmm.kernels.arrays import (
    FLOOR,
    LEAST_OVERLAP,
    LEAST_SHARE,
    SMALL,
    Chain,
    Evidence,
    Work,
    rescaling,
    trace_back,
    unscaled_log,
    write_filtered,
)


@inline
def _forward(chain: Chain, evidence: Evidence, sequence: int, work: Work) -> bool:
    k, expected, alpha = chain.k, work.vectors[0], work.vectors[1]
    likelihood, factor, mass, doublings = 0.0, 1.0, 1.0, 0
    for state in range(k):
        expected[state] = chain.start[0, state]
    for step in range(evidence.offsets[sequence], evidence.offsets[sequence + 1]):
        row, kind, mass = evidence.rows[step], chain.kinds[step], 0.0
        for state in range(k):
            alpha[state] = expected[state] * evidence.scaled[row * k + state] * factor + FLOOR
            mass += alpha[state]
            if len(work.states):
                work.states[step * k + state] = alpha[state]
        for j in range(k):
            into = 0.0
            for i in range(k):
                into += alpha[i] * chain.forth[kind, i, j]
            expected[j] = into
        likelihood += evidence.tops[row, 0]
        if len(work.filtered):
            write_filtered(work, np.uint64(step * k), np.uint64(k), mass)
        is_lost, factor, doublings = rescaling(mass, doublings)
        if is_lost:
            return False
    work.likelihoods[sequence] = likelihood + unscaled_log(mass * factor, doublings)
    return True


@inline
def _backward(chain: Chain, evidence: Evidence, sequence: int, work: Work) -> bool:
    k, beta, ahead, factor = chain.k, work.vectors[0], work.vectors[1], 1.0
    first, last = evidence.offsets[sequence], evidence.offsets[sequence + 1]
    for step in range(last - 1, first - 1, -1):
        row, kind, overlap, mass = evidence.rows[step], chain.kinds[step], 0.0, 0.0
        for i in range(k):
            beta[i] = 1.0 if step == last - 1 else 0.0
            for j in range(k if step < last - 1 else 0):
                beta[i] += chain.forth[kind, i, j] * ahead[j]
            overlap += work.states[step * k + i] * beta[i]
        if overlap < LEAST_OVERLAP * factor:
            return False
        for i in range(k):
            alpha = work.states[step * k + i]
            for j in range(k if len(work.moves) and step < last - 1 else 0):
                work.moves[kind * k + i, j] += alpha / overlap * chain.forth[kind, i, j] * ahead[j]
            work.states[step * k + i] = alpha * beta[i] / overlap if alpha * beta[i] > LEAST_SHARE * factor else 0.0
        for state in range(k):
            ahead[state] = beta[state] * evidence.scaled[row * k + state] + FLOOR
            mass += ahead[state]
        factor = 1.0
        if mass < SMALL:
            factor = 1 / mass
            for state in range(k):
                ahead[state] *= factor
    return True


@kernel
def smooth_varying(chain: Chain, evidence: Evidence, sequences: tuple[int, int], work: Work) -> None:
    """Run forward-backward on a span of sequences. One that fails gets a likelihood of NaN, and spoils the moves."""
    for sequence in range(sequences[0], sequences[1]):
        done = _forward(chain, evidence, sequence, work)
        if not (done and (not len(work.states) or _backward(chain, evidence, sequence, work))):
            work.likelihoods[sequence] = np.nan


@kernel
def best_varying_paths(
    logs: Chain, evidence: Evidence, which: int, span: tuple[int, int], work: Work, pointers: IntArray, path: IntArray
) -> None:
    """Write the most probable paths of a span of sequences, and their log-probabilities."""
    k, now, before = logs.k, work.vectors[0], work.vectors[1]
    for sequence in range(span[0], span[1]):
        first = evidence.offsets[sequence]
        for state in range(k):
            before[state] = logs.start[which, state] + evidence.logs[evidence.rows[first], state]
        for step in range(first + 1, evidence.offsets[sequence + 1]):
            for j in range(k):
                best, origin = -np.inf, 0
                for i in range(k):
                    way = before[i] + logs.forth[logs.kinds[step - 1], i, j]
                    if way > best:
                        best, origin = way, i
                now[j] = best + evidence.logs[evidence.rows[step], j]
                pointers[step * k + j] = origin
            now, before = before, now
        work.likelihoods[sequence] = trace_back(logs, evidence, sequence, before, pointers, path)

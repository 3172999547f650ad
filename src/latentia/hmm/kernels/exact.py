"""Forward and backward passes on logarithms, which nothing underflows, and drawing paths."""

import math

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.random import random_bits, uniform
from latentia.hmm.kernels.arrays import Chain, Evidence, Work


@inline
def _log(x: float) -> float:
    return math.log(x) if x > 0 else -np.inf


@inline
def _normalise(logs: FloatArray, k: int) -> float:
    """Make the first k logarithms those of shares, and return the logarithm of their sum."""
    top, mass = -np.inf, 0.0
    for state in range(k):
        top = max(top, logs[state])
    if top == -np.inf:
        return -np.inf
    for state in range(k):
        mass += math.exp(logs[state] - top)
    for state in range(k):
        logs[state] -= top + math.log(mass)
    return float(top + math.log(mass))


@inline
def _move(logs: FloatArray, matrix: FloatArray, k: int, room: FloatArray, out: FloatArray) -> None:
    """Set out_j = log Σ_i matrix_ji exp(logs_i), for logs ≤ 0. Only sums that are tiny are taken term by term."""
    for i in range(k):
        room[i] = math.exp(logs[i]) if logs[i] > -600 else 0.0
    for j in range(k):
        mass = 0.0
        for i in range(k):
            mass += matrix[j, i] * room[i]
        out[j] = _log(mass)
        if mass < 1e-200:
            top, mass = -np.inf, 0.0
            for i in range(k):
                top = max(top, logs[i] + _log(matrix[j, i]))
            for i in range(k if top > -np.inf else 0):
                mass += math.exp(logs[i] + _log(matrix[j, i]) - top)
            out[j] = top + _log(mass)


@inline
def _matrix(chain: Chain, which: int, step: int) -> int:
    """Return the place of the matrix of the move out of a step."""
    return int(chain.kinds[step]) if len(chain.kinds) else which


@kernel
def exact_forward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> int:
    """Write the likelihood, and the logarithms of the filtered posteriors. Return the first impossible step, or −1."""
    k, now, before, room = chain.k, work.vectors[0], work.vectors[1], work.vectors[2]
    work.likelihoods[sequence] = 0
    for state in range(k):
        now[state] = _log(chain.start[which, state])
    for step in range(evidence.offsets[sequence], evidence.offsets[sequence + 1]):
        for state in range(k):
            before[state] = now[state] + evidence.logs[evidence.rows[step], which * k + state]
        work.likelihoods[sequence] += _normalise(before, k)
        if work.likelihoods[sequence] == -np.inf:
            return step
        for state in range(k if len(work.states) else 0):
            work.states[step * k + state] = before[state]
        _move(before, chain.back[_matrix(chain, which, step)], k, room, now)
    return -1


@inline
def _exact_backward(chain: Chain, evidence: Evidence, which: int, sequence: int, work: Work) -> None:
    """Turn what `exact_forward` wrote into smoothed posteriors."""
    k, beta, ahead, room, both = chain.k, work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    first, last = evidence.offsets[sequence], evidence.offsets[sequence + 1]
    beta[:] = 0
    for step in range(last - 1, first - 1, -1):
        log_alpha = work.states[step * k : step * k + k]
        for state in range(k):
            both[state] = log_alpha[state] + beta[state]
        overlap = _normalise(both, k)
        matrix = _matrix(chain, which, step)
        top = matrix * k if len(chain.kinds) else 0
        for i in range(k if len(work.moves) and step < last - 1 else 0):
            for j in range(k if both[i] > -700 else 0):
                if chain.forth[matrix, i, j] > 0:
                    way = log_alpha[i] + math.log(chain.forth[matrix, i, j]) + ahead[j]
                    work.moves[top + i, j] += math.exp(way - overlap)
        for state in range(k):
            if len(work.filtered):
                work.filtered[step * k + state] = math.exp(log_alpha[state])
            log_alpha[state] = math.exp(both[state])
            ahead[state] = beta[state] + evidence.logs[evidence.rows[step], which * k + state]
        _normalise(ahead, k)
        _move(ahead, chain.forth[_matrix(chain, which, max(step - 1, 0))], k, room, beta)


@kernel
def smooth_exactly(chain: Chain, evidence: Evidence, which: int, sequences: IntArray, work: Work) -> None:
    """Run forward-backward on these sequences. An impossible one gets posteriors of 0."""
    for sequence in sequences:
        if exact_forward(chain, evidence, which, sequence, work) < 0 and len(work.states):
            _exact_backward(chain, evidence, which, sequence, work)
        elif len(work.states):
            work.states[evidence.offsets[sequence] * chain.k : evidence.offsets[sequence + 1] * chain.k] = 0


@kernel
def draw_paths(logs: Chain, offsets: IntArray, work: Work, key: np.uint64, paths: IntArray) -> None:
    """Draw each row of `paths` backwards, from what `exact_forward` wrote."""
    k, chances = logs.k, work.vectors[0]
    for number in range(len(paths)):
        for sequence in range(len(offsets) - 1):
            for step in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
                back = logs.back[_matrix(logs, 0, step)]
                for state in range(k):
                    move = back[paths[number, step + 1], state] if step + 1 < offsets[sequence + 1] else 0.0
                    chances[state] = work.states[step * k + state] + move
                _normalise(chances, k)
                left = uniform(random_bits(key, number * paths.shape[1] + step))
                for state in range(k):
                    if chances[state] > -np.inf and left >= 0:
                        paths[number, step] = state
                        left -= math.exp(chances[state])


@kernel
def walk(cumulative: FloatArray, chances: FloatArray, path: IntArray) -> None:
    """Run the chain itself. The last row of `cumulative` is the start's."""
    state = len(cumulative) - 1
    for step in range(len(path)):
        row, state = cumulative[state], 0
        while row[state] <= chances[step] * row[-1]:
            state += 1
        path[step] = state

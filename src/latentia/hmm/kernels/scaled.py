"""Forward-backward in ordinary arithmetic, with a proof for each sequence that nothing underflowed.

α and β are rescaled only when they grow small, so no division lies between one step and the next.
Every entry also gets FLOOR added. That keeps slow subnormal numbers away, and makes α and β upper
bounds: what was added at step t is at most FLOOR / Σ_i α_t(i) β_t(i) of the likelihood. Where that is not
negligible, the sequence's likelihood is written as NaN, and the caller does it again on logarithms.

There is a kernel for each `Layout` of the states, so that a job compiles only the passes that it runs.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import ONE, Index
from latentia.hmm.kernels import few, narrow, wide
from latentia.hmm.kernels.arrays import Chain, Evidence, Layout, Work


class Totals(NamedTuple):
    """What the E step of several starts adds up."""

    shares: FloatArray  # (rows, starts × k): the posteriors of the steps that have each row; may be empty
    counts: FloatArray  # (1 + k, starts, k): first states, and then moves
    objectives: FloatArray  # (starts,)


NO_TOTALS = Totals(np.zeros((0, 0)), np.zeros((0, 0, 0)), np.zeros(0))
Smoother = Callable[[Chain, Evidence, tuple[int, int], tuple[int, int], Work, Totals], None]


@inline
def _gather(rows: IntArray, offsets: IntArray, which: int, work: Work, totals: Totals) -> None:
    shares, counts = totals.shares, totals.counts
    k = Index(counts.shape[2])
    for step in range(Index(len(rows) if len(shares) else 0)):
        row = Index(rows[step])
        for state in range(k):
            shares[row, Index(which) * k + state] += work.states[step * k + state]
    for sequence in range(len(offsets) - 1):
        totals.objectives[which] += work.likelihoods[sequence]
        for state in range(k):
            counts[0, which, state] += work.states[Index(offsets[sequence]) * k + state]
    for i in range(k):
        for state in range(k):
            counts[ONE + i, which, state] = work.moves[i, state]
            work.moves[i, state] = 0


@kernel
def gather(rows: IntArray, offsets: IntArray, which: int, work: Work, totals: Totals) -> None:
    """Add what one start's passes found to the totals."""
    _gather(rows, offsets, which, work, totals)


@inline
def _settle(chain: Chain, which: int, sequence: int, work: Work, done: bool) -> None:
    """Add a sequence's expected moves, or mark it as failed."""
    for i in range(chain.k if len(work.moves) else 0):
        for j in range(chain.k):
            work.moves[i, j] += work.pending[i, j] * chain.forth[which, i, j] if done else 0.0
            work.pending[i, j] = 0
    if not done:
        work.likelihoods[sequence] = np.nan


@functools.cache
def smoother(layout: Layout) -> Smoother:
    """Return the kernel that runs forward-backward for a span of starts, on a span of sequences.

    Without room for the states, the chain must be dense. With `totals`, the span must hold all sequences.
    """
    is_few, is_narrow, size = layout

    @kernel
    def smooth(
        chain: Chain,
        evidence: Evidence,
        starts: tuple[int, int],
        sequences: tuple[int, int],
        work: Work,
        totals: Totals,
    ) -> None:
        for which in range(starts[0], starts[1]):
            for sequence in range(sequences[0], sequences[1]):
                if is_few:
                    done = few.both_ways(chain, evidence, which, sequence, work, size)
                elif is_narrow:
                    done = narrow.both_ways(chain, evidence, which, sequence, work, size)
                else:
                    done = wide.both_ways(chain, evidence, which, sequence, work)
                _settle(chain, which, sequence, work, done)
            if len(totals.objectives):
                _gather(evidence.rows, evidence.offsets, which, work, totals)

    return smooth

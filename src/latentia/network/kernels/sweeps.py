"""Gibbs sweeps over blocks. All numbers are logarithms, so no Markov blanket is too large.

A block is summed from its leaves to its root, given the variables outside it, and drawn on the way back. A lone
variable is a block of one bucket, which has nothing to sum.
"""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.random import random_bits, uniform
from latentia.network.kernels.arrays import Forest, Work
from latentia.network.kernels.logs import add_row, at, exponentiate, locate, quantile, send


class Schedule(NamedTuple):
    """What a sweep visits and counts."""

    bounds: IntArray  # each block's first bucket, and the end of the last
    shares: FloatArray  # for each bucket, 1 over the number of buckets that draw its variable
    joint: Any  # links: the variables whose joint state is counted, after all marginals


@inline
def _sum_block(forest: Forest, work: Work, first: int, end: int, states: IntArray) -> None:
    """Bring the messages up to date. Only buckets above a neighbour that has moved are summed again."""
    for number in range(first, end):
        bucket, note = forest.buckets[at(number)], work.notes[at(number)]
        for operand in range(bucket.operand, bucket.end_operand):
            own = forest.operands[at(operand)]
            base = own.start if own.source < 0 else work.messages + own.start
            for link in range(own.link, own.end_link):
                base += states[at(forest.links[at(link)].variable)] * forest.links[at(link)].stride
            note.known &= base == work.bases[at(operand)]
            work.bases[at(operand)] = base
        if bucket.parent >= 0 and not note.known:
            send(forest, work, bucket, False)
            note.known, work.notes[at(bucket.parent)].known = 1, 0


@kernel
def sweep(
    forest: Forest,
    work: Work,
    schedule: Schedule,
    states: IntArray,
    key: np.uint64,
    first_sweep: int,
    n_sweeps: int,
    tally: FloatArray,
) -> None:
    """Advance a chain. The tally gains each draw's probabilities, which vary less than its outcome."""
    for count in range(first_sweep, first_sweep + n_sweeps):
        stream = random_bits(key, count)
        for block in range(len(schedule.bounds) - 1):
            first, end = schedule.bounds[block], schedule.bounds[block + 1]
            _sum_block(forest, work, first, end, states)
            for number in range(end - 1, first - 1, -1):
                bucket = forest.buckets[at(number)]
                chunk, row = locate(forest.axes, bucket, states)
                top = add_row(forest, work, bucket, chunk, row)
                if top == -np.inf:  # the evidence is impossible
                    tally[0] = np.nan
                    return
                mass = exponentiate(work.table, bucket.width, top)
                chance, share = uniform(random_bits(stream, number)), schedule.shares[at(number)] / mass
                states[at(bucket.variable)] = quantile(work.table, bucket.width, chance * mass)
                for state in range(bucket.width):
                    tally[at(bucket.column + state)] += work.table[at(state)] * share
        place = len(work.likelihoods)
        for link in range(len(schedule.joint)):
            place += states[schedule.joint[link].variable] * schedule.joint[link].stride
        tally[place] += 1

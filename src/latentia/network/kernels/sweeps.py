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
from latentia.network.kernels.rows import at, current_row, draw, fill, log_sum, multiply


class Schedule(NamedTuple):
    """What a sweep visits and counts."""

    bounds: IntArray  # each block's first bucket, and the end of the last
    shares: FloatArray  # for each bucket, 1 over the number of buckets that draw its variable
    joint: Any  # links: the variables whose joint state is counted, after all marginals


@inline
def _sum_bucket(forest: Forest, work: Work, bucket: Any) -> None:
    first = len(work.values) - len(work.posterior) + bucket.message
    for row in range(bucket.n_rows):
        work.rows[0, row] = row
    for chunk in range(bucket.n_chunks):
        fill(work, bucket.n_rows, bucket.width)
        multiply(forest, work, bucket, chunk, bucket.n_rows, bucket.width, True)
        for row in range(bucket.n_rows):
            work.values[at(first + chunk * bucket.n_rows + row)] = log_sum(work.table, row * bucket.width, bucket.width)


@inline
def _sum_block(forest: Forest, work: Work, first: int, end: int, states: IntArray) -> None:
    """Bring the messages up to date. Only buckets above a neighbour that has moved are summed again."""
    known = work.flags
    for number in range(first, end):
        bucket = forest.buckets[at(number)]
        for operand in range(bucket.operand, bucket.end_operand):
            own = forest.operands[at(operand)]
            base = own.start if own.source < 0 else len(work.values) - len(work.posterior) + own.start
            for link in range(own.link, own.end_link):
                base += states[at(forest.links[at(link)].variable)] * forest.links[at(link)].stride
            known[0, at(number)] &= base == work.bases[at(operand)]
            work.bases[at(operand)] = base
        if bucket.parent >= 0 and not known[0, number]:
            _sum_bucket(forest, work, bucket)
            known[0, number], known[0, bucket.parent] = 1, 0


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
                current_row(forest, work, bucket, states)
                state = draw(work.table, bucket.width, uniform(random_bits(stream, number)))
                if state < 0:  # only from an impossible state, which a chain never enters
                    tally[0] = np.nan
                    return
                states[at(bucket.variable)] = state
                for own in range(bucket.width):
                    tally[at(bucket.column + own)] += work.table[at(own)] * schedule.shares[at(number)]
        place = len(work.likelihoods)
        for link in range(len(schedule.joint)):
            place += states[schedule.joint[link].variable] * schedule.joint[link].stride
        tally[place] += 1

"""The two passes of exact inference: messages up to the roots, and posteriors back down.

Plain numbers are scaled by each message's largest entry. The product of the operands' floors bounds every
entry from below, so it is known beforehand whether a bucket can underflow; if so, the caller asks again in
logarithms, which also serve to maximise and to draw.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.random import random_bits, uniform
from latentia.network.kernels.arrays import UNKNOWN, WEIGHED, Forest, Work
from latentia.network.kernels.rows import at, current_row, draw, fill, largest, log_sum, multiply

_SAFE = 1e-280
_RESTED, _FRESH = 0, 1
_PEAK, _LOG_PEAK, _FLOOR = 0, 1, 2


@inline
def _start(work: Work, fresh: int) -> int:
    """Return where the messages with or without evidence start."""
    return len(work.values) - (2 - fresh) * len(work.posterior)


@inline
def _prepare(forest: Forest, work: Work, bucket: Any, observed: int, logs: bool) -> float:
    """Find a bucket's operands and weights, and return the least that a product above 0 can be."""
    floor = 1.0
    for state in range(bucket.width):
        weight = work.likelihoods[bucket.column + state] if observed == WEIGHED else 1.0
        weight = 0.0 if observed >= 0 and observed != state else weight
        work.weights[state] = np.log(weight) if logs else weight
        floor = min(floor, weight) if weight > 0 else floor
    for operand in range(bucket.operand, bucket.end_operand):
        source = forest.operands[operand].source
        if source < 0:
            work.bases[operand] = forest.operands[operand].start
            floor *= work.floors[operand]
        else:
            work.bases[operand] = _start(work, work.flags[_FRESH, source]) + forest.operands[operand].start
            floor *= work.scales[work.flags[_FRESH, source], source, _FLOOR]
    return floor


@inline
def _agrees(forest: Forest, bucket: Any, case: IntArray, chunk: int) -> bool:
    for axis in range(bucket.axis, bucket.end_axis):
        own = forest.axes[axis]
        if own.outer and case[own.variable] >= 0 and chunk // own.stride % own.size != case[own.variable]:
            return False
    return True


@inline
def _agreeing_rows(forest: Forest, work: Work, bucket: Any, case: IntArray, fresh: int) -> int:
    """List the rows of a chunk that agree with the evidence, and return their number."""
    rows, count = work.rows, 1
    rows[0, 0] = 0
    for axis in range(bucket.axis, bucket.end_axis):
        own = forest.axes[axis]
        if own.outer:
            break
        if fresh and case[own.variable] >= 0:
            for place in range(count):
                rows[0, at(place)] += case[own.variable] * own.stride
        else:
            for place in range(count, count * own.size):
                rows[0, at(place)] = rows[0, at(place - count)] + own.stride
            count *= own.size
    return count


@inline
def _sum_rows(forest: Forest, work: Work, bucket: Any, chunk: int, count: int, width: int, start: int) -> None:
    fill(work, count, width)
    multiply(forest, work, bucket, chunk, count, width, False)
    for place in range(count):
        total = 0.0
        for state in range(width):
            total += work.table[at(place * width + state)]
        work.values[at(start + work.rows[0, at(place)])] = total


@inline
def _send(forest: Forest, work: Work, bucket: Any, case: IntArray, fresh: int, logs: bool, most: bool) -> None:
    """Compute a message. Rows against the evidence are left at 0."""
    count, width = _agreeing_rows(forest, work, bucket, case, fresh), bucket.width
    for chunk in range(bucket.n_chunks):
        start = _start(work, fresh) + bucket.message + chunk * bucket.n_rows
        agrees = not fresh or _agrees(forest, bucket, case, chunk)
        for row in range(0 if agrees and count == bucket.n_rows else bucket.n_rows):
            work.values[at(start + row)] = -np.inf if logs else 0.0
        if not agrees:
            continue
        if logs:
            fill(work, count, width)
            multiply(forest, work, bucket, chunk, count, width, True)
            for place in range(count):
                own = largest(work.table, place * width, width) if most else log_sum(work.table, place * width, width)
                work.values[start + work.rows[0, place]] = own
        elif width == 2:  # constant widths unroll
            _sum_rows(forest, work, bucket, chunk, count, 2, start)
        elif width == 3:
            _sum_rows(forest, work, bucket, chunk, count, 3, start)
        elif width == 4:
            _sum_rows(forest, work, bucket, chunk, count, 4, start)
        else:
            _sum_rows(forest, work, bucket, chunk, count, width, start)


@inline
def _rescale(work: Work, number: int, fresh: int, start: int, length: int) -> None:
    values, peak, floor = work.values, 0.0, np.inf
    for row in range(start, start + length):
        peak = max(peak, values[at(row)])
        floor = min(floor, values[at(row)] if values[at(row)] > 0 else np.inf)
    scale = 1 / peak if peak > 0 else 0.0
    for row in range(start, start + length):
        values[at(row)] *= scale
    scales = work.scales[fresh, number]
    scales[_PEAK], scales[_LOG_PEAK], scales[_FLOOR] = peak, np.log(peak), floor * scale


@inline
def _collect(forest: Forest, work: Work, case: IntArray, logs: bool, first_most: int) -> float:
    """Return the logarithm of the total weight, or NaN if it takes logarithms. Only evidence costs a bucket."""
    flags, total = work.flags, 0.0
    for number in range(len(forest.buckets)):
        flags[_FRESH, number] = case[forest.buckets[number].variable] != UNKNOWN
    for number in range(len(forest.buckets)):
        bucket, fresh = forest.buckets[number], flags[_FRESH, number]
        if fresh and bucket.parent >= 0:
            flags[_FRESH, bucket.parent] = 1
        start = _start(work, fresh) + bucket.message
        if fresh or not flags[_RESTED, number]:
            if _prepare(forest, work, bucket, case[bucket.variable], logs) < _SAFE and not logs:
                return np.nan
            _send(forest, work, bucket, case, fresh, logs, number >= first_most)
            if not logs:
                _rescale(work, number, fresh, start, bucket.n_rows * bucket.n_chunks)
            flags[_RESTED, number] |= 1 - fresh
        if not logs:
            total += work.scales[fresh, number, _LOG_PEAK]
        elif bucket.parent < 0:
            total += work.values[start]
        if total == -np.inf:
            break
    return total


@inline
def _share_rows(forest: Forest, work: Work, bucket: Any, chunk: int, count: int, width: int, out: FloatArray) -> None:
    """Add the table's posteriors to the variable's marginal and to the children's separators."""
    maps, table, rows, posterior = forest.maps, work.table, work.rows, work.posterior
    for state in range(width):
        total = 0.0
        for place in range(count):
            total += table[at(place * width + state)]
        out[bucket.column + state] += total
    for operand in range(bucket.operand, bucket.end_operand):
        own = forest.operands[operand]
        inner, base = own.map, own.start + maps[own.map + bucket.n_rows + chunk]
        for place in range(count if own.source >= 0 else 0):
            start = base + maps[at(inner + rows[0, at(place)])]
            for state in range(width):
                posterior[at(start + state)] += table[at(place * width + state)]


@inline
def _spread_rows(
    forest: Forest, work: Work, number: int, chunk: int, count: int, width: int, out: FloatArray, logs: bool
) -> None:
    """A row's posterior is shared among its states as the message summed them."""
    bucket, fresh, table = forest.buckets[number], work.flags[_FRESH, number], work.table
    first, peak = bucket.message + chunk * bucket.n_rows, work.scales[fresh, number, _PEAK]
    sent = _start(work, fresh)
    for place in range(count):
        row = first + work.rows[0, at(place)]
        share, message = work.posterior[at(row)], work.values[at(sent + row)]
        ratio = np.log(share) - message if logs else share / (message * peak)
        for state in range(width):
            weight = work.weights[at(state)]
            table[at(place * width + state)] = ratio + weight if logs else ratio * weight
    multiply(forest, work, bucket, chunk, count, width, logs)
    for entry in range(count * width if logs else 0):
        table[entry] = np.exp(table[entry]) if table[entry] > -700 else 0.0
    _share_rows(forest, work, bucket, chunk, count, width, out)


@inline
def _spread(forest: Forest, work: Work, number: int, logs: bool, out: FloatArray) -> None:
    bucket, posterior = forest.buckets[number], work.posterior
    for operand in range(bucket.operand, bucket.end_operand):
        if forest.operands[operand].source >= 0:
            child = forest.buckets[forest.operands[operand].source]
            for row in range(child.message, child.message + child.n_rows * child.n_chunks):
                posterior[at(row)] = 0.0
    if bucket.parent < 0:
        posterior[bucket.message] = 1.0
    for chunk in range(bucket.n_chunks):
        first, count = bucket.message + chunk * bucket.n_rows, 0
        for row in range(bucket.n_rows):  # rows that evidence or zeros rule out cost only this
            work.rows[0, at(count)] = row
            count += posterior[at(first + row)] > 0
        if count == 0:
            continue
        if logs:
            _spread_rows(forest, work, number, chunk, count, bucket.width, out, True)
        elif bucket.width == 2:
            _spread_rows(forest, work, number, chunk, count, 2, out, False)
        elif bucket.width == 3:
            _spread_rows(forest, work, number, chunk, count, 3, out, False)
        elif bucket.width == 4:
            _spread_rows(forest, work, number, chunk, count, 4, out, False)
        else:
            _spread_rows(forest, work, number, chunk, count, bucket.width, out, False)


@kernel
def propagate(
    forest: Forest, work: Work, cases: IntArray, logs: bool, first_most: int, totals: FloatArray, out: FloatArray
) -> None:
    """Give each case the logarithm of its total weight and, if `out` has rows, its marginals and then its joints."""
    for number in range(len(cases)):
        case = cases[number]
        totals[number] = _collect(forest, work, case, logs, first_most)
        if len(out) == 0 or not totals[number] > -np.inf:
            continue
        own, n_states = out[number], len(work.likelihoods)
        for column in range(n_states):
            own[column] = 0.0
        for bucket in range(len(forest.buckets) - 1, -1, -1):
            _prepare(forest, work, forest.buckets[bucket], case[forest.buckets[bucket].variable], logs)
            _spread(forest, work, bucket, logs, own)
        for row in range(len(own) - n_states):
            own[n_states + row] = work.posterior[row]


@kernel
def descend(forest: Forest, work: Work, case: IntArray, first: int, key: np.uint64, best: bool, out: IntArray) -> None:
    """After a pass in logarithms, draw the buckets from `first` on for each row of `out`, or take their best states."""
    for number in range(len(forest.buckets) - 1, first - 1, -1):
        bucket, stream = forest.buckets[number], random_bits(key, number)
        _prepare(forest, work, bucket, case[bucket.variable], True)
        for row in range(len(out)):
            current_row(forest, work, bucket, out[row])
            state = 0
            if best:
                top = largest(work.table, 0, bucket.width)
                while work.table[state] < top:
                    state += 1
            else:
                state = draw(work.table, bucket.width, uniform(random_bits(stream, row)))
            out[row, bucket.variable] = state

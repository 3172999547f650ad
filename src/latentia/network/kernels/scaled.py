"""The two passes of exact inference in plain numbers: messages up to the roots, and posteriors back down.

Each message is scaled by its largest entry. The product of the operands' floors bounds every entry from below, so
it is known beforehand whether a bucket can underflow; if so, the caller asks again in logarithms.

A row is multiplied eight states at a time. Lanes past its end read the next row, and have the weight 0.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import DOUBLE_LANES, filled, load, store, total
from latentia.network.kernels.arrays import CHUNK, UNKNOWN, WEIGHED, Forest, Work

at = np.uint64

_SAFE = 1e-280
_PEAK, _LOG_PEAK, _FLOOR = 0, 1, 2
_RATIOS = CHUNK * DOUBLE_LANES  # they lie behind the table's rows


@inline
def _prepare(operands: Any, work: Work, bucket: Any, observed: int) -> float:
    """Find a bucket's operands and weights, and return the least that a product above 0 can be."""
    floor = 1.0
    for state in range(bucket.width):
        weight = work.likelihoods[at(bucket.column + state)] if observed == WEIGHED else 1.0
        weight = 0.0 if observed >= 0 and observed != state else weight
        work.weights[at(state)] = weight
        floor = min(floor, weight) if weight > 0 else floor
    store(work.weights, at(bucket.width), filled(0.0))
    for operand in range(bucket.operand, bucket.end_operand):
        own = operands[at(operand)]
        if own.source < 0:
            floor *= own.floor
            work.bases[at(operand)] = own.start
        else:
            child = work.notes[at(own.source)]
            floor *= child.scales[child.fresh, _FLOOR]
            work.bases[at(operand)] = work.messages + child.fresh * len(work.posterior) + own.start
    return floor


@inline
def _agreeing_rows(axes: Any, bucket: Any, case: IntArray, fresh: int, rows: IntArray) -> int:
    """List the rows of a chunk that agree with the evidence, and return their number."""
    rows[0], count = 0, 1
    for axis in range(bucket.axis, bucket.outer_axis):
        own = axes[at(axis)]
        if fresh and case[at(own.variable)] >= 0:
            for place in range(count):
                rows[at(place)] += case[at(own.variable)] * own.stride
        else:
            for place in range(count, count * own.size):
                rows[at(place)] = rows[at(place - count)] + own.stride
            count *= own.size
    return count


@inline
def _agrees(axes: Any, bucket: Any, case: IntArray, chunk: int) -> bool:
    for axis in range(bucket.outer_axis, bucket.end_axis):
        own = axes[at(axis)]
        if case[at(own.variable)] >= 0 and chunk // own.stride % own.size != case[at(own.variable)]:
            return False
    return True


@inline
def _place(forest: Forest, work: Work, bucket: Any, operand: int, chunk: int) -> tuple[int, int]:
    """Return where an operand's map of rows starts, and where this chunk starts in the operand."""
    inner = forest.operands[at(operand)].map
    return inner, work.bases[at(operand)] + forest.maps[at(inner + bucket.n_rows + chunk)]


@inline
def _multiply(forest: Forest, work: Work, bucket: Any, chunk: int, count: int, lane: int, down: bool) -> Any:
    """Put eight states of each listed row in the table; on the way `down` times its ratio, and return their sum.

    Most buckets have three operands at most, and take one pass.
    """
    maps, values, table, rows, sums = forest.maps, work.values, work.table, work.rows, filled(0.0)
    first, last, weights = bucket.operand, bucket.end_operand - 1, load(work.weights, at(lane))
    for place in range(count if first > last else 0):
        product = weights * table[at(_RATIOS + rows[at(place)])] if down else weights
        store(table, at(place * DOUBLE_LANES), product)
        sums = sums + product
    for operand in range(first, last + 1, 3):
        map_a, base_a = _place(forest, work, bucket, operand, chunk)
        map_b, base_b = _place(forest, work, bucket, min(operand + 1, last), chunk)
        map_c, base_c = _place(forest, work, bucket, min(operand + 2, last), chunk)
        sums = filled(0.0)
        for place in range(count):
            row = rows[at(place)]
            if operand > first:
                product = load(table, at(place * DOUBLE_LANES))
            else:
                product = weights * table[at(_RATIOS + row)] if down else weights
            product = product * load(values, at(base_a + lane + maps[at(map_a + row)]))
            if operand + 1 <= last:
                product = product * load(values, at(base_b + lane + maps[at(map_b + row)]))
            if operand + 2 <= last:
                product = product * load(values, at(base_c + lane + maps[at(map_c + row)]))
            store(table, at(place * DOUBLE_LANES), product)
            sums = sums + product
    return sums


@inline
def _add_sums(work: Work, count: int, message: FloatArray) -> None:
    for place in range(count):
        message[at(work.rows[at(place)])] += total(load(work.table, at(place * DOUBLE_LANES)))


@inline
def _rescale(message: FloatArray, scales: FloatArray) -> None:
    """Numbers of at least 0 have the order of their bits, and integer comparisons vectorise."""
    bits, peak, floor = message.view(np.uint64), at(0), ~at(0)
    for row in range(len(message)):
        peak, floor = max(peak, bits[row]), min(floor, bits[row] - at(1))  # 0 wraps around, out of the way
    top = np.uint64(peak).view(np.float64)
    scale = 1 / top if top > 0 else 0.0
    for row in range(len(message)):
        message[row] *= scale
    scales[_PEAK], scales[_LOG_PEAK] = top, np.log(top)
    scales[_FLOOR] = np.uint64(floor + at(1)).view(np.float64) * scale


@inline
def _collect(forest: Forest, work: Work, case: IntArray) -> float:
    """Return the logarithm of the total weight, or NaN if it takes logarithms. Only evidence costs a bucket."""
    buckets, notes, rows, weight = forest.buckets, work.notes, work.rows, 0.0
    for number in range(len(buckets)):
        notes[number].fresh = case[at(buckets[number].variable)] != UNKNOWN
    for number in range(len(buckets)):
        bucket, note, fresh = buckets[number], notes[number], notes[number].fresh
        if fresh and bucket.parent >= 0:
            notes[at(bucket.parent)].fresh = 1
        if fresh or not note.known:
            if _prepare(forest.operands, work, bucket, case[at(bucket.variable)]) < _SAFE:
                return np.nan
            start = work.messages + fresh * len(work.posterior) + bucket.message
            message = work.values[start : start + bucket.n_rows * bucket.n_chunks]
            for row in range(len(message)):
                message[row] = 0.0
            count = _agreeing_rows(forest.axes, bucket, case, fresh, rows)
            for chunk in range(bucket.n_chunks):
                agrees = not fresh or _agrees(forest.axes, bucket, case, chunk)
                for lane in range(0, bucket.width * agrees, DOUBLE_LANES):
                    _multiply(forest, work, bucket, chunk, count, lane, False)
                    _add_sums(work, count, message[chunk * bucket.n_rows :])
            _rescale(message, note.scales[fresh])
            note.known |= 1 - fresh
        weight += note.scales[fresh, _LOG_PEAK]
        if weight == -np.inf:
            break
    return weight


@inline
def _pass_down(forest: Forest, work: Work, bucket: Any, chunk: int, count: int, lane: int) -> None:
    """Add the table's posteriors to the children's separators."""
    maps, table, posterior, left = forest.maps, work.table, work.posterior, bucket.width - lane
    for operand in range(bucket.operand, bucket.end_operand):
        own = forest.operands[at(operand)]
        inner, base = own.map, own.start + maps[at(own.map + bucket.n_rows + chunk)] + lane
        for place in range(count if own.source >= 0 else 0):
            start, first = at(base + maps[at(inner + work.rows[at(place)])]), at(place * DOUBLE_LANES)
            if left > 7:
                store(posterior, start, load(posterior, start) + load(table, first))
                continue
            for state in range(7):  # a vector would overlap the last row's store, and have to wait for it
                if state < left:
                    posterior[start + at(state)] += table[first + at(state)]


@inline
def _spread(forest: Forest, work: Work, number: int, out: FloatArray) -> None:
    """Share each row's posterior among its states, as the message summed them."""
    bucket, note, posterior, table = forest.buckets[number], work.notes[number], work.posterior, work.table
    sent, peak = work.messages + note.fresh * len(posterior), note.scales[note.fresh, _PEAK]
    if bucket.parent < 0:
        posterior[at(bucket.message)] = 1.0
    for state in range(bucket.width):
        out[at(bucket.column + state)] = 0.0
    for chunk in range(bucket.n_chunks):
        first, count, n_rows = bucket.message + chunk * bucket.n_rows, 0, bucket.n_rows
        for row in range(n_rows):  # rows that evidence or zeros rule out cost only this
            work.rows[at(count)] = row
            count += posterior[at(first + row)] > 0
        if not count:
            continue
        for row in range(n_rows):  # in all rows, which vectorises; 0 / 0 is never read
            table[at(_RATIOS + row)] = posterior[at(first + row)] / (work.values[at(sent + first + row)] * peak)
        for row in range(first, first + n_rows * (bucket.width > 1)):
            posterior[at(row)] = 0.0  # ready for the next case; a joint, whose width is 1, is read first
        for lane in range(0, bucket.width, DOUBLE_LANES):
            sums = _multiply(forest, work, bucket, chunk, count, lane, True)
            _pass_down(forest, work, bucket, chunk, count, lane)
            store(table, at(0), sums)
            for state in range(min(bucket.width - lane, DOUBLE_LANES)):
                out[at(bucket.column + lane + state)] += table[at(state)]


@kernel
def propagate(forest: Forest, work: Work, cases: IntArray, out: FloatArray) -> None:
    """Give each case the logarithm of its weight, last in its row; and if there is room, its marginals and joints."""
    for number in range(len(cases)):
        case, own, n_states = cases[number], out[number], len(work.likelihoods)
        own[-1] = _collect(forest, work, case)
        if len(own) == 1 or not own[-1] > -np.inf:
            continue
        for bucket in range(len(forest.buckets) - 1, -1, -1):
            _prepare(forest.operands, work, forest.buckets[bucket], case[at(forest.buckets[bucket].variable)])
            _spread(forest, work, bucket, own)
        for row in range(len(own) - 1 - n_states):
            own[n_states + row], work.posterior[row] = work.posterior[row], 0.0
        for column in range(len(own) - 1):
            own[column] = min(own[column], 1.0)

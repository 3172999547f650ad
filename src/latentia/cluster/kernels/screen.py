"""Rough costs of sixteen rows from every centre, in single precision, with a bound on their error.

The rows lie across the lanes and each centre's coordinates are spread over them, so no step needs a
sum across lanes. Six centres are scored at once, which fills the registers as a matrix product does.
Squared distances are |x|² + (|c|² − 2 x·c). That cancels badly far from zero, so the rows are
centred, and whatever the error bound leaves open is settled exactly.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from latentia.cluster.kernels.points import L1, Points, span
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline
from latentia.core.vector import (
    LANES,
    ONE,
    VECTOR,
    ZERO,
    Index,
    absolute,
    aligned_zeros,
    filled,
    load,
    multiply_add,
    prefetch,
    store,
    transpose,
)

AT_ONCE = Index(6)


class Scratch(NamedTuple):
    """One thread's working space. Each array is a run of vectors."""

    tile: FloatArray  # a vector for each column
    table: FloatArray  # a vector for each centre: rough costs, less the row's norm if they are squared
    norms: FloatArray
    found: FloatArray  # two vectors
    starts: IntArray  # where each lane's row starts
    across: FloatArray | None  # a sparse row's costs from sixteen centres. With None, Numba compiles no sparse scoring


def new_scratch(points: Points, k: int) -> Scratch:
    """Allocate a thread's working space."""
    is_sparse = len(points.starts) > 0
    ends = LANES * np.cumsum([0, 1 if is_sparse else len(points.origin), k + LANES, 1, 2, 1])
    space = aligned_zeros(ends[-1], np.float32)
    tile, table, norms, found, across = (space[start:end] for start, end in itertools.pairwise(ends))
    return Scratch(tile, table, norms, found, aligned_zeros(LANES, Index), across if is_sparse else None)


def new_screen(points: Points, k: int) -> FloatArray:
    """Allocate the centres' rough form: for each block of them, a row of norms and a row for each column."""
    block = LANES if len(points.starts) else int(AT_ONCE)
    return np.zeros((-(-k // block), len(points.origin) + 1, block), np.float32)


@inline
def place_centre(points: Points, screen: FloatArray, label: int, centre: FloatArray) -> None:
    """Write one centre into the screen."""
    block = Index(label) // Index(screen.shape[2])
    place = Index(label) % Index(screen.shape[2])
    norm = 0.0
    for column in range(len(centre)):
        value = (centre[column] - points.origin[column]) * points.scale
        screen[block, column + 1, place] = value if points.metric == L1 else -2 * value
        norm += value * value
    screen[block, 0, place] = 0 if points.metric == L1 else norm


@inline
def _term(total: Any, across: Any, coordinate: Any, l1: bool) -> Any:
    return total + absolute(across - coordinate) if l1 else multiply_add(across, filled(coordinate), total)


@inline
def _score_dense(screen: FloatArray, scratch: Scratch, l1: bool) -> None:
    for block in range(Index(len(screen))):
        row = screen[block, 0]
        a, b, c, d, e, f = (
            filled(row[0]),
            filled(row[1]),
            filled(row[2]),
            filled(row[3]),
            filled(row[4]),
            filled(row[5]),
        )
        for column in range(Index(screen.shape[1] - 1)):
            x, row = load(scratch.tile, column * VECTOR), screen[block, column + ONE]
            a, b, c = _term(a, x, row[0], l1), _term(b, x, row[1], l1), _term(c, x, row[2], l1)
            d, e, f = _term(d, x, row[3], l1), _term(e, x, row[4], l1), _term(f, x, row[5], l1)
        at = block * AT_ONCE * VECTOR
        store(scratch.table, at, a)
        store(scratch.table, at + VECTOR, b)
        store(scratch.table, at + Index(2) * VECTOR, c)
        store(scratch.table, at + Index(3) * VECTOR, d)
        store(scratch.table, at + Index(4) * VECTOR, e)
        store(scratch.table, at + Index(5) * VECTOR, f)


@inline
def _score_sparse(
    points: Points, screen: FloatArray, row: Any, lane: Any, table: FloatArray, across: FloatArray
) -> None:
    """Score one row, with the centres across the lanes."""
    start, stop = span(points, row)
    for block in range(Index(len(screen))):
        first = block * Index(screen.shape[1]) * VECTOR
        total = load(screen, first)
        for at in range(start, stop):
            column = load(screen, first + (Index(points.columns[at]) + ONE) * VECTOR)
            total = multiply_add(column, filled(points.rough[at]), total)
        store(across, ZERO, total)
        for place in range(VECTOR):
            table[(block * VECTOR + place) * VECTOR + lane] = across[place]


@inline
def _fill_tile(points: Points, rows: IntArray, size: Any, scratch: Scratch) -> None:
    width = Index(len(points.origin))
    for lane in range(size):
        scratch.starts[lane] = Index(rows[lane]) * width
    if width < VECTOR:
        for column in range(width):
            for lane in range(VECTOR):  # lanes past `size` keep an earlier row
                scratch.tile[column * VECTOR + lane] = points.rough[scratch.starts[lane] + column]
        return
    for column in range(ZERO, width, VECTOR):
        first = min(Index(column), width - VECTOR)  # the last sixteen may overlap those before
        transpose(points.rough, scratch.starts, first, scratch.tile, first * VECTOR)
        for lane in range(VECTOR, min(VECTOR + VECTOR, Index(len(rows)))):
            prefetch(points.rough, Index(rows[lane]) * width + first)


@inline
def score(points: Points, screen: FloatArray, rows: IntArray, scratch: Scratch, across: FloatArray | None) -> None:
    """Fill `table` and `norms` for the first sixteen of these rows.

    `across` is that of the scratch. Only if an argument is None does Numba leave out the branch that needs it.
    """
    size = min(VECTOR, Index(len(rows)))
    for lane in range(size):
        scratch.norms[lane] = points.norms[Index(rows[lane])]
    if across is not None:
        for lane in range(size):
            _score_sparse(points, screen, Index(rows[lane]), lane, scratch.table, across)
        return
    _fill_tile(points, rows, size, scratch)
    if points.metric == L1:
        _score_dense(screen, scratch, True)
    else:
        _score_dense(screen, scratch, False)


@inline
def rough_cost(points: Points, scratch: Scratch, entries: Any) -> Any:
    """Turn a vector of the table into costs."""
    return entries if points.metric == L1 else entries + load(scratch.norms, ZERO)


@inline
def error_bound(points: Points, scratch: Scratch, costs: Any) -> Any:
    """Bound the error of rough costs. A centre's length is at most the row's plus their distance."""
    return (absolute(costs) + load(scratch.norms, ZERO)) * ((points.terms + 8) * 6 * 2.0**-24) + 1e-30

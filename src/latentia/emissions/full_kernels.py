"""Log-densities and statistics of correlated Gaussian columns, for eight classes at a time.

With Σ = L Lᵀ and W = L⁻¹, a row's log-density is −½ (|W (z − μ)|² + log |Σ|) and a constant. Gaps go through the
precision Λ = Wᵀ W. The missing cells m have the conditional covariance C = Λ_mm⁻¹, and the conditional mean that
makes the quadratic form least. The seen cells' form is that least value, and their determinant is |Σ| |Λ_mm|.
So a row costs columns², and a pattern of gaps only gaps³.

Every number of the working space is a vector, with a lane for each class.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import take_logs
from latentia.core.vector import DOUBLE_LANES, DOUBLES, Index, aligned_zeros, filled, load, multiply_add, store

TILE = 4  # rows or columns whose sums stay in registers together, and hide each other's latency
_BLOCK = 96  # rows that stay in the cache while all pairs of columns are summed
_ROOT, _PRECISION, _GAP_ROOT, _CONDITIONAL, _SUMS, _N_SQUARES = range(6)
_MEANS, _RESIDUALS, _PULLS, _PIVOTS, _SHARES, _WEIGHTED, _N_LINES = range(7)


class SortedRows(NamedTuple):
    """Rows in the order of their patterns of gaps. The first pattern has no gap, and may have no row."""

    values: FloatArray  # (rows + TILE, 1 + columns): u = (1, z), with 0 in a gap and in the last rows
    places: IntArray  # (rows,): where each came from
    offsets: IntArray  # (patterns + 1,) into the rows
    gap_offsets: IntArray  # (patterns + 1,) into `gaps`
    gaps: IntArray  # the missing columns
    constants: FloatArray  # (patterns,): the part of the log-density that no parameter changes


class Cells(NamedTuple):
    """A (rows, classes) table of any layout, so that one compiled kernel serves them all."""

    flat: FloatArray
    row_step: int
    class_step: int
    n_classes: int

    @classmethod
    def of(cls, table: FloatArray) -> "Cells":
        """Return a view of a table of doubles whose strides are not negative."""
        row_step, class_step = (stride // table.itemsize for stride in table.strides)
        length = (len(table) - 1) * row_step + (table.shape[1] - 1) * class_step + 1
        flat = np.lib.stride_tricks.as_strided(table, (length,), (table.itemsize,))
        return cls(flat, row_step, class_step, table.shape[1])


class Space(NamedTuple):
    """Working space. The constants above name its rows."""

    squares: FloatArray
    lines: FloatArray

    @classmethod
    def of(cls, size: int) -> "Space":
        """Return room for so many columns."""
        squares = aligned_zeros(_N_SQUARES * (size + 1) * (size + TILE) * DOUBLE_LANES, float)
        lines = aligned_zeros(_N_LINES * max(size + 1, _BLOCK) * DOUBLE_LANES, float)
        return cls(squares.reshape(_N_SQUARES, -1), lines.reshape(_N_LINES, -1))


@inline
def _get(vectors: FloatArray, at: int) -> FloatArray:
    return load(vectors, Index(at) * DOUBLES)


@inline
def _put(vectors: FloatArray, at: int, vector: FloatArray) -> None:
    store(vectors, Index(at) * DOUBLES, vector)


@inline
def _dot(left: FloatArray, first: int, step: int, right: FloatArray, start: int, stride: int, n: int) -> FloatArray:
    """Return the sum of n products, of vectors that lie `step` apart on the left and `stride` apart on the right."""
    found = filled(0.0)
    for at in range(n):
        found = multiply_add(_get(left, first + at * step), _get(right, start + at * stride), found)
    return found


@inline
def _invert_root(matrix: FloatArray, size: int, pivots: FloatArray) -> FloatArray:
    """Replace a matrix's lower triangle by the inverse of its Cholesky factor, and return its log-determinant."""
    for j in range(size):
        corner = j * size + j
        pivot = _get(matrix, corner) - _dot(matrix, j * size, 1, matrix, j * size, 1, j)
        _put(pivots, j, pivot)
        for lane in range(DOUBLE_LANES):
            at, on_diagonal = Index(j * DOUBLE_LANES + lane), Index(corner * DOUBLE_LANES + lane)
            pivots[at] = max(pivots[at], 1e-16 * matrix[on_diagonal])  # rounding must not make it negative
            matrix[on_diagonal] = 1 / math.sqrt(pivots[at])
        for i in range(j + 1, size):
            rest = _get(matrix, i * size + j) - _dot(matrix, i * size, 1, matrix, j * size, 1, j)
            _put(matrix, i * size + j, rest * _get(matrix, corner))
    for i in range(size):
        for j in range(i):
            inner = _dot(matrix, i * size + j, 1, matrix, j * size + j, size, i - j)
            _put(matrix, i * size + j, inner * _get(matrix, i * size + i) * -1.0)
    take_logs(pivots, Index(size) * DOUBLES)
    log_determinant = filled(0.0)
    for j in range(size):
        log_determinant = log_determinant + _get(pivots, j)
    return log_determinant


@inline
def _square(root: FloatArray, size: int, out: FloatArray) -> None:
    """Write Wᵀ W for a lower triangle W."""
    for i in range(size):
        for j in range(i + 1):
            entry = _dot(root, i * size + i, size, root, i * size + j, size, size - i)
            _put(out, i * size + j, entry)
            _put(out, j * size + i, entry)


@inline
def _enter_classes(classes: FloatArray, lane: int, size: int, space: Space) -> FloatArray:
    """Work out μ, W and Λ of eight classes, and return log |Σ|. `classes` has μ, and then Σ, in each column."""
    width = classes.shape[1]
    for j in range(size):
        _put(space.lines[_MEANS], j, load(classes, Index(j * width + lane)))
    for entry in range(size * size):
        _put(space.squares[_ROOT], entry, load(classes, Index((size + entry) * width + lane)))
    log_determinant = _invert_root(space.squares[_ROOT], size, space.lines[_PIVOTS])
    _square(space.squares[_ROOT], size, space.squares[_PRECISION])
    return log_determinant


@inline
def _enter_pattern(gaps: IntArray, size: int, space: Space) -> FloatArray:
    """Work out C, and return log |Λ_mm|."""
    n_gaps = len(gaps)
    for a in range(n_gaps):
        for b in range(a + 1):
            _put(space.squares[_GAP_ROOT], a * n_gaps + b, _get(space.squares[_PRECISION], gaps[a] * size + gaps[b]))
    log_determinant = _invert_root(space.squares[_GAP_ROOT], n_gaps, space.lines[_PIVOTS])
    _square(space.squares[_GAP_ROOT], n_gaps, space.squares[_CONDITIONAL])
    return log_determinant


@inline
def _impute(values: FloatArray, gaps: IntArray, size: int, space: Space) -> None:
    """Work out a row's z − μ, with the conditional means in its gaps."""
    residuals, pulls, n_gaps = space.lines[_RESIDUALS], space.lines[_PULLS], len(gaps)
    for j in range(size):
        _put(residuals, j, filled(values[Index(j + 1)]) - _get(space.lines[_MEANS], j))
    for a in range(n_gaps):
        _put(residuals, gaps[a], filled(0.0))
    for a in range(n_gaps):
        _put(pulls, a, _dot(space.squares[_PRECISION], gaps[a] * size, 1, residuals, 0, 1, size))
    for a in range(n_gaps):
        _put(residuals, gaps[a], _dot(space.squares[_CONDITIONAL], a * n_gaps, 1, pulls, 0, 1, n_gaps) * -1.0)


@inline
def _add_to_row(table: Cells, row: int, lane: int, vectors: FloatArray, at: int) -> None:
    for own in range(min(DOUBLE_LANES, table.n_classes - lane)):
        place = Index(row * table.row_step + (lane + own) * table.class_step)
        table.flat[place] += vectors[Index(at * DOUBLE_LANES + own)]


@inline
def _copy_row(table: Cells, row: int, lane: int, vectors: FloatArray, at: int) -> None:
    for own in range(min(DOUBLE_LANES, table.n_classes - lane)):
        place = Index(row * table.row_step + (lane + own) * table.class_step)
        vectors[Index(at * DOUBLE_LANES + own)] = table.flat[place]


@inline
def _score_tile(values: FloatArray, row: int, peak: FloatArray, space: Space, out: FloatArray) -> None:
    """Write the log-densities of four whole rows. Each entry of W is loaded once for them all."""
    size, root = values.shape[1] - 1, space.squares[_ROOT]
    z0, z1, z2, z3 = values[row], values[row + 1], values[row + 2], values[row + 3]
    q0 = q1 = q2 = q3 = filled(0.0)
    for i in range(size):
        w0 = w1 = w2 = w3 = _get(space.lines[_PULLS], i)
        for j in range(i + 1):
            entry, column = _get(root, i * size + j), Index(j + 1)
            w0, w1 = multiply_add(entry, filled(z0[column]), w0), multiply_add(entry, filled(z1[column]), w1)
            w2, w3 = multiply_add(entry, filled(z2[column]), w2), multiply_add(entry, filled(z3[column]), w3)
        q0, q1 = multiply_add(w0, w0, q0), multiply_add(w1, w1, q1)
        q2, q3 = multiply_add(w2, w2, q2), multiply_add(w3, w3, q3)
    _put(out, 0, peak - q0 * 0.5)
    _put(out, 1, peak - q1 * 0.5)
    _put(out, 2, peak - q2 * 0.5)
    _put(out, 3, peak - q3 * 0.5)


@kernel
def score_correlated(rows: SortedRows, classes: FloatArray, space: Space, table: Cells) -> None:
    """Add the rows' log-densities to the table."""
    size, root, out = rows.values.shape[1] - 1, space.squares[_ROOT], space.lines[_WEIGHTED]
    for lane in range(0, table.n_classes, DOUBLE_LANES):
        log_determinant = _enter_classes(classes, lane, size, space)
        for i in range(size):  # −W μ, from which each whitened residual starts
            _put(space.lines[_PULLS], i, _dot(root, i * size, 1, space.lines[_MEANS], 0, 1, i + 1) * -1.0)
        peak = log_determinant * -0.5 + rows.constants[0]
        for first in range(0, rows.offsets[1], TILE):
            _score_tile(rows.values, first, peak, space, out)
            for row in range(first, min(first + TILE, rows.offsets[1])):
                _add_to_row(table, rows.places[row], lane, out, row - first)
        for pattern in range(1, len(rows.constants)):
            gaps = rows.gaps[rows.gap_offsets[pattern] : rows.gap_offsets[pattern + 1]]
            peak = (log_determinant + _enter_pattern(gaps, size, space)) * -0.5 + rows.constants[pattern]
            for row in range(rows.offsets[pattern], rows.offsets[pattern + 1]):
                _impute(rows.values[row], gaps, size, space)
                form = filled(0.0)
                for i in range(size):
                    white = _dot(root, i * size, 1, space.lines[_RESIDUALS], 0, 1, i + 1)
                    form = multiply_add(white, white, form)
                _put(out, 0, peak - form * 0.5)
                _add_to_row(table, rows.places[row], lane, out, 0)


@inline
def _tally_block(values: FloatArray, first: int, n_rows: int, space: Space) -> None:
    """Add Σ r u uᵀ of a block, four columns at a time. What falls past the diagonal means nothing."""
    length, sums, weighted = values.shape[1], space.squares[_SUMS], space.lines[_WEIGHTED]
    flat = values.flat
    for i in range(length):
        for row in range(n_rows):
            _put(weighted, row, _get(space.lines[_SHARES], row) * flat[Index((first + row) * length + i)])
        for j in range(0, i + 1, TILE):
            at = i * (length + TILE - 1) + j
            s0, s1, s2, s3 = _get(sums, at), _get(sums, at + 1), _get(sums, at + 2), _get(sums, at + 3)
            for row in range(n_rows):
                share, cell = _get(weighted, row), (first + row) * length + j
                s0 = multiply_add(share, filled(flat[Index(cell)]), s0)
                s1 = multiply_add(share, filled(flat[Index(cell + 1)]), s1)
                s2 = multiply_add(share, filled(flat[Index(cell + 2)]), s2)
                s3 = multiply_add(share, filled(flat[Index(cell + 3)]), s3)
            _put(sums, at, s0)
            _put(sums, at + 1, s1)
            _put(sums, at + 2, s2)
            _put(sums, at + 3, s3)


@inline
def _add_entry(sums: FloatArray, i: int, j: int, size: int, vector: FloatArray) -> None:
    at = max(i, j) * (size + TILE) + min(i, j)
    _put(sums, at, _get(sums, at) + vector)


@inline
def _tally_gaps(values: FloatArray, gaps: IntArray, share: FloatArray, size: int, space: Space) -> None:
    """Add the expected products in which a row's gaps take part. The block's sums took them for 0."""
    sums, imputed = space.squares[_SUMS], space.lines[_RESIDUALS]
    _impute(values, gaps, size, space)
    for a in range(len(gaps)):
        mean = _get(imputed, gaps[a]) + _get(space.lines[_MEANS], gaps[a])
        _put(imputed, gaps[a], mean)
        for j in range(size + 1):
            _add_entry(sums, gaps[a] + 1, j, size, share * mean * values[Index(j)])
        for b in range(a + 1):
            product = multiply_add(mean, _get(imputed, gaps[b]), _get(space.squares[_CONDITIONAL], a * len(gaps) + b))
            _add_entry(sums, gaps[a] + 1, gaps[b] + 1, size, share * product)


@kernel
def tally_correlated(rows: SortedRows, classes: FloatArray, space: Space, shares: Cells, out: FloatArray) -> None:
    """Write the lower triangle of Σ r E[u uᵀ], row after row. `classes` are read only if there are gaps."""
    size, sums, copied = rows.values.shape[1] - 1, space.squares[_SUMS], space.lines[_SHARES]
    for lane in range(0, shares.n_classes, DOUBLE_LANES):
        for at in range((size + 1) * (size + TILE)):
            _put(sums, at, filled(0.0))
        for first in range(0, len(rows.places), _BLOCK):
            n_rows = min(_BLOCK, len(rows.places) - first)
            for row in range(n_rows):
                _copy_row(shares, rows.places[first + row], lane, copied, row)
            _tally_block(rows.values, first, n_rows, space)
        if len(rows.gaps):
            _enter_classes(classes, lane, size, space)
        for pattern in range(1, len(rows.constants)):
            gaps = rows.gaps[rows.gap_offsets[pattern] : rows.gap_offsets[pattern + 1]]
            _enter_pattern(gaps, size, space)
            for row in range(rows.offsets[pattern], rows.offsets[pattern + 1]):
                _copy_row(shares, rows.places[row], lane, copied, 0)
                _tally_gaps(rows.values[row], gaps, _get(copied, 0), size, space)
        for i in range(size + 1):
            for j in range(i + 1):
                store(out, Index((i * (i + 1) // 2 + j) * out.shape[1] + lane), _get(sums, i * (size + TILE) + j))

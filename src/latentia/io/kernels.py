"""Compiled loops over the bytes of a large table. Their slow twins are `csv.reader` and `float`."""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel

IRREGULAR = -1
_LF, _CR, _SPACE, _QUOTE, _MINUS, _POINT, _ZERO, _NINE = b'\n\r "-.09'
_POWERS = np.array([float(10**power) for power in range(23)])  # those that a double holds exactly
_MOST_DIGITS = 18  # that fit an int64


@inline
def _closing_quote(data: IntArray, at: int) -> int:
    """Return the place of the quote that closes a cell, or that of the end of the data."""
    while at < len(data):
        if data[at] == _QUOTE:
            if data[at + 1] != _QUOTE:
                return at
            at += 1
        at += 1
    return at


@kernel
def find_cells(data: IntArray, position: IntArray, separator: int, starts: IntArray, ends: IntArray) -> int:
    """Fill (columns, rows) arrays with where the next cells lie, advance `position[0]`, and return how many rows.

    The data ends with a line feed. A quoted cell keeps its opening quote, and a short row gets empty cells.
    Anything that the general reader would refuse is `IRREGULAR`.
    """
    width, most = starts.shape
    at, row = position[0], 0
    while row < most and at < len(data):
        if data[at] == _LF or data[at] == _CR:
            at += 1
            continue
        column, byte = 0, separator
        while byte == separator:
            while data[at] == _SPACE:
                at += 1
            start = at
            if data[at] == _QUOTE:
                end = _closing_quote(data, at + 1)
                at = end + 1
                if at >= len(data) or not (data[at] == separator or data[at] == _LF or data[at] == _CR):
                    return IRREGULAR
            else:
                while data[at] != separator and data[at] != _LF and data[at] != _CR:
                    at += 1
                end = at
            if column < width:
                starts[column, row] = start
                ends[column, row] = end
            elif end > start:
                return IRREGULAR
            byte = data[at]
            column += 1
            at += 1
        for lacking in range(column, width):
            starts[lacking, row] = 0
            ends[lacking, row] = 0
        row += 1
    position[0] = at
    return row


@inline
def _are_equal(data: IntArray, start: int, end: int, other: int, other_end: int) -> bool:
    if end - start != other_end - other:
        return False
    offset = 0
    while start + offset < end and data[start + offset] == data[other + offset]:
        offset += 1
    return start + offset == end


@kernel
def distinct_texts(
    data: IntArray, starts: IntArray, ends: IntArray, slots: IntArray, codes: IntArray, texts: IntArray
) -> int:
    """Number a column's distinct cells, and copy each once to `texts`, with a NUL after it. Return the bytes used.

    `slots` is a hash table of first rows, whose size is a power of two. A cell that does not find its twin within a
    few probes is copied again, so that no choice of cells makes the time quadratic.
    """
    slots[:] = -1
    mask, n_texts, used = len(slots) - 1, 0, 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        digest = np.uint64(0)
        for at in range(start, end):
            digest = (digest + np.uint64(data[at])) * np.uint64(0x9E3779B97F4A7C15)
        slot, code = np.int64(digest >> np.uint64(40)) & mask, -1
        for _ in range(8):
            first = slots[slot]
            if first < 0:
                slots[slot] = row
                break
            if _are_equal(data, start, end, starts[first], ends[first]):
                code = codes[first]
                break
            slot = (slot + 1) & mask
        if code >= 0:
            codes[row] = code
            continue
        codes[row] = n_texts
        n_texts += 1
        is_quoted = end > start and data[start] == _QUOTE
        at = start + 1 if is_quoted else start
        while at < end:
            texts[used] = data[at]
            used += 1
            at += 2 if is_quoted and data[at] == _QUOTE else 1
        texts[used] = 0
        used += 1
    return used


@inline
def _upper_half(value: float) -> float:
    scaled = 134217729.0 * value
    return scaled - (scaled - value)


@inline
def _quotient(digits: int, power: float) -> float:
    """Return digits / power correctly rounded, or NaN where it is too near a tie to tell."""
    high = float(digits)
    rough = high / power
    if digits <= 1 << 53:  # both are exact, so one division rounds once (Clinger, 1990)
        return rough
    a, b, product = _upper_half(rough), _upper_half(power), rough * power
    error = ((a * b - product) + a * (power - b) + (rough - a) * b) + (rough - a) * (power - b)  # Dekker's product
    correction = (((high - product) - error) + float(digits - np.int64(high))) / power
    below, above = rough + correction * (1 - 1e-9), rough + correction * (1 + 1e-9)
    return below if below == above else np.nan


@kernel
def plain_numbers(data: IntArray, values: FloatArray) -> None:
    """Read cells that each end with a NUL, with a decimal point and with a decimal comma, into (2, cells) values.

    Only cells like -12 and 0.5 are read. Any other is NaN both ways, and is left to the general reader.
    """
    at = 0
    for cell in range(values.shape[1]):
        sign = -1.0 if data[at] == _MINUS else 1.0
        first = at + 1 if data[at] == _MINUS else at
        at, point, digits, n_digits, is_plain = first, -1, 0, 0, True
        while data[at]:
            if _ZERO <= data[at] <= _NINE and n_digits < _MOST_DIGITS:
                digits = 10 * digits + (data[at] - _ZERO)
                n_digits += digits > 0
            elif data[at] == _POINT and point < 0:
                point = at
            else:
                is_plain = False
            at += 1
        n_whole = at - first if point < 0 else point - first
        n_decimals = 0 if point < 0 else at - point - 1
        has_zero_first = data[first] == _ZERO
        at += 1
        values[0, cell] = np.nan
        values[1, cell] = np.nan
        if not is_plain or not n_whole or (has_zero_first and n_whole > 1) or n_decimals >= len(_POWERS):
            continue
        if point < 0:
            values[0, cell] = sign * float(digits)
            values[1, cell] = sign * float(digits)
        elif n_decimals:
            values[0, cell] = sign * _quotient(digits, _POWERS[n_decimals])
            if n_decimals == 3 and n_whole <= 3 and not has_zero_first:  # the point may mark thousands
                values[1, cell] = sign * float(digits)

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


@inline
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR)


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
                if at >= len(data) or not _ends_cell(data[at], separator):
                    return IRREGULAR
            else:
                while not _ends_cell(data[np.uint64(at)], separator):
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
    while start + offset < end and data[np.uint64(start + offset)] == data[np.uint64(other + offset)]:
        offset += 1
    return start + offset == end


@inline
def _earlier_twin(data: IntArray, starts: IntArray, ends: IntArray, row: int, slots: IntArray) -> int:
    """Return an earlier row with the same cell, or −1. A few probes are made, so no input takes quadratic time."""
    digest = np.uint64(0)
    for at in range(starts[row], ends[row]):
        digest = digest * np.uint64(33) + np.uint64(data[np.uint64(at)])
    digest *= np.uint64(0x9E3779B97F4A7C15)
    for probe in range(8):
        slot = (np.int64(digest >> np.uint64(40)) + probe) & (len(slots) - 1)
        first = slots[slot]
        if first < 0:
            slots[slot] = row
            return -1
        if _are_equal(data, starts[row], ends[row], starts[first], ends[first]):
            return first
    return -1


@kernel
def pack_cells(
    data: IntArray,
    starts: IntArray,
    ends: IntArray,
    slots: IntArray,
    codes: IntArray,
    texts: IntArray,
    offsets: IntArray,
) -> int:
    """Copy a column's cells to `texts` as entries that end with a NUL, at `offsets`. Return how many entries.

    `codes` get each row's entry. Equal cells share one if there are `slots`: a hash table of a power of two rows.
    """
    slots[:] = -1
    n_entries, used = 0, 0
    for row in range(len(starts)):
        twin = _earlier_twin(data, starts, ends, row, slots) if len(slots) else -1
        if twin >= 0:
            codes[row] = codes[twin]
            continue
        start, end = starts[row], ends[row]
        if end > start and data[start] == _QUOTE:
            at = start + 1
            while at < end:
                texts[used] = data[at]
                used += 1
                at += 2 if data[at] == _QUOTE else 1
        else:
            for at in range(start, end):
                texts[np.uint64(used)] = data[np.uint64(at)]  # unsigned, to spare the check for a negative index
                used += 1
        texts[used] = 0
        used += 1
        offsets[n_entries] = used
        codes[row] = n_entries
        n_entries += 1
    return n_entries


@kernel
def copy_entries(data: IntArray, starts: IntArray, offsets: IntArray, copied: IntArray) -> None:
    """Copy the entries that begin at `starts` to their `offsets`."""
    for entry in range(len(starts)):
        for at in range(offsets[entry + 1] - offsets[entry]):
            copied[offsets[entry] + at] = data[starts[entry] + at]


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


@inline
def _more_digits(data: IntArray, at: int, digits: int) -> tuple[int, int]:
    """Append a run of digits to a number, and return where it ends. Unsigned, an index needs no check for a sign."""
    while _ZERO <= data[np.uint64(at)] <= _NINE:
        digits = 10 * digits + (data[np.uint64(at)] - _ZERO)
        at += 1
    return at, digits


@kernel
def plain_numbers(data: IntArray, offsets: IntArray, values: FloatArray) -> None:
    """Read entries that each end with a NUL, with a decimal point and with a decimal comma, into (2, entries) values.

    Only cells like -12 and 0.5 are read. Any other is NaN both ways, and is left to the general reader.
    """
    for cell in range(values.shape[1]):
        is_negative = data[np.uint64(offsets[cell])] == _MINUS
        first, sign = offsets[cell] + is_negative, 1.0 - 2.0 * is_negative
        point, digits = _more_digits(data, first, 0)
        end, n_whole, n_decimals = point, point - first, 0
        has_zero_first = data[np.uint64(first)] == _ZERO
        n_significant = n_whole
        if data[np.uint64(point)] == _POINT:
            start = point + 1
            while has_zero_first and data[np.uint64(start)] == _ZERO:
                start += 1
            end, digits = _more_digits(data, start, digits)
            n_decimals = end - point - 1
            n_significant += end - start - has_zero_first
        with_point, with_comma = np.nan, np.nan
        is_plain = end == offsets[cell + 1] - 1 and n_whole > 0 and not (has_zero_first and n_whole > 1)
        if is_plain and n_significant <= _MOST_DIGITS and n_decimals < len(_POWERS):
            if end == point:
                with_point = with_comma = sign * float(digits)
            elif n_decimals:
                with_point = sign * _quotient(digits, _POWERS[n_decimals])
                if n_decimals == 3 and n_whole <= 3 and not has_zero_first:  # the point may mark thousands
                    with_comma = sign * float(digits)
        values[0, cell] = with_point
        values[1, cell] = with_comma

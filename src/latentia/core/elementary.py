"""exp and log without branches or library calls, as vector code.

Both are right to a few units in the last place.
"""

import math

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
from latentia.core.vector import (
    DOUBLES,
    ZERO,
    filled,
    first_lanes,
    greatest,
    load,
    multiply_add,
    power_of_two,
    store,
    total,
    where,
)

_LEAST_EXPONENT = -650.0  # below this, exp gives 0: products with what is left stay clear of slow subnormal numbers
_ROUND = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # its small multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_E = tuple(1 / math.factorial(n) for n in range(14))
_L = tuple(2 / (2 * n + 1) for n in range(10))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inline
def exp(x: FloatArray) -> FloatArray:
    """Write each x ≤ 0 as n log 2 + r, and sum the series of r."""
    ordinary = filled(_LEAST_EXPONENT) < x
    x = where(ordinary, x, filled(0.0))
    shifted = multiply_add(x, filled(1 / math.log(2)), filled(_ROUND))
    n = shifted - _ROUND
    r = multiply_add(n, filled(-_LN2_LOW), multiply_add(n, filled(-_LN2_HIGH), x))
    square, even, odd = r * r, filled(_E[12]), filled(_E[13])
    for power in range(10, 0, -2):  # two chains, since each operation waits for the last
        even, odd = multiply_add(even, square, filled(_E[power])), multiply_add(odd, square, filled(_E[power + 1]))
    series = multiply_add(multiply_add(odd, r, even), square, r) + 1.0
    return where(ordinary, series * power_of_two(shifted), filled(0.0))


@inline
def _log(x: float) -> float:
    """Write a positive x as 2ⁿ m with m near 1, and sum the series of 2 artanh((m − 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _ROOT_HALF) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    high = _L[4] + _L[5] * s2 + s4 * (_L[6] + _L[7] * s2 + s4 * (_L[8] + _L[9] * s2))
    return float(np.int32(n) * math.log(2) + s * (_L[0] + _L[1] * s2 + s4 * (_L[2] + _L[3] * s2 + s4 * high)))


@inline
def restorer(x: float) -> tuple[float, int]:
    """Return the power of two that brings a positive, ordinary x to between 1 and 2, and its exponent."""
    exponent = 1023 - int(np.float64(x).view(np.int64) >> 52)
    return np.int64((1023 + exponent) << 52).view(np.float64), exponent


@inline
def highest(logs: FloatArray, at: np.uint64, size: np.uint64) -> float:
    """Return the greatest of a stretch of a flat table, and at least −1e300. A vector past it must be readable."""
    top = filled(-1e300)
    for lane in range(ZERO, size, DOUBLES):
        own = where(first_lanes(size - lane), load(logs, at + lane), top)
        top = where(top < own, own, top)
    return float(greatest(top))


@inline
def exponentiate(logs: FloatArray, at: np.uint64, size: np.uint64, top: float, power: float, out: FloatArray) -> float:
    """Write (exp(logs − top))^power for a stretch, then zeros up to a whole vector, and return the sum."""
    sums = filled(0.0)
    for lane in range(ZERO, size, DOUBLES):
        own = exp(where(first_lanes(size - lane), (load(logs, at + lane) - top) * power, filled(-np.inf)))
        store(out, at + lane, own)
        sums = sums + own
    return float(total(sums))


@inline
def take_logs(values: FloatArray, size: np.uint64) -> None:
    """Replace the first values, all positive and finite, by their logarithms."""
    for at in range(size):
        values[at] = _log(values[at])

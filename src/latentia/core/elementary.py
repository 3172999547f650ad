"""exp and log without branches or library calls, so that a loop over an array compiles to vector code.

Both are right to a few units in the last place.
"""

import math

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline

LEAST_EXPONENT = -650.0  # below this, exp gives 0: products with what is left stay clear of slow subnormal numbers
_ROUND = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # its small multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_E = tuple(1 / math.factorial(n) for n in range(14))
_L = tuple(2 / (2 * n + 1) for n in range(10))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inline
def _exp(x: float) -> float:
    """Write x as n log 2 + r, and sum the series of r in pairs, which shortens the chain of operations."""
    shifted = np.float64(x * (1 / math.log(2)) + _ROUND)
    n = shifted - _ROUND
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    high = _E[6] + _E[7] * r + r2 * (_E[8] + _E[9] * r) + r4 * (_E[10] + _E[11] * r + r2 * _E[12])
    series = 1 + (r + r2 * (_E[2] + _E[3] * r + r2 * (_E[4] + _E[5] * r) + r4 * high))
    power = np.int64((shifted.view(np.int64) + 1023) << 52).view(np.float64)
    return float(series * power) if x >= LEAST_EXPONENT else 0.0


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
def exponentiate(values: FloatArray, size: np.uint64) -> None:
    """Replace the first values, none above 700, by their exponentials."""
    for at in range(size):
        values[at] = _exp(values[at])


@inline
def take_logs(values: FloatArray, size: np.uint64) -> None:
    """Replace the first values, all positive and finite, by their logarithms."""
    for at in range(size):
        values[at] = _log(values[at])

"""From the information about a model's free parameters to standard errors and intervals of what is reported.

The covariance of the estimates is the inverse of the information H or, given the scatter B of the rows' weighted
scores, the sandwich H⁻¹ B H⁻¹. An estimate with the derivatives g has the variance gᵀ H⁻¹ g (the delta method).

Nothing here is NaN. An estimate at a boundary is not among the free parameters, and its error is 0. One that the data
does not determine, because it moves along a direction in which the likelihood is flat, has an infinite error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import FloatArray

Z95 = 1.959963984540054
_STEP = 1e-5
_FLAT = 1e-6  # curvature, as a share of that along the parameters' own axes; below it is the error of EM's last step
_ALONG_FLAT = 1e-3  # the share of an estimate's derivatives that may lie in flat directions by rounding


def observed_information(gradient: Callable[[FloatArray], FloatArray], size: int, together: int = 64) -> FloatArray:
    """Return minus the Hessian at 0, by differences of an exact gradient. It takes one gradient for each parameter.

    `gradient` takes and returns (models, parameters), at most `together` models at a time. The parameters must
    have no units, so that one step suits all.
    """
    points = np.vstack([np.zeros(size), _STEP * np.eye(size)])
    gradients = np.vstack([gradient(points[first : first + together]) for first in range(0, len(points), together)])
    hessian = (gradients[1:] - gradients[0]) / _STEP
    return -(hessian + hessian.T) / 2


class Uncertainty(NamedTuple):
    """The covariance of the free parameters, and the directions in which they are not determined."""

    covariance: FloatArray
    flat: FloatArray  # (parameters, directions): orthonormal, once each parameter is divided by its scale
    scales: FloatArray

    @classmethod
    def of(cls, information: FloatArray, scatter: FloatArray | None = None) -> "Uncertainty":
        """Invert the information. With the `scatter` of the weighted scores, the errors are robust."""
        scales = 1 / np.sqrt(np.maximum(np.abs(np.diagonal(information)), 1e-12))
        curvatures, axes = np.linalg.eigh(information * np.outer(scales, scales))
        curved = curvatures > _FLAT
        root = axes[:, curved] / np.sqrt(curvatures[curved]) * scales[:, None]
        covariance = root @ root.T
        if scatter is not None:
            covariance = covariance @ scatter @ covariance
        return cls(covariance, axes[:, ~curved], scales)

    def errors(self, jacobian: FloatArray, first: int = 0) -> FloatArray:
        """Return the standard errors of estimates whose derivatives lie along the last axis.

        They are by the parameters from `first` on, and the estimates depend on no others.
        """
        own = slice(first, first + jacobian.shape[-1])
        variances = (jacobian @ self.covariance[own, own] * jacobian).sum(axis=-1)
        scaled = jacobian * self.scales[own]
        undetermined = np.linalg.norm(scaled @ self.flat[own], axis=-1) > _ALONG_FLAT * np.linalg.norm(scaled, axis=-1)
        return np.where(undetermined, np.inf, np.sqrt(np.maximum(variances, 0)))


def normal_interval(estimates: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the ends of 95% intervals."""
    return estimates - Z95 * errors, estimates + Z95 * errors


def positive_interval(estimates: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return 95% intervals of rates or spreads: the score interval of a count that has this relative error.

    It is close to the interval of the logarithm, and stays finite as the estimate nears 0.
    """
    finite = np.where(np.isinf(errors), 0, errors)
    unit = finite**2 / np.maximum(estimates, 1e-300)  # what one count is worth
    high = estimates + Z95**2 * unit / 2 + Z95 * np.hypot(finite, Z95 * unit / 2)
    high = np.where(np.isinf(errors), np.inf, high)
    return estimates * (estimates / np.maximum(high, 1e-300)), high


def probability_interval(
    estimates: FloatArray, errors: FloatArray, sizes: FloatArray | float
) -> tuple[FloatArray, FloatArray]:
    """Return Wilson's 95% intervals, for the number of rows that would give these errors.

    At 0 or 1 the error says nothing, and that number is `sizes`: the rows on which each estimate rests.
    """
    spread = np.maximum(estimates * (1 - estimates), 0)
    sizes = np.maximum(sizes, 1e-12)
    binomial = spread / sizes
    inside = (errors > 0) & (spread * sizes > 1e-3)
    worth = np.where(inside, binomial / np.clip(errors, 1e-150, 1e3) ** 2 * sizes, sizes) + 1e-12
    middle = (estimates * worth + Z95**2 / 2) / (worth + Z95**2)
    half = Z95 * np.sqrt(spread * worth + Z95**2 / 4) / (worth + Z95**2)
    undetermined = np.isinf(errors)
    low = np.clip(np.minimum(middle - half, estimates), 0, 1)
    high = np.clip(np.maximum(middle + half, estimates), 0, 1)
    return np.where(undetermined, 0.0, low), np.where(undetermined, 1.0, high)


def with_gaps(values: FloatArray) -> "pd.arrays.FloatingArray":
    """Return a table's column, in which what is infinite is a gap."""
    return pd.arrays.FloatingArray(np.array(values, float).ravel(), ~np.isfinite(values).ravel())


def wald_p_values(estimates: FloatArray, errors: FloatArray) -> "pd.arrays.FloatingArray":
    """Return a table's column of the tests that each estimate is 0. One that is not determined has a gap."""
    p_values = 2 * scipy.special.ndtr(-np.abs(estimates) / np.maximum(errors, 1e-150))
    return with_gaps(np.where(np.isinf(errors), np.inf, p_values))


def item_errors(table: pd.DataFrame, errors: FloatArray, sizes: FloatArray) -> pd.DataFrame:
    """Add `se`, `low` and `high` to `emissions.items.item_table`. `sizes` are the rows in each class."""
    estimates = table["estimate"].to_numpy()
    kinds = table["parameter"].to_numpy()
    low, high = normal_interval(estimates, errors)
    chosen = kinds == "probability"
    rows = np.resize(sizes, len(table))
    low[chosen], high[chosen] = probability_interval(estimates[chosen], errors[chosen], rows[chosen])
    chosen = ~chosen & (kinds != "mean")
    low[chosen], high[chosen] = positive_interval(estimates[chosen], errors[chosen])
    never = (kinds == "rate") & (errors == 0)
    high[never] = np.maximum(high[never], Z95**2 / np.maximum(rows[never], 1e-12))
    return table.assign(se=with_gaps(errors), low=with_gaps(low), high=with_gaps(high))

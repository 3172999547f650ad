"""Wald's test that several estimates are all zero."""

from typing import NamedTuple

import numpy as np
import scipy

from latentia.core.arrays import FloatArray


class ChiSquaredTest(NamedTuple):
    """A statistic that is χ² if they are: Wald's, or twice a log-likelihood ratio."""

    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        """The chance of one so large."""
        return float(scipy.special.chdtrc(self.df, self.statistic))


def wald_test(estimates: FloatArray, covariance: FloatArray) -> ChiSquaredTest | None:
    """Return the test over the directions in which the estimates vary, or None if there is none."""
    scales = np.sqrt(np.maximum(np.diagonal(covariance), 1e-300))
    variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    kept = variances > 1e-9
    if not kept.any():
        return None
    scores = np.clip(estimates / scales, -1e100, 1e100) @ axes[:, kept]
    return ChiSquaredTest(float((scores**2 / variances[kept]).sum()), int(kept.sum()))

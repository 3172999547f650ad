"""Whether groups of documents differ in their topics, once time is allowed for.

Each unit (a speaker, or else a document) gives one observation to each group that it has documents
in. A smooth curve in time is taken out of these, and a topic differs if what is left does so under
two tests, each of which is fooled by something that the other is not:

- a permutation test, exact for shares however skewed, but not if one group varies more than another;
- a score test with a cluster-robust variance, which allows that, but trusts a small group's own spread.

The larger p-value counts. Where units span groups they cannot be permuted, and the second stands alone.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import chdtrc

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.random import stream_key
from latentia.topics.analysis.trends import false_discovery_rates, weighted_mean

LEAST_UNITS = 3  # in a group that is tested
_PERMUTING = 13  # what the random stream is for


class Contrasts(NamedTuple):
    """Groups compared. Arrays of estimates have the shape (groups, topics)."""

    groups: IntArray  # (observations,)
    shares: FloatArray  # (observations, topics): the raw points
    n_units: IntArray  # (groups,)
    tested: BoolArray  # (groups,)
    mean: FloatArray
    low: FloatArray
    high: FloatArray
    excess: FloatArray  # how far a group lies above all tested groups of its own time; 0 if it is not tested
    q: FloatArray | None  # (topics,): adjusted for the number of topics; None if there was nothing to test


def _summing(codes: IntArray) -> scipy.sparse.csr_array:
    """Return the matrix that adds up rows with the same code."""
    return scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _time_basis(times: FloatArray | None, n_rows: int, n_units: int) -> FloatArray:
    """Return orthonormal columns that span the constants and a piecewise-linear curve in time."""
    if times is None:
        return np.full((n_rows, 1), n_rows**-0.5)
    n_knots = int(np.clip(n_units // 6, 2, 12))
    distinct = np.unique(times)
    knots = distinct if len(distinct) <= n_knots else np.unique(np.quantile(times, np.linspace(0, 1, n_knots)))
    vectors, sizes, _ = np.linalg.svd(np.array([np.interp(times, knots, hat) for hat in np.eye(len(knots))]).T, False)
    return vectors[:, sizes > 1e-9 * sizes[0]]


def _score_p(residuals: FloatArray, groups: IntArray, units: IntArray, basis: FloatArray) -> FloatArray:
    members = np.eye(groups.max() + 1)[groups]
    directions, sizes, _ = np.linalg.svd(members - basis @ (basis.T @ members), False)
    directions = directions[:, sizes > 1e-6]  # what is left of the groups once time is known
    by_unit, p = _summing(units), np.ones(residuals.shape[1])
    for topic, column in enumerate(residuals.T if directions.size else ()):
        scores = by_unit @ (directions * column[:, None])
        total = scores.sum(axis=0)
        p[topic] = chdtrc(len(total), max(total @ np.linalg.pinv(scores.T @ scores, hermitian=True) @ total, 0))
    return p


def _permutation_p(residuals: FloatArray, groups: IntArray, seed: int) -> FloatArray:
    summing, sizes = _summing(groups), np.bincount(groups)[:, None]
    observed = ((summing @ residuals) ** 2 / sizes).sum(axis=0) * (1 - 1e-9)
    n_draws = int(np.clip(4e9 / (residuals.size + 20 * len(groups)), 999, 9999))
    generator, reached = np.random.default_rng(int(stream_key(seed, _PERMUTING))), np.ones(len(observed))
    for _ in range(n_draws):
        generator.shuffle(summing.indices)
        reached += ((summing @ residuals) ** 2 / sizes).sum(axis=0) >= observed
    return reached / (n_draws + 1)


def compare_groups(
    shares: FloatArray, groups: IntArray, units: IntArray, times: FloatArray | None, seed: int
) -> Contrasts:
    """Compare the groups, numbered from 0 with none empty, of documents with these shares."""
    pairs, cells, sizes = np.unique(np.c_[groups, units], axis=0, return_inverse=True, return_counts=True)
    (groups, units), summing = pairs.T, _summing(cells.ravel())
    shares, n_units = summing @ shares / sizes[:, None], np.bincount(groups)
    means = [weighted_mean(shares, (groups == group).astype(float), units) for group in range(len(n_units))]
    mean, low, high = np.clip([(each.value, *each.interval()) for each in means], 0, 1).transpose(1, 0, 2)
    tested, excess, q = n_units >= LEAST_UNITS, np.zeros_like(mean), None
    if tested.sum() > 1:
        rows = tested[groups]
        codes, owners = (np.unique(values[rows], return_inverse=True)[1] for values in (groups, units))
        basis = _time_basis(None if times is None else (summing @ times / sizes)[rows], len(codes), owners.max() + 1)
        residuals = (shares[rows] - basis @ (basis.T @ shares[rows])).round(12)
        excess[tested] = _summing(codes) @ residuals / n_units[tested, None]
        p = _score_p(residuals, codes, owners, basis)
        if owners.max() + 1 == len(owners):
            p = np.maximum(p, _permutation_p(residuals, codes, seed))
        q = false_discovery_rates(p)
    return Contrasts(groups, shares, n_units, tested, mean, low, high, excess, q)

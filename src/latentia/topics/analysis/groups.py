"""Whether groups of documents differ in their topics, once time is allowed for.

Each unit (a speaker, or else a document) gives one observation to each group that it has documents
in. A smooth curve in time is taken out of these, and a topic differs if what is left does so under
two tests, each of which is fooled by something that the other is not:

- a permutation test, exact for shares however skewed, but not if one group varies more than another;
- a score test with a cluster-robust variance, which allows that, but trusts a small group's own spread.

The larger p-value counts. Where units span groups they cannot be permuted, and the second stands alone.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.random import stream_key
from latentia.topics.analysis.least_squares import summing
from latentia.topics.analysis.trends import SIGNIFICANT, false_discovery_rates, time_hats, weighted_mean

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
    least_p: float = 1  # that the test could have given, had the groups been as far apart as can be


def time_adjusters(times: FloatArray, n_units: int) -> FloatArray:
    """Return the columns of a piecewise-linear curve in time, with as many pieces as the units can bear."""
    return time_hats(times, times, n_units // 6)


def _time_basis(times: FloatArray | None, n_rows: int, n_units: int) -> FloatArray:
    """Return orthonormal columns that span the constants and a piecewise-linear curve in time."""
    if times is None:
        return np.full((n_rows, 1), n_rows**-0.5)
    vectors, sizes, _ = np.linalg.svd(time_adjusters(times, n_units), False)
    return vectors[:, sizes > 1e-9 * sizes[0]]


def _score_p(residuals: FloatArray, groups: IntArray, units: IntArray, basis: FloatArray) -> tuple[FloatArray, float]:
    """Return the p-values, and the least that they can be: the statistic never exceeds the number of units."""
    members = np.eye(groups.max() + 1)[groups]
    directions, sizes, _ = np.linalg.svd(members - basis @ (basis.T @ members), False)
    directions = directions[:, sizes > 1e-6]  # what is left of the groups once time is known
    by_unit = summing(units)
    p = np.ones(residuals.shape[1])
    for topic, column in enumerate(residuals.T if directions.size else ()):
        scores = by_unit @ (directions * column[:, None])
        total = scores.sum(axis=0)
        p[topic] = chdtrc(len(total), max(total @ np.linalg.pinv(scores.T @ scores, hermitian=True) @ total, 0))
    return p, float(chdtrc(directions.shape[1], units.max() + 1)) if directions.size else 1


def _least_permutation_p(sizes: list[int]) -> float:
    """Return the share of all permutations that leave each group's units together."""
    together = sum(math.lgamma(size + 1) for size in [*sizes, *Counter(sizes).values()])
    return math.exp(together - math.lgamma(sum(sizes) + 1))


def _permutation_p(residuals: FloatArray, groups: IntArray, seed: int) -> FloatArray:
    by_group = summing(groups)
    sizes = np.bincount(groups)[:, None]
    observed = ((by_group @ residuals) ** 2 / sizes).sum(axis=0) * (1 - 1e-9)
    enough = max(999, 1.5 * len(observed) / SIGNIFICANT)  # for one topic alone to pass
    n_draws = int(max(enough, min(4e9 / (residuals.size + 20 * len(groups)), 9999)))
    generator = np.random.default_rng(int(stream_key(seed, _PERMUTING)))
    reached = np.ones(len(observed))
    for _ in range(n_draws):
        generator.shuffle(by_group.indices)
        reached += ((by_group @ residuals) ** 2 / sizes).sum(axis=0) >= observed
    return reached / (n_draws + 1)


def unit_means(values: FloatArray, groups: IntArray, units: IntArray) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the mean row of each unit in each group, with that group and unit."""
    pairs, cells, sizes = np.unique(np.c_[groups, units], axis=0, return_inverse=True, return_counts=True)
    return summing(cells.ravel()) @ values / sizes[:, None], pairs[:, 0], pairs[:, 1]


def compare_groups(
    shares: FloatArray, groups: IntArray, units: IntArray, times: FloatArray | None, seed: int
) -> Contrasts:
    """Compare the groups, numbered from 0 with none empty, of documents with these shares."""
    times = None if times is None else unit_means(times[:, None], groups, units)[0][:, 0]
    shares, groups, units = unit_means(shares, groups, units)
    n_units = np.bincount(groups)
    means = [weighted_mean(shares, (groups == group).astype(float), units) for group in range(len(n_units))]
    mean, low, high = np.clip([(each.value, *each.interval()) for each in means], 0, 1).transpose(1, 0, 2)
    tested = n_units >= LEAST_UNITS
    excess = np.zeros_like(mean)
    q = None
    least_p = 1.0
    if tested.sum() > 1:
        rows = tested[groups]
        codes, owners = (np.unique(values[rows], return_inverse=True)[1] for values in (groups, units))
        basis = _time_basis(None if times is None else times[rows], len(codes), owners.max() + 1)
        residuals = (shares[rows] - basis @ (basis.T @ shares[rows])).round(12)
        excess[tested] = summing(codes) @ residuals / n_units[tested, None]
        p, least_p = _score_p(residuals, codes, owners, basis)
        if owners.max() + 1 == len(owners):
            p = np.maximum(p, _permutation_p(residuals, codes, seed))
            least_p = max(least_p, _least_permutation_p(n_units[tested].tolist()))
        q = false_discovery_rates(p) if least_p <= SIGNIFICANT else None
    return Contrasts(groups, shares, n_units, tested, mean, low, high, excess, q, least_p)

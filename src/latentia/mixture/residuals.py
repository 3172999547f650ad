"""Bivariate residuals: which pairs of items go together more than the classes explain (Vermunt and Magidson, 2005).

For two of the items' columns a and b, with the means m in each class,

    C = Σ_rows Σ_k w r_k (a − m_ak)(b − m_bk)

over the rows that have both. For two levels, that is the observed less the expected count of their two-way table. An
item pair's residual is Σ C² / E over its columns, for each degree of freedom. E is Σ w r_k q_ak q_bk, where q is a
level's probability or a number's variance, so for two categories the sum is Pearson's χ².
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from latentia.core.arrays import FloatArray
from latentia.emissions.items import Item
from latentia.emissions.joint import JointEmission
from latentia.emissions.registry import GAUSSIAN
from latentia.mixture.dependence import ItemColumns, score_tests
from latentia.mixture.problem import MixtureParameters, Sample
from latentia.mixture.standard_errors import Information

KEPT = 200  # pairs, the least likely first
_MOST_COLUMNS, _MOST_CLASSES = 600, 50
_MOST_TESTED = 1000  # degrees of freedom in all score tests; further pairs are judged by their residuals
_LEVEL = 0.05  # for all pairs together
_BLOCK = 1 << 20  # numbers


class Residual(NamedTuple):
    """One pair of items."""

    first: str
    second: str
    residual: float
    df: int
    p: float
    dependent: bool  # beyond chance, allowing for the number of pairs and for those before it


def why_no_residuals(items: Sequence[Item], k: int) -> str:
    """Say if the model is too large for them."""
    if len(items) < 2 or (sum(map(ItemColumns.width, items)) <= _MOST_COLUMNS and k <= _MOST_CLASSES):
        return ""
    return f"the limits are {_MOST_CLASSES} classes, and {_MOST_COLUMNS} levels and numbers in all."


def _excess(
    joint: JointEmission, parameters: MixtureParameters, columns: ItemColumns, sample: Sample
) -> tuple[FloatArray, FloatArray]:
    """Return C and E for all pairs of columns."""
    owners = columns.owners
    n_items = len(columns.items)
    k = len(parameters.weights)
    products = np.zeros((len(owners), len(owners)))
    sums = np.zeros((k, len(owners), n_items))  # of a column, over the rows that have another item
    counts = np.zeros((k, n_items, n_items))
    step = _BLOCK // len(owners)
    for first in range(0, sample.data.n_rows, step):
        block = sample.take(slice(first, first + step))
        shares = block.shares(joint, parameters) * block.weights[:, None]
        values, seen = columns.read(block.data)
        rooted = values * np.sqrt(block.weights)
        products += rooted @ rooted.T
        whole = seen.sum(axis=0) == n_items
        sums += (values @ (shares * whole[:, None])).T[..., None]
        counts += (whole @ shares)[:, None, None]
        for own, share in enumerate(shares[~whole].T):
            weighted = (seen[:, ~whole] * share).T
            sums[own] += values[:, ~whole] @ weighted
            counts[own] += seen[:, ~whole] @ weighted
    expected = np.zeros_like(products)
    for own, (mean, spread) in enumerate(zip(columns.means.T, columns.spreads.T, strict=True)):
        mixed = sums[own][:, owners] * mean
        both = counts[own][np.ix_(owners, owners)]
        products += both * np.outer(mean, mean) - mixed - mixed.T
        expected += both * np.outer(spread, spread)
    return products, expected


def bivariate_residuals(
    joint: JointEmission,
    parameters: MixtureParameters,
    items: Sequence[Item],
    sample: Sample,
    design_effect: float,
    information: Information | None,
) -> tuple[Residual, ...]:
    """Return the pairs that the model takes as independent within a class, the worst first.

    Without a score test, p is that of the residual as a χ², and too large.
    """
    columns = ItemColumns(items, parameters.weights)
    excess, expected = _excess(joint, parameters, columns, sample)
    excess /= np.sqrt(design_effect)
    free = np.array(list(map(len, columns.free)))
    correlated = (np.array(joint.observed.distributions) == GAUSSIAN) & (joint.covariance != "diag")
    are_paired = (np.outer(free, free) > 0) & (columns.by_items(expected) > 0) & ~np.outer(correlated, correlated)
    firsts, seconds = np.nonzero(np.triu(are_paired, 1))
    if not len(firsts):
        return ()
    df = free[firsts] * free[seconds]
    residuals = columns.by_items(excess**2 / np.maximum(expected, 1))[firsts, seconds] / df
    p_values = scipy.special.chdtrc(df, residuals * df)
    level = _LEVEL / len(df)
    order = np.lexsort((-residuals, p_values))
    named = order[p_values[order] < level].tolist()
    tested = order[np.cumsum(df[order]) <= _MOST_TESTED]
    if information and len(tested):
        pairs = list(zip(firsts[tested].tolist(), seconds[tested].tolist(), strict=True))
        p_values[tested], found = score_tests(information, columns, pairs, excess, level)
        named = [*tested[found].tolist(), *named[len(tested) :]]
    ranked = dict.fromkeys([*named, *np.argsort(p_values, kind="stable")[:KEPT].tolist()])
    return tuple(
        Residual(
            first=items[firsts[pair]].name,
            second=items[seconds[pair]].name,
            residual=float(residuals[pair]),
            df=int(df[pair]),
            p=float(p_values[pair]),
            dependent=place < len(named),
        )
        for place, pair in enumerate(list(ranked)[:KEPT])
    )

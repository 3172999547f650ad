"""A tree of topics by the likeness of their words, which shows what could be merged.

Two topics' likeness is the Bhattacharyya coefficient Σ_w √(φ_jw φ_kw), from 0 to 1. The tree joins the two most alike
branches again and again, where two branches are as alike as their topics are on average (average linkage).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from latentia.core.arrays import FloatArray


class Join(NamedTuple):
    """Two branches, each as its topics in the order in which they are drawn."""

    first: list[int]
    second: list[int]
    likeness: float

    @property
    def name(self) -> str:
        """The branch that they make, as it is written for a merge."""
        return "+".join(map(str, sorted(self.first + self.second)))


def grow_tree(phi: FloatArray, topics: list[int]) -> list[Join]:
    """Return the joins of these topics, the most alike first.

    `scipy.cluster` does this too, and takes longer to import than a small fit takes.
    """
    roots = np.sqrt(phi[topics])
    with threadpool_limits(1, "blas"):  # its threads crawl on a busy machine
        likeness = roots @ roots.T
    np.fill_diagonal(likeness, -np.inf)
    branches, joins = [[topic] for topic in topics], []
    nearest = likeness.argmax(axis=1)
    for _ in topics[1:]:
        row = int(likeness[np.arange(len(topics)), nearest].argmax())
        kept, gone = sorted((row, int(nearest[row])))
        first, second = branches[kept], branches[gone]
        joins.append(Join(first, second, min(float(likeness[kept, gone]), 1.0)))
        branches[kept] = first + second
        mean = (len(first) * likeness[kept] + len(second) * likeness[gone]) / len(branches[kept])
        likeness[kept] = likeness[:, kept] = mean
        likeness[gone] = likeness[:, gone] = -np.inf
        nearest[gone] = gone
        stale = np.union1d(np.flatnonzero(np.isin(nearest, (kept, gone)) & np.isfinite(mean)), [kept])
        nearest[stale] = likeness[stale].argmax(axis=1)
    return joins


def tree_table(joins: list[Join]) -> pd.DataFrame:
    """Return a row for each join."""
    return pd.DataFrame([(join.name, join.likeness) for join in joins], columns=["topics", "likeness"])

"""Which topics occur together: the correlation of their shares over documents, with a test.

Shares add up to 1, so topics that have nothing to do with each other are slightly negatively correlated, and only a
positive correlation is tested. Its standard error adds the products of the centred shares within each unit before
squaring them, so neither one document nor one author can make a pair.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import ndtr

from latentia.core.arrays import FloatArray, IntArray
from latentia.topics.analysis.trends import SIGNIFICANT, false_discovery_rates
from latentia.topics.model import TopicModel

LEAST_CORRELATION = 0.05  # in a large corpus, far smaller ones are significant
_ROWS_AT_ONCE = 8192


class Cooccurrence(NamedTuple):
    """Every pair of some topics: first those that occur together, and the most correlated of each kind first."""

    pairs: IntArray  # (pairs, 2)
    correlations: FloatArray
    q: FloatArray  # adjusted for the number of pairs
    n_together: int
    is_testable: bool  # there are enough units for a single pair to be shown

    def table(self) -> pd.DataFrame:
        """Return a row for each pair."""
        columns = {"topic": self.pairs[:, 0], "other": self.pairs[:, 1], "correlation": self.correlations}
        return pd.DataFrame(columns | {"q": self.q, "together": np.arange(len(self.q)) < self.n_together})


def find_cooccurrence(model: TopicModel, topics: list[int], units: IntArray | None) -> Cooccurrence:
    """Correlate the shares that these topics have of the documents' tokens. Documents may be numbered by unit."""
    documents = model.documents
    chosen = np.sort(topics)
    rows = np.flatnonzero(documents.lengths)

    def shares_of(some: IntArray) -> FloatArray:
        """Leave the prior out: it would tie all small topics together in short documents."""
        return documents.sums[0][some][:, chosen] / (documents.n_samples * documents.lengths[some, None])

    parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    means = sum(shares_of(part).sum(axis=0) for part in parts) / len(rows)
    products, variances = np.zeros((2, len(chosen), len(chosen)))
    n_units = len(rows)
    for part in parts:
        centred = shares_of(part) - means
        products += centred.T @ centred
        squares = centred**2
        variances += squares.T @ squares
    if units is not None:
        codes = np.unique(units[rows], return_inverse=True)[1]
        by_unit = scipy.sparse.csr_array((np.ones(len(rows)), (codes, np.arange(len(rows)))))
        centred = shares_of(rows) - means
        n_units = by_unit.shape[0]
        variances = np.array([((by_unit @ (centred * column[:, None])) ** 2).sum(axis=0) for column in centred.T])
    first, second = np.triu_indices(len(chosen), 1)
    spreads = np.sqrt(np.maximum(products.diagonal(), 1e-18))
    correlations = products[first, second] / (spreads[first] * spreads[second])
    q = false_discovery_rates(ndtr(-products[first, second] / np.sqrt(np.maximum(variances[first, second], 1e-30))))
    together = (q <= SIGNIFICANT) & (correlations >= LEAST_CORRELATION)
    order = np.lexsort((-correlations, ~together))
    is_testable = bool(ndtr(-np.sqrt(n_units)) * len(first) <= SIGNIFICANT)  # a score is at most √units
    return Cooccurrence(
        np.c_[chosen[first], chosen[second]][order], correlations[order], q[order], int(together.sum()), is_testable
    )

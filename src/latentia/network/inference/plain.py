"""The two passes in NumPy, in logarithms. A command that asks a small network once need not wait for the compiler."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.network.inference.forest import logarithm
from latentia.network.kernels.arrays import WEIGHED, Forest, Work


def _places(forest: Forest, bucket: Any, operand: Any) -> IntArray:
    """Return where each entry of a bucket's table lies in one of its operands."""
    maps = forest.maps[operand["map"] :]
    rows, chunks = maps[: bucket["n_rows"]], maps[bucket["n_rows"] :][: bucket["n_chunks"]]
    return operand["start"] + (chunks[:, None] + rows).reshape(-1, 1) + np.arange(bucket["width"])


def _rows(bucket: Any) -> slice:
    return slice(bucket["message"], bucket["message"] + bucket["n_rows"] * bucket["n_chunks"])


def _send(forest: Forest, work: Work, bucket: Any, observed: int) -> FloatArray:
    """Store a bucket's message, and return each row of its table divided by its sum."""
    messages = work.values[work.messages :]
    table = np.zeros((bucket["n_rows"] * bucket["n_chunks"], bucket["width"]))
    if observed == WEIGHED:
        table += work.likelihoods[bucket["column"] :][: bucket["width"]]
    elif observed >= 0:
        table[:, np.arange(bucket["width"]) != observed] = -np.inf
    for operand in forest.operands[bucket["operand"] : bucket["end_operand"]]:
        table += (work.values if operand["source"] < 0 else messages)[_places(forest, bucket, operand)]
    tops = np.nan_to_num(table.max(axis=1, keepdims=True), neginf=0)
    table = np.exp(table - tops)
    sums = table.sum(axis=1, keepdims=True)
    messages[_rows(bucket)] = (tops + logarithm(sums)).ravel()
    return table / np.where(sums, sums, 1)


def propagate_plainly(forest: Forest, work: Work, case: IntArray, out: FloatArray | None) -> float:
    """Return the logarithm of a case's weight. Put its marginals in `out`, and the separators' in the work."""
    tables = [_send(forest, work, bucket, case[bucket["variable"]]) for bucket in forest.buckets]
    roots = forest.buckets["message"][forest.buckets["parent"] < 0]
    total = float(work.values[work.messages + roots].sum())
    if out is None or total == -np.inf:
        return total
    work.posterior[:] = 0
    work.posterior[roots] = 1
    for bucket, table in zip(forest.buckets[::-1], reversed(tables), strict=True):
        shares = table * work.posterior[_rows(bucket), None]
        marginal = shares.sum(axis=0)
        out[bucket["column"] :][: bucket["width"]] = marginal / marginal.sum()
        for operand in forest.operands[bucket["operand"] : bucket["end_operand"]]:
            if operand["source"] >= 0:
                np.add.at(work.posterior, _places(forest, bucket, operand).ravel(), shares.ravel())
    return total

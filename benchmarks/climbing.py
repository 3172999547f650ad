"""Plain hill climbing on BIC, which shares no code with latentia. From the true graph, it gives a score to reach."""

import functools
import itertools
import math

import numpy as np
import pandas as pd
from scipy.special import xlogy


def _is_acyclic(parents):
    left = dict(parents)
    while sources := [child for child, above in left.items() if above.isdisjoint(left)]:
        for source in sources:
            del left[source]
    return not left


def climb(frame, edges):
    """Return the edges after adding, removing or reversing the best one, for as long as that gains."""
    codes = {name: pd.factorize(frame[name])[0] for name in frame}
    sizes = {name: column.max() + 1 for name, column in codes.items()}

    @functools.cache
    def score(child, above):
        shape = [sizes[name] for name in (*above, child)]
        cells = np.ravel_multi_index([codes[name] for name in (*above, child)], shape)
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(-1, shape[-1])
        sums = counts.sum(axis=1)
        return (
            xlogy(counts, counts).sum() - xlogy(sums, sums).sum() - math.log(len(frame)) / 2 * (counts.size - len(sums))
        )

    def gain(move):
        return sum(score(child, above) - score(child, parents[child]) for child, above in move.items())

    parents = {name: frozenset(parent for parent, child in edges if child == name) for name in frame}
    while True:
        moves = [{child: parents[child] ^ {other}} for child, other in itertools.permutations(frame, 2)]
        for child, above in parents.items():
            moves += [{child: above - {parent}, parent: parents[parent] | {child}} for parent in above]
        gaining = sorted((move for move in moves if gain(move) > 1e-6), key=gain, reverse=True)
        if (best := next((move for move in gaining if _is_acyclic(parents | move)), None)) is None:
            return [(parent, child) for child, above in parents.items() for parent in sorted(above)]
        parents |= best

"""How often each edge is found again when the rows are resampled (Friedman, Goldszmidt and Wyner, 1999).

Each resample gets the whole search, its bins and its gaps included. Bins that were chosen for one graph would make
that graph's edges look surer than they are.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.inference.loop import drive
from latentia.network.graph.equivalence import pattern_of
from latentia.network.learning.learner import Learner
from latentia.network.learning.settings import LearningSettings
from latentia.network.learning.variables import Variables
from latentia.network.model import EdgeSupport


def edge_support(
    variables: Variables, weights: FloatArray, learning: LearningSettings, watch: Watcher | None
) -> list[EdgeSupport]:
    """Return the pairs that any resample joins, with how often they are joined in each way."""
    tally = collections.Counter[tuple[tuple[str, str], str]]()
    is_known = (values >= 0 if variable.levels else ~np.isnan(values) for variable, values in variables.values())

    def steps() -> Iterator[Progress]:
        generator = np.random.default_rng(stream_key(learning.search_seed, 3))
        usable = weights * functools.reduce(np.logical_or, is_known)
        n_rows = max(round(min(usable.sum(), 1e18)), 1)
        for done in range(learning.bootstrap):
            yield Progress("Bootstrap", done, learning.bootstrap, unit="resamples")
            repeats = generator.multinomial(n_rows, usable / usable.sum())
            rows = np.flatnonzero(repeats)
            drawn = {name: (variable, values[rows]) for name, (variable, values) in variables.items()}
            settings = dataclasses.replace(learning, n_starts=1, search_seed=int(generator.integers(2**32)))
            learner = Learner(drawn, repeats[rows].astype(float), [], settings, None)
            learner.search()
            tally.update(pattern_of(learner.graph).items())
        yield Progress("Bootstrap", learning.bootstrap, learning.bootstrap, unit="resamples")

    if learning.bootstrap and not drive(steps(), watch):
        raise KeyboardInterrupt
    pairs = sorted({pair for pair, _ in tally})
    return [EdgeSupport(*pair, tally[pair, "->"], tally[pair, "<-"], tally[pair, "--"]) for pair in pairs]

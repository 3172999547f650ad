"""The bootstrap likelihood-ratio test of k classes against k − 1 (McLachlan, 1987)."""

import dataclasses

import numpy as np

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.mixture.bootstrap import whole_rows
from latentia.mixture.fitting import MixtureFit, MixtureSettings, fit
from latentia.mixture.problem import MixtureProblem, Sample

_REPLICAS = 31  # what the random stream is for
_MOST_SIMULATED = 5_000_000  # rows


def _respondents(problem: MixtureProblem, weighted: Sample | None) -> Sample:
    """Return a row for each respondent. Sampling weights stay, since they make chance gains larger."""
    if weighted is not None:
        return weighted.take(np.flatnonzero(weighted.weights > 0))
    repeats = np.diff(np.rint(np.cumsum(problem.sample.weights)), prepend=0).astype(int)
    rows = np.repeat(np.arange(len(repeats)), repeats)
    return problem.sample.take(rows)._replace(weights=np.ones(len(rows)))


def ratio_test(
    problem: MixtureProblem,
    fewer: MixtureFit,
    more: MixtureFit,
    settings: MixtureSettings,
    n_replicas: int,
    weighted: Sample | None,
    watch: Watcher | None = None,
) -> float:
    """Return how often one more class gains as much on tables drawn from the smaller model.

    A replica has the data's starts and tolerance: a weaker search would gain less, and make p too small. `weighted`
    are the rows before they were collapsed, if they have sampling weights.
    """
    whole_rows(problem, parameter("lr_test"))
    if problem.sample.labels.max() >= 0 or problem.size > _MOST_SIMULATED:
        raise InputError(
            f"{parameter('lr_test')} needs a table with no labels, whose weights add up to {_MOST_SIMULATED:,} at most."
        )
    k = len(more.parameters.weights)
    gain = more.log_likelihood - fewer.log_likelihood
    like = _respondents(problem, weighted)
    as_large = 0
    for done in range(n_replicas):
        key = int(stream_key(settings.seed, _REPLICAS, k, done))
        drawn = like.redrawn(problem.joint, fewer.parameters, np.random.default_rng(key)).collapsed()
        replica = settings.problem(problem.joint, drawn, problem.threads)
        reseeded = dataclasses.replace(settings, seed=key)
        smaller, larger = (fit(replica, size, reseeded).log_likelihood for size in (k - 1, k))
        as_large += larger - smaller >= gain - 1e-3
        if watch:
            watch(Progress(f"Testing {k} classes against {k - 1}", done + 1, n_replicas, unit="replicas"))
    return (as_large + 1) / (n_replicas + 1)

"""Percentile intervals for the parameters, from refits to resampled rows."""

from collections.abc import Callable

import numpy as np
import scipy

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.inference.em import Limits
from latentia.mixture.fitting import MixtureFit, MixtureSettings, carry_on
from latentia.mixture.problem import MixtureParameters, MixtureProblem, Sample, posteriors

_RESAMPLES = 32  # what the random stream is for
_MATCHED_ON = 2000  # rows


def whole_rows(problem: MixtureProblem, asked: str) -> FloatArray:
    """Return the weights of a table that can be resampled."""
    if problem.joint.n_words:
        raise InputError(f"{asked} is for tables: the words of one document are far from independent.")
    if problem.size < problem.sample.data.n_rows / 2:
        raise InputError(
            f"{asked} reads weights as counts of rows. "
            f"Pass {parameter('weights_are', 'sampling')}, or scale them to a mean of 1."
        )
    return problem.sample.weights


def matched(problem: MixtureProblem, parameters: MixtureParameters, reference: MixtureParameters) -> MixtureParameters:
    """Renumber the classes so that each shares as many rows as can be with the reference's. Labelled ones stay."""
    rows = np.arange(0, problem.sample.data.n_rows, problem.sample.data.n_rows // _MATCHED_ON + 1)
    data = problem.sample.data.take(rows)
    named = int(problem.sample.labels.max()) + 1
    theirs, ours = (
        np.vstack([part[1] for part in posteriors(problem.joint, one, data)]) for one in (reference, parameters)
    )
    shared = (theirs * problem.sample.weights[rows, None]).T @ ours
    order = scipy.optimize.linear_sum_assignment(shared[named:, named:], maximize=True)[1]
    return parameters.of(np.append(np.arange(named), named + order))


def _resampler(problem: MixtureProblem, respondents: Sample | None) -> Callable[[np.random.Generator], FloatArray]:
    """Return what draws a resample's weights. Counts are drawn as the rows that they stand for."""
    weights = whole_rows(problem, parameter("bootstrap"))
    if respondents is None:
        return lambda generator: generator.multinomial(round(problem.size), weights / weights.sum()).astype(float)
    places = respondents.collapsed_places()
    rows = np.flatnonzero((places >= 0) & (respondents.weights > 0))

    def draw(generator: np.random.Generator) -> FloatArray:
        drawn = generator.choice(rows, len(rows))
        return np.bincount(places[drawn], respondents.weights[drawn], len(weights)).astype(float)

    return draw


def intervals(
    problem: MixtureProblem,
    found: MixtureFit,
    settings: MixtureSettings,
    n_resamples: int,
    watch: Watcher | None = None,
    respondents: Sample | None = None,
) -> tuple[MixtureParameters, MixtureParameters]:
    """Return the 2.5% and 97.5% points of each parameter.

    `respondents` are the rows before they were collapsed, if they have sampling weights. Each is then as likely to
    be drawn as any other, and keeps its weight.
    """
    draw = _resampler(problem, respondents)
    refits = []
    # A probability of 0 never leaves 0, so each refit starts a little inside.
    start = found.statistics.copy()
    sums = start[: problem.joint.n_statistics]
    sums += 0.02 * sums.sum(axis=1, keepdims=True) * found.parameters.weights
    limits = Limits(settings.max_iter, max(settings.tol, 1e-8))
    for done in range(n_resamples):
        generator = np.random.default_rng(int(stream_key(settings.seed, _RESAMPLES, done)))
        replica = problem.reweighted(draw(generator))
        parameters = replica.parameters(carry_on(replica, start, limits)[0])
        refits.append(matched(problem, parameters, found.parameters))
        if watch:
            watch(Progress("Bootstrap", done + 1, n_resamples, unit="resamples"))

    def bound(share: float) -> MixtureParameters:
        emissions = {
            name: np.quantile([refit.emissions[name] for refit in refits], share, axis=0)
            for name in found.parameters.emissions
        }
        return MixtureParameters(np.quantile([refit.weights for refit in refits], share, axis=0), emissions)

    return bound(0.025), bound(0.975)
